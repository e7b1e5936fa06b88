//! The type in which values of several types meet. `None` leaves the choice to DataFusion.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::{Expr, ExprSchemable, lit};

use super::convert::convert;
use crate::common::DURATION;

/// Holds any integer or decimal. In the number's own type, '1.55' would equal 1.6.
const ANY_EXACT_NUMBER: DataType = DataType::Decimal256(76, 38);

/// For values that become one column, as in `UNION`, `CASE` and `greatest`.
pub(crate) fn merged_type(types: &[DataType]) -> Option<DataType> {
    let known = || types.iter().filter(|kind| !kind.is_null());
    let is_date = |kind: &DataType| matches!(kind, DataType::Date32 | DataType::Date64);
    let is_timestamp = |kind: &DataType| matches!(kind, DataType::Timestamp(..));
    if known().all(|kind| is_timestamp(kind) || is_date(kind) || kind.is_string()) {
        let zones = known().filter_map(|kind| match kind {
            DataType::Timestamp(_, zone) => Some(zone),
            _ => None,
        });
        return match zones.max() {
            Some(zone) => Some(DataType::Timestamp(TimeUnit::Microsecond, zone.clone())),
            None => known().any(is_date).then_some(DataType::Date32),
        };
    }
    // DataFusion would make a decimal of the float, which has no room for 1e-20 or 1e20.
    if known().all(DataType::is_numeric) && known().any(DataType::is_decimal) {
        return known().filter(|kind| kind.is_floating()).max().cloned();
    }
    None
}

/// For values that are compared.
pub(crate) fn compared_type(types: &[DataType]) -> Option<DataType> {
    let known = || types.iter().filter(|kind| !kind.is_null());
    let mixes = |left: fn(&DataType) -> bool, right: fn(&DataType) -> bool| {
        known().all(|kind| left(kind) || right(kind)) && known().any(left) && known().any(right)
    };
    let is_span = |kind: &DataType| matches!(kind, DataType::Interval(_) | DataType::Duration(_));
    if mixes(DataType::is_string, DataType::is_numeric) {
        Some(if known().any(DataType::is_floating) { DataType::Float64 } else { ANY_EXACT_NUMBER })
    } else if mixes(|kind| *kind == DataType::Boolean, DataType::is_integer) {
        Some(DataType::Int64)
    } else if mixes(is_span, is_span) || mixes(is_span, DataType::is_string) {
        // Arrow compares intervals field by field, so that a day is longer than 25 hours.
        Some(DURATION)
    } else {
        merged_type(types)
    }
}

pub(crate) fn merge(values: Vec<&mut Expr>, schema: &DFSchema) -> Result<()> {
    let types = types_of(&values, schema)?;
    convert_all(values, &types, merged_type(&types));
    Ok(())
}

pub(crate) fn make_comparable(mut values: Vec<&mut Expr>, schema: &DFSchema) -> Result<()> {
    let mut types = types_of(&values, schema)?;
    // A literal takes the column's type where it can, which leaves the column bare for the scan to prune by.
    let has_flag = types.contains(&DataType::Boolean);
    let has_number = types.iter().any(DataType::is_numeric);
    for (value, kind) in values.iter_mut().zip(&mut types) {
        let Expr::Literal(literal, _) = value else { continue };
        if let (true, &mut ScalarValue::Int64(Some(bit @ (0 | 1)))) = (has_flag, &mut *literal) {
            (**value, *kind) = (lit(bit == 1), DataType::Boolean);
        } else if has_number && let Some(Ok(number)) = literal.try_as_str().flatten().map(str::parse::<i64>) {
            (**value, *kind) = (lit(number), DataType::Int64);
        }
    }
    convert_all(values, &types, compared_type(&types));
    Ok(())
}

fn types_of(values: &[&mut Expr], schema: &DFSchema) -> Result<Vec<DataType>> {
    values.iter().map(|value| value.get_type(schema)).collect()
}

fn convert_all(values: Vec<&mut Expr>, types: &[DataType], common: Option<DataType>) {
    if let Some(common) = common {
        values.into_iter().zip(types).for_each(|(value, kind)| convert(value, kind, &common));
    }
}

/// `None` keeps a column's type.
pub(crate) fn retyped(schema: &DFSchema, types: impl Iterator<Item = Option<DataType>>) -> Result<DFSchema> {
    let fields = schema.fields().iter().zip(types).map(|(field, wanted)| match wanted {
        Some(wanted) => Arc::new(Field::clone(field).with_data_type(wanted)),
        None => field.clone(),
    });
    let qualifiers = schema.iter().map(|(qualifier, _)| qualifier.cloned()).collect();
    let fields = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    DFSchema::from_field_specific_qualified_schema(qualifiers, &fields)
}
