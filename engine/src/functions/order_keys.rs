//! The order of values that Arrow would put in another, as keys whose bytes compare in that order.
//!
//! An interval goes by its length. Within a list or struct, NULL comes last, as in `ORDER BY`.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BinaryArray, make_array};
use datafusion::arrow::compute::{SortOptions, interleave};
use datafusion::arrow::datatypes::{DataType, Float32Type, Float64Type};
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, SortExpr,
    Volatility,
};
use serde::{Deserialize, Serialize};

use super::spans::use_length;
use crate::common::{DURATION, INTERVAL, OnFailure, cast, portable};

pub(crate) fn needs_order_key(kind: &DataType) -> bool {
    kind.is_nested() || *kind == INTERVAL
}

/// NULL has no key.
pub(crate) fn order_keys(values: &ArrayRef) -> Result<BinaryArray> {
    let values = match values.data_type() {
        &INTERVAL => cast(values, &DURATION, OnFailure::Error)?,
        _ => unify_floats(values)?,
    };
    let options = SortOptions { descending: false, nulls_first: false };
    let converter =
        RowConverter::new(vec![SortField::new_with_options(values.data_type().clone(), options)])?;
    let nulls = values.logical_nulls();
    let (offsets, bytes, _) = converter.convert_columns(&[values])?.try_into_binary()?.into_parts();
    Ok(BinaryArray::try_new(offsets, bytes, nulls)?)
}

/// The position of the greatest or the least key that is not NULL.
pub(crate) fn extreme_position<'a>(
    keys: impl Iterator<Item = Option<&'a [u8]>>,
    is_max: bool,
) -> Option<usize> {
    let known = keys.enumerate().filter_map(|(position, key)| Some((key?, position)));
    if is_max { known.max() } else { known.min() }.map(|(_, position)| position)
}

/// `greatest` or `least`.
pub(super) fn choose(args: &ScalarFunctionArgs, is_max: bool) -> Result<ColumnarValue> {
    let columns = ColumnarValue::values_to_arrays(&args.args)?;
    let keys = columns.iter().map(order_keys).collect::<Result<Vec<_>>>()?;
    let best = |row: usize| {
        let candidates = keys.iter().map(|column| column.is_valid(row).then(|| column.value(row)));
        (extreme_position(candidates, is_max).unwrap_or(0), row)
    };
    let chosen: Vec<_> = (0..columns[0].len()).map(best).collect();
    Ok(ColumnarValue::Array(interleave(&columns.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &chosen)?))
}

pub(crate) fn has_floats(kind: &DataType) -> bool {
    match kind {
        DataType::List(element) | DataType::LargeList(element) | DataType::FixedSizeList(element, _) => {
            has_floats(element.data_type())
        }
        DataType::Struct(fields) => fields.iter().any(|field| has_floats(field.data_type())),
        _ => matches!(kind, DataType::Float32 | DataType::Float64),
    }
}

/// Functions whose arguments are compared with each other, or from row to row.
pub(crate) const COMPARING: &[&str] = &[
    "array_distinct",
    "array_except",
    "array_has",
    "array_has_all",
    "array_has_any",
    "array_intersect",
    "array_max",
    "array_min",
    "array_position",
    "array_positions",
    "array_remove",
    "array_remove_all",
    "array_remove_n",
    "array_replace",
    "array_replace_all",
    "array_replace_n",
    "array_sort",
    "array_union",
    "list_first_difference",
    "list_sort_asc_null_last",
    "greatest",
    "least",
    "nullif",
    "min",
    "max",
    "min_by",
    "max_by",
    "sliding_min_by",
    "sliding_max_by",
    "median",
    "percentile_cont",
];

/// Gives floats, at any depth, one zero and one NaN. Adding zero turns -0.0 into 0.0.
pub(crate) fn unify_floats(values: &ArrayRef) -> Result<ArrayRef> {
    Ok(match values.data_type() {
        DataType::Float32 => {
            let unify = |x: f32| if x.is_nan() { f32::NAN } else { x + 0.0 };
            Arc::new(values.as_primitive::<Float32Type>().unary::<_, Float32Type>(unify))
        }
        DataType::Float64 => {
            let unify = |x: f64| if x.is_nan() { f64::NAN } else { x + 0.0 };
            Arc::new(values.as_primitive::<Float64Type>().unary::<_, Float64Type>(unify))
        }
        kind if has_floats(kind) => {
            let data = values.to_data();
            let children =
                data.child_data().iter().map(|child| Ok(unify_floats(&make_array(child.clone()))?.to_data()));
            let children = children.collect::<Result<_>>()?;
            make_array(data.into_builder().child_data(children).build()?)
        }
        _ => values.clone(),
    })
}

pub(crate) fn use_order_key(value: &mut Expr) {
    *value = ScalarUDF::from(OrderKey(Signature::any(1, Volatility::Immutable))).call(vec![mem::take(value)]);
}

/// Arrow would order an interval by its parts, and put the NULLs within a key at the same end as a key that is NULL.
pub(crate) fn fit_sort_keys(keys: &mut [SortExpr], schema: &DFSchema) -> Result<()> {
    for key in keys {
        if key.asc == key.nulls_first && key.expr.get_type(schema)?.is_nested() {
            use_order_key(&mut key.expr);
        }
        use_length(&mut key.expr, schema)?;
    }
    Ok(())
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct OrderKey(#[serde(with = "portable::signature")] Signature);

impl ScalarUDFImpl for OrderKey {
    fn name(&self) -> &str {
        "order_key"
    }

    /// Its argument's, so that the comparison keeps its name.
    fn schema_name(&self, args: &[Expr]) -> Result<String> {
        Ok(args[0].schema_name().to_string())
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Binary)
    }

    fn invoke_with_args(&self, mut call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let values = call.args.swap_remove(0).into_array(call.number_rows)?;
        Ok(ColumnarValue::Array(Arc::new(order_keys(&values)?)))
    }
}
