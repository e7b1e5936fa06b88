//! An exact running total of integers or unscaled decimals.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, BooleanArray, Decimal128Array, Int64Array, UInt64Array,
};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{
    DataType, Decimal128Type, DurationMicrosecondType, Field, FieldRef, Int64Type, UInt64Type, i256,
};

/// It cannot overflow, so neither the order of the rows nor their split into partitions affects the outcome.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Total {
    /// The total is `low + wraps * 2^128`.
    low: i128,
    wraps: i64,
    pub count: u64,
}

impl Total {
    #[inline]
    pub fn add(&mut self, value: i128) {
        self.merge(Self { low: value, wraps: 0, count: 1 });
    }

    /// Takes back a value that was added. No value has more than 38 digits, so each has a negative.
    pub fn remove(&mut self, value: i128) {
        self.merge(Self { low: value.wrapping_neg(), wraps: 0, count: 0 });
        self.count -= 1;
    }

    #[inline]
    pub fn merge(&mut self, other: Self) {
        let (low, wrapped) = self.low.overflowing_add(other.low);
        self.low = low;
        self.wraps += other.wraps;
        self.count += other.count;
        if wrapped {
            self.wraps += other.low.signum() as i64;
        }
    }

    pub fn value(self) -> i256 {
        i256::from_i128(self.low).wrapping_add(i256::from_parts(0, self.wraps.into()))
    }

    /// The columns in which totals pass from one stage of an aggregation to the next.
    pub fn fields(name: &str) -> Vec<FieldRef> {
        let parts =
            [("low", Decimal128Type::DATA_TYPE), ("wraps", DataType::Int64), ("count", DataType::UInt64)];
        parts.map(|(part, kind)| Arc::new(Field::new(format!("{name}[{part}]"), kind, true))).into()
    }

    pub fn to_columns(totals: &[Self]) -> Vec<ArrayRef> {
        vec![
            Arc::new(Decimal128Array::from_iter_values(totals.iter().map(|total| total.low))),
            Arc::new(Int64Array::from_iter_values(totals.iter().map(|total| total.wraps))),
            Arc::new(UInt64Array::from_iter_values(totals.iter().map(|total| total.count))),
        ]
    }

    pub fn from_columns(columns: &[ArrayRef]) -> impl Iterator<Item = Self> {
        let lows = columns[0].as_primitive::<Decimal128Type>().values();
        let wraps = columns[1].as_primitive::<Int64Type>().values();
        let counts = columns[2].as_primitive::<UInt64Type>().values();
        (0..columns[0].len()).map(|row| Self { low: lows[row], wraps: wraps[row], count: counts[row] })
    }
}

/// Visits the position and value of each row that is not NULL and passes the filter.
pub(super) fn for_each_value(
    values: &dyn Array,
    filter: Option<&BooleanArray>,
    visit: impl FnMut(usize, i128),
) {
    fn run<T: ArrowPrimitiveType<Native: Into<i128>>>(
        values: &dyn Array,
        wanted: Option<NullBuffer>,
        mut visit: impl FnMut(usize, i128),
    ) {
        let values = values.as_primitive::<T>().values();
        match wanted {
            Some(wanted) => wanted.valid_indices().for_each(|row| visit(row, values[row].into())),
            None => values.iter().enumerate().for_each(|(row, &value)| visit(row, value.into())),
        }
    }
    let passing = filter.map(|filter| match filter.nulls() {
        Some(known) => NullBuffer::new(filter.values() & known.inner()),
        None => NullBuffer::new(filter.values().clone()),
    });
    let wanted = NullBuffer::union(values.nulls(), passing.as_ref());
    match values.data_type() {
        DataType::Int64 => run::<Int64Type>(values, wanted, visit),
        DataType::UInt64 => run::<UInt64Type>(values, wanted, visit),
        DataType::Duration(_) => run::<DurationMicrosecondType>(values, wanted, visit),
        _ => run::<Decimal128Type>(values, wanted, visit),
    }
}
