//! `lag` and `lead`.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array, new_empty_array};
use datafusion::arrow::compute::kernels::zip::zip;
use datafusion::arrow::compute::{cast, filter, is_not_null, is_null, take};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::functions_window::lead_lag::{lag_udwf, lead_udwf};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Literal;
use datafusion::physical_expr::window::WindowExpr;
use futures::{StreamExt, TryStreamExt};

use super::keys::values;
use super::quirks::{function_of, ignores_nulls, whole_number};
use super::stored::NextValues;
use crate::common::without_unused_text;
use crate::operators::batches::concat_arrays;
use crate::operators::operator::Batches;

/// No partition has as many rows, and sums with it do not overflow.
const FURTHEST: i64 = 1 << 60;

#[derive(Debug)]
pub(super) struct Shift {
    value: Arc<dyn PhysicalExpr>,
    /// The value comes from so many rows later.
    pub by: i64,
    /// Only the rows with a value count.
    pub ignores_nulls: bool,
    /// Where there is no such row. It has the result's type.
    default: ScalarValue,
}

/// Reads a partition a second time, ahead of the rows that get the values or behind them, and so holds none in between.
pub(super) struct FarShift {
    shift: Shift,
    input: Batches,
    /// How many rows that count have got their value.
    counted: i64,
    /// The values of the rows that count, from the one numbered `first_held` on.
    held: ArrayRef,
    first_held: i64,
}

impl Shift {
    pub fn of(call: &dyn WindowExpr) -> Option<Self> {
        let udf = function_of(call)?;
        let (_, direction) =
            [(lead_udwf(), 1), (lag_udwf(), -1)].into_iter().find(|(it, _)| it == udf.fun())?;
        let (value, options) = udf.args().split_first()?;
        let rows = options.first().map_or(Some(1), whole_number)?.clamp(-FURTHEST, FURTHEST);
        let ignores_nulls = ignores_nulls(udf).filter(|&ignores| !ignores || rows != 0)?;
        let default = match options.get(1) {
            Some(default) => default.downcast_ref::<Literal>()?.value(),
            None => &ScalarValue::Null,
        };
        let field = call.field().ok()?;
        let default = match default.is_null() {
            true => ScalarValue::try_new_null(field.data_type()).ok()?,
            false if default.data_type() == *field.data_type() => default.clone(),
            false if field.data_type().is_nested() => return None,
            false => default.cast_to(field.data_type()).ok()?,
        };
        Some(Self { value: value.clone(), by: direction * rows, ignores_nulls, default })
    }

    /// Only if it does not ignore NULLs.
    pub fn within(&self, batch: &RecordBatch, partitions: &[Range<usize>]) -> Result<ArrayRef> {
        let shifted = |rows: &Range<usize>| {
            let rows = rows.clone();
            rows.clone().map(move |row| {
                let other = row.checked_add_signed(self.by as isize).filter(|other| rows.contains(other));
                other.map(|other| other as u32)
            })
        };
        self.pick(&self.values(batch)?, &partitions.iter().flat_map(shifted).collect())
    }

    fn pick(&self, values: &ArrayRef, others: &UInt32Array) -> Result<ArrayRef> {
        let taken = take(values, others, None)?;
        if self.default.is_null() {
            return Ok(taken);
        }
        Ok(zip(&is_null(others)?, &self.default.to_scalar()?, &taken)?)
    }

    /// A bare NULL takes its type from the default.
    fn values(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        Ok(cast(&values(&self.value, batch)?, &self.default.data_type())?)
    }
}

impl FarShift {
    pub fn new(shift: Shift, partition: Batches) -> Self {
        let held = new_empty_array(&shift.default.data_type());
        Self { shift, input: partition.fuse().boxed(), counted: 0, held, first_held: 0 }
    }

    /// Holds the values with these numbers, as far as there are any, and none before them.
    async fn hold(&mut self, first: i64, last: i64) -> Result<()> {
        loop {
            let passed = (first - self.first_held).clamp(0, self.held.len() as i64) as usize;
            self.held = self.held.slice(passed, self.held.len() - passed);
            self.first_held += passed as i64;
            if last < self.first_held + self.held.len() as i64 {
                return Ok(());
            }
            let Some(batch) = self.input.try_next().await? else { return Ok(()) };
            let mut values = self.shift.values(&batch)?;
            if self.shift.ignores_nulls {
                values = filter(&values, &is_not_null(&values)?)?;
            }
            self.held = concat_arrays(&[without_unused_text(&self.held), values])?;
        }
    }
}

impl NextValues for FarShift {
    async fn take(&mut self, rows: &RecordBatch) -> Result<ArrayRef> {
        let Shift { by, ignores_nulls, .. } = self.shift;
        let nulls = if ignores_nulls { self.shift.values(rows)?.logical_nulls() } else { None };
        let wanted_by = |row: usize| {
            let counts = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            // A row that does not count lies between two that do.
            let wanted = self.counted + by - i64::from(by > 0 && !counts);
            self.counted += i64::from(counts);
            wanted
        };
        let wanted: Vec<_> = (0..rows.num_rows()).map(wanted_by).collect();
        if let (Some(&first), Some(&last)) = (wanted.first(), wanted.last()) {
            self.hold(first, last).await?;
        }
        let place = |wanted: &i64| {
            u32::try_from(wanted - self.first_held).ok().filter(|&place| (place as usize) < self.held.len())
        };
        Ok(without_unused_text(&self.shift.pick(&self.held, &wanted.iter().map(place).collect())?))
    }
}
