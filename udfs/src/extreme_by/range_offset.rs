//! The edges of `RANGE offset PRECEDING` and `FOLLOWING`, found with a cursor that follows the current row.
//!
//! Keys become points on a line of `i128`, where no offset can wrap around: numbers unscaled, dates and
//! timestamps in nanoseconds.

use datafusion::arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, downcast_integer_array};
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::{
    DataType, Date32Type, Date64Type, Decimal128Type, Int64Type, IntervalMonthDayNano, TimeUnit,
    TimestampMicrosecondType, TimestampMillisecondType, TimestampNanosecondType, TimestampSecondType,
};
use datafusion::common::ScalarValue;

use super::edge::Edge;
use crate::calendar::Date;

const NANOS_PER_DAY: i64 = 86_400_000_000_000;

/// A row's key, and the key at which its frame starts or ends.
#[derive(Clone, Copy)]
struct Reach {
    key: i128,
    limit: i128,
}

/// One edge of each row's frame. `direction` is -1 for `PRECEDING` and 1 for `FOLLOWING`.
///
/// Returns `None` for keys that are not integers, 128-bit decimals, dates or timestamps without a zone.
pub(super) fn edges(
    edge: Edge,
    keys: &ArrayRef,
    order: SortOptions,
    offset: &ScalarValue,
    direction: i8,
) -> Option<Vec<usize>> {
    let rows = keys.len();
    let nulls = keys.null_count();
    let (null_rows, keyed_rows) =
        if order.nulls_first { (0..nulls, nulls..rows) } else { (rows - nulls..rows, 0..rows - nulls) };

    let sign = if order.descending { -direction } else { direction };
    // A NULL key is within any distance of the other NULLs and of nothing else.
    let mut edges = vec![edge.of(&null_rows); rows];
    let keys = keys.slice(keyed_rows.start, keyed_rows.len());
    if let (Some(keys), &ScalarValue::Int64(Some(offset)), false) =
        (keys.as_primitive_opt::<Int64Type>(), offset, order.descending)
    {
        follow_integers(edge, keys.values(), offset, sign, keyed_rows.start, &mut edges[keyed_rows]);
        return Some(edges);
    }
    let mut reaches = reaches(&keys, offset, sign)?;
    if order.descending {
        // Mirrored, the keys ascend. `!` mirrors as `-` does, but cannot overflow.
        reaches.iter_mut().for_each(|reach| *reach = Reach { key: !reach.key, limit: !reach.limit });
    }

    let mut cursor = 0;
    for (row, reach) in keyed_rows.clone().zip(&reaches) {
        let is_before_edge = |other: &Reach| match edge {
            Edge::Start => other.key < reach.limit,
            Edge::End => other.key <= reach.limit,
        };
        while reaches.get(cursor).is_some_and(is_before_edge) {
            cursor += 1;
        }
        // Adding months to timestamps does not quite keep their order.
        while cursor > 0 && !is_before_edge(&reaches[cursor - 1]) {
            cursor -= 1;
        }
        edges[row] = keyed_rows.start + cursor;
    }
    Some(edges)
}

/// The commonest case, in a third of the time: rising `BIGINT`s, of which the first is in row `first`.
fn follow_integers(edge: Edge, keys: &[i64], offset: i64, sign: i8, first: usize, edges: &mut [usize]) {
    let distance = i128::from(offset) * i128::from(sign) + i128::from(edge == Edge::End);
    let mut cursor = 0;
    for (&key, found) in keys.iter().zip(edges) {
        while keys.get(cursor).is_some_and(|&other| i128::from(other) < i128::from(key) + distance) {
            cursor += 1;
        }
        *found = first + cursor;
    }
}

fn reaches(keys: &dyn Array, offset: &ScalarValue, sign: i8) -> Option<Vec<Reach>> {
    if let &ScalarValue::IntervalMonthDayNano(Some(interval)) = offset {
        let reaches = match keys.data_type() {
            DataType::Date32 => of_moments::<Date32Type, NANOS_PER_DAY>,
            DataType::Date64 => of_moments::<Date64Type, 1_000_000>,
            DataType::Timestamp(TimeUnit::Second, None) => of_moments::<TimestampSecondType, 1_000_000_000>,
            DataType::Timestamp(TimeUnit::Millisecond, None) => {
                of_moments::<TimestampMillisecondType, 1_000_000>
            }
            DataType::Timestamp(TimeUnit::Microsecond, None) => of_moments::<TimestampMicrosecondType, 1_000>,
            DataType::Timestamp(TimeUnit::Nanosecond, None) => of_moments::<TimestampNanosecondType, 1>,
            _ => return None,
        };
        return Some(reaches(keys, interval, sign));
    }
    let offset = offset.to_array().ok().filter(|offset| offset.data_type() == keys.data_type())?;
    let offset = offset.as_ref();
    downcast_integer_array!(
        (keys, offset) => Some(of_numbers(keys.values(), offset.value(0), sign)),
        (DataType::Decimal128(..), _) => {
            let offset = offset.as_primitive::<Decimal128Type>().value(0);
            Some(of_numbers(keys.as_primitive::<Decimal128Type>().values(), offset, sign))
        }
        _ => None
    )
}

fn of_numbers<T: Copy + Into<i128>>(keys: &[T], offset: T, sign: i8) -> Vec<Reach> {
    let offset = offset.into().saturating_mul(sign.into());
    keys.iter().map(|&key| Reach { key: key.into(), limit: key.into().saturating_add(offset) }).collect()
}

fn of_moments<T, const NANOS_PER_UNIT: i64>(
    keys: &dyn Array,
    interval: IntervalMonthDayNano,
    sign: i8,
) -> Vec<Reach>
where
    T: ArrowPrimitiveType<Native: Into<i64>>,
{
    let nanos = |days: i64| i128::from(days) * i128::from(NANOS_PER_DAY);
    let months = i64::from(interval.months) * i64::from(sign);
    let fixed = (nanos(interval.days.into()) + i128::from(interval.nanoseconds)) * i128::from(sign);
    let reach = |&moment: &T::Native| {
        let moment: i64 = moment.into();
        let day = moment.div_euclid(NANOS_PER_DAY / NANOS_PER_UNIT);
        let days_in_months =
            if months == 0 { 0 } else { Date::from_days(day).add_months(months).to_days() - day };
        let key = i128::from(moment) * i128::from(NANOS_PER_UNIT);
        Reach { key, limit: key + nanos(days_in_months) + fixed }
    };
    keys.as_primitive::<T>().values().iter().map(reach).collect()
}
