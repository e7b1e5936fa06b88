//! The sum of integers or decimals from the start of a partition up to each row.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, Int64Array};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{DataType, Decimal128Type, Int64Type};
use datafusion::logical_expr::{WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::window::{PlainAggregateWindowExpr, WindowExpr};

pub(super) fn is_running_sum(call: &dyn WindowExpr) -> bool {
    let Some(plain) = call.as_any().downcast_ref::<PlainAggregateWindowExpr>() else { return false };
    let (aggregate, frame) = (plain.get_aggregate_expr(), call.get_window_frame());
    ["sum", "checked_sum"].contains(&aggregate.fun().name())
        && !aggregate.is_distinct()
        && frame.units == WindowFrameUnits::Rows
        && frame.start_bound.is_unbounded()
        && frame.end_bound == WindowFrameBound::CurrentRow
}

/// `None` for other types, and if a sum does not fit.
pub(super) fn running_sums(
    values: &ArrayRef,
    partitions: &[Range<usize>],
    result: &DataType,
) -> Option<ArrayRef> {
    match (values.data_type(), result) {
        (DataType::Int64, DataType::Int64) => {
            let (sums, nulls) =
                add_up(values.as_primitive::<Int64Type>().values(), values, partitions, i64::checked_add)?;
            Some(Arc::new(Int64Array::new(sums.into(), nulls)))
        }
        (DataType::Decimal128(_, given), DataType::Decimal128(digits, places)) if given == places => {
            let numbers = values.as_primitive::<Decimal128Type>().values();
            let (sums, nulls) = add_up(numbers, values, partitions, i128::checked_add)?;
            let sums = Decimal128Array::new(sums.into(), nulls).with_data_type(result.clone());
            sums.validate_decimal_precision(*digits).is_ok().then(|| Arc::new(sums) as _)
        }
        _ => None,
    }
}

fn add_up<T: Copy + Default>(
    numbers: &[T],
    values: &ArrayRef,
    partitions: &[Range<usize>],
    add: impl Fn(T, T) -> Option<T>,
) -> Option<(Vec<T>, Option<NullBuffer>)> {
    let (mut sums, mut are_known) = (Vec::with_capacity(numbers.len()), Vec::with_capacity(numbers.len()));
    let nulls = values.nulls();
    for rows in partitions {
        let (mut sum, mut is_known) = (T::default(), false);
        for row in rows.clone() {
            if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
                (sum, is_known) = (add(sum, numbers[row])?, true);
            }
            sums.push(sum);
            are_known.push(is_known);
        }
    }
    Some((sums, nulls.map(|_| are_known.into())))
}
