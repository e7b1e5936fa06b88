//! `greatest` and `least` of two columns of exact numbers or times. DataFusion copies each run of rows from one or the other.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, PrimitiveArray};
use datafusion::arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Int32Type, Int64Type, TimeUnit, TimestampMicrosecondType,
};
use datafusion::logical_expr::ColumnarValue;

/// `None` for other arguments.
pub(super) fn choose_of_two(arguments: &[ColumnarValue], wants_greatest: bool) -> Option<ArrayRef> {
    let [ColumnarValue::Array(one), ColumnarValue::Array(other)] = arguments else { return None };
    let choose = match one.data_type() {
        kind if kind != other.data_type() => return None,
        DataType::Int32 => choose::<Int32Type>,
        DataType::Int64 => choose::<Int64Type>,
        DataType::Date32 => choose::<Date32Type>,
        DataType::Timestamp(TimeUnit::Microsecond, _) => choose::<TimestampMicrosecondType>,
        DataType::Decimal128(..) => choose::<Decimal128Type>,
        _ => return None,
    };
    Some(choose(one, other, wants_greatest))
}

fn choose<T: ArrowPrimitiveType<Native: Ord>>(
    one: &ArrayRef,
    other: &ArrayRef,
    wants_greatest: bool,
) -> ArrayRef {
    let pairs = one.as_primitive::<T>().values().iter().zip(other.as_primitive::<T>().values());
    let mut chosen: Vec<_> = pairs.map(|(&a, &b)| if wants_greatest { a.max(b) } else { a.min(b) }).collect();
    // A NULL gives way to any value.
    for (own, rival) in [(one, other), (other, one)] {
        let rivals = rival.as_primitive::<T>().values();
        own.nulls().inspect(|nulls| (!nulls.inner()).set_indices().for_each(|row| chosen[row] = rivals[row]));
    }
    let nulls = one.nulls().zip(other.nulls()).map(|(a, b)| (a.inner() | b.inner()).into());
    Arc::new(PrimitiveArray::<T>::new(chosen.into(), nulls).with_data_type(one.data_type().clone()))
}
