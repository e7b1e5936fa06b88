//! Which types may share a list.

use datafusion::arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::binary::type_union_resolution;

use crate::types::decoded;

/// The element type of an argument that must be a list. NULL counts as a list of NULLs.
pub(super) fn element_type<'a>(function: &str, list: &'a DataType) -> Result<&'a DataType> {
    match list {
        DataType::Null => Ok(list),
        DataType::List(element)
        | DataType::LargeList(element)
        | DataType::ListView(element)
        | DataType::LargeListView(element)
        | DataType::FixedSizeList(element, _) => Ok(element.data_type()),
        DataType::Struct(_) => {
            plan_err!("{function} takes lists of one type, not {list}; cast the elements to a common type")
        }
        other => plan_err!("{function} takes lists, not {other}"),
    }
}

/// The type that holds values of all these types unchanged, or `None` if they are of several families.
pub(super) fn common_type<'a>(types: impl IntoIterator<Item = &'a DataType>) -> Option<DataType> {
    types.into_iter().try_fold(DataType::Null, |common, next| widen(&common, decoded(next)))
}

fn widen(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::{Date32, Date64, Decimal128, List, Null, Timestamp};

    let both = |in_family: fn(&DataType) -> bool| in_family(a) && in_family(b);
    match (a, b) {
        _ if a == b => Some(a.clone()),
        (Null, other) | (other, Null) => Some(other.clone()),
        (Date32, Date64) | (Date64, Date32) => Some(Date64),
        (Timestamp(a_unit, a_zone), Timestamp(b_unit, b_zone)) if a_zone == b_zone => {
            Some(Timestamp(*a_unit.max(b_unit), a_zone.clone()))
        }
        (&Decimal128(a_precision, a_scale), &Decimal128(b_precision, b_scale)) => {
            let whole_digits = |precision: u8, scale: i8| i16::from(precision) - i16::from(scale);
            let whole_digits = whole_digits(a_precision, a_scale).max(whole_digits(b_precision, b_scale));
            let scale = a_scale.max(b_scale);
            let precision = u8::try_from(whole_digits + i16::from(scale)).ok()?;
            (precision <= DECIMAL128_MAX_PRECISION).then_some(Decimal128(precision, scale))
        }
        (List(a), List(b)) => Some(DataType::new_list(common_type([a.data_type(), b.data_type()])?, true)),
        _ if both(DataType::is_integer) || both(DataType::is_floating) || both(DataType::is_string) => {
            type_union_resolution(&[a.clone(), b.clone()])
        }
        _ => None,
    }
}
