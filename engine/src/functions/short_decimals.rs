//! Sums, differences and products of decimals that fit 64 bits, as nearly all do. None of those can overflow 38 digits.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Datum, Decimal128Array};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{DataType, Decimal128Type};
use datafusion::logical_expr::Operator;

/// `None` if a value is longer, or if they are no such operands.
pub(super) fn compute(
    left: &dyn Datum,
    op: Operator,
    right: &dyn Datum,
    result: &DataType,
) -> Option<ArrayRef> {
    let &DataType::Decimal128(_, places) = result else { return None };
    let [left, right] = [left, right].map(|side| {
        let (values, is_scalar) = side.get();
        let values = values.as_primitive_opt::<Decimal128Type>()?;
        (!is_scalar || values.is_valid(0)).then_some((values, is_scalar))
    });
    let (left, right) = (left?, right?);
    let factor = |(side, _): Side| 10_i64.checked_pow(places.checked_sub(side.scale())?.try_into().ok()?);
    let values = match op {
        Operator::Multiply if left.0.scale().checked_add(right.0.scale()) == Some(places) => {
            each(left, right, |a, b| a * b)
        }
        Operator::Plus | Operator::Minus => {
            let (x, y) = (factor(left)?, factor(right)? * if op == Operator::Plus { 1 } else { -1 });
            each(left, right, |a, b| a * i128::from(x) + b * i128::from(y))
        }
        _ => None,
    }?;
    let [ours, theirs] = [left, right].map(|(side, is_scalar)| side.nulls().filter(|_| !is_scalar));
    Some(Arc::new(
        Decimal128Array::new(values.into(), NullBuffer::union(ours, theirs)).with_data_type(result.clone()),
    ))
}

/// With whether its one value stands for all rows.
type Side<'a> = (&'a Decimal128Array, bool);

fn each(left: Side, right: Side, apply: impl Fn(i128, i128) -> i128) -> Option<Vec<i128>> {
    let mut are_short = true;
    let mut of = |a: i128, b: i128| {
        let [x, y] = [a, b].map(|value| i128::from(value as i64));
        are_short &= (x == a) & (y == b);
        apply(x, y)
    };
    let values = match ((left.0.values(), left.1), (right.0.values(), right.1)) {
        ((a, true), (b, _)) => b.iter().map(|&b| of(a[0], b)).collect(),
        ((a, _), (b, true)) => a.iter().map(|&a| of(a, b[0])).collect(),
        ((a, _), (b, _)) => a.iter().zip(b).map(|(&a, &b)| of(a, b)).collect(),
    };
    are_short.then_some(values)
}
