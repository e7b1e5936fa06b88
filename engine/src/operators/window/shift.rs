//! `lag` and `lead`, unless they ignore NULLs.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use datafusion::arrow::compute::kernels::zip::zip;
use datafusion::arrow::compute::{cast, is_null, take};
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

#[derive(Debug, Clone)]
pub(super) struct Shift {
    value: Arc<dyn PhysicalExpr>,
    /// The value comes from so many rows later.
    pub by: i64,
    /// Where there is no such row. It has the result's type.
    default: ScalarValue,
}

/// Reads a partition a second time, ahead of the rows that get the values or behind them, and so holds none in between.
pub(super) struct FarShift {
    shift: Shift,
    input: Batches,
    /// The defaults that come first, or else the values to pass over.
    lag: usize,
    lead: usize,
    ready: ArrayRef,
}

impl Shift {
    pub fn of(call: &dyn WindowExpr) -> Option<Self> {
        let udf = function_of(call).filter(|udf| ignores_nulls(udf) == Some(false))?;
        let (_, direction) =
            [(lead_udwf(), 1), (lag_udwf(), -1)].into_iter().find(|(it, _)| it == udf.fun())?;
        let (value, options) = udf.args().split_first()?;
        let rows = options.first().map_or(Some(1), |rows| i32::try_from(whole_number(rows)?).ok())?;
        let default = match options.get(1) {
            Some(default) => default.downcast_ref::<Literal>()?.value(),
            None => &ScalarValue::Null,
        };
        let field = call.field().ok()?;
        let default = match default.is_null() {
            true => ScalarValue::try_new_null(field.data_type()).ok()?,
            false if field.data_type().is_nested() => return None,
            false => default.cast_to(field.data_type()).ok()?,
        };
        Some(Self { value: value.clone(), by: direction * i64::from(rows), default })
    }

    pub fn within(&self, batch: &RecordBatch, partitions: &[Range<usize>]) -> Result<ArrayRef> {
        let shifted = |rows: &Range<usize>| {
            let rows = rows.clone();
            rows.clone().map(move |row| {
                let other = row.checked_add_signed(self.by as isize).filter(|other| rows.contains(other));
                other.map(|other| other as u32)
            })
        };
        let others: UInt32Array = partitions.iter().flat_map(shifted).collect();
        let taken = take(&self.values(batch)?, &others, None)?;
        if self.default.is_null() {
            return Ok(taken);
        }
        Ok(zip(&is_null(&others)?, &self.default.to_scalar()?, &taken)?)
    }

    /// A bare NULL takes its type from the default.
    fn values(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        Ok(cast(&values(&self.value, batch)?, &self.default.data_type())?)
    }
}

impl FarShift {
    pub fn new(shift: Shift, partition: Batches) -> Result<Self> {
        let [lag, lead] = [-shift.by, shift.by].map(|rows| rows.max(0) as usize);
        Ok(Self {
            ready: shift.default.to_array_of_size(0)?,
            shift,
            input: partition.fuse().boxed(),
            lag,
            lead,
        })
    }
}

impl NextValues for FarShift {
    async fn take(&mut self, rows: usize) -> Result<ArrayRef> {
        let defaults = rows.min(self.lag);
        self.lag -= defaults;
        let mut pieces = vec![self.shift.default.to_array_of_size(defaults)?];
        let mut missing = rows - defaults;
        while missing > 0 {
            if self.ready.is_empty() {
                let Some(batch) = self.input.try_next().await? else {
                    pieces.push(self.shift.default.to_array_of_size(missing)?);
                    break;
                };
                let passed = batch.num_rows().min(self.lead);
                self.lead -= passed;
                self.ready = self.shift.values(&batch.slice(passed, batch.num_rows() - passed))?;
            }
            let taken = missing.min(self.ready.len());
            pieces.push(self.ready.slice(0, taken));
            self.ready = self.ready.slice(taken, self.ready.len() - taken);
            missing -= taken;
        }
        Ok(without_unused_text(&concat_arrays(&pieces)?))
    }
}
