//! One window function, computed over a run of partitions.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array, UInt64Array};
use datafusion::arrow::compute::{concat, take};
use datafusion::error::Result;
use datafusion::functions_window::{nth_value, row_number};
use datafusion::logical_expr::{WindowFrame, WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::window::WindowExpr;

use super::keys::values;
use super::peer_totals::PeerTotals;
use super::quirks::{function_of, has_filter, ignores_nulls};
use super::running_sum::{is_running_sum, running_sums};
use super::shift::Shift;
use crate::common::BATCH_ROWS;
use crate::functions::{greatest_rows, greatest_so_far};

/// A function that looks further waits for its whole partition.
const MAX_REACH: u64 = 1024;
/// A frame of so many rows counts among the buffers in flight.
const MAX_STREAMED_ROWS: u64 = 1 << 17;

/// Whether an offset may put too many rows between a row and an edge of its frame.
pub(super) fn may_reach_far(frame: &WindowFrame) -> bool {
    [&frame.start_bound, &frame.end_bound].into_iter().any(|bound| match bound {
        WindowFrameBound::Preceding(offset) | WindowFrameBound::Following(offset) if !offset.is_null() => {
            frame.units != WindowFrameUnits::Rows || *offset > MAX_STREAMED_ROWS.into()
        }
        _ => false,
    })
}

#[derive(Debug)]
pub(super) enum Function {
    RowNumber,
    Shift(Shift),
    /// The last value up to this row that is not NULL.
    Latest(Arc<dyn PhysicalExpr>),
    Greatest(Arc<dyn PhysicalExpr>),
    RunningSum(Arc<dyn WindowExpr>),
    Other(Arc<dyn WindowExpr>),
}

impl Function {
    pub fn of(call: &Arc<dyn WindowExpr>) -> Self {
        if is_running_sum(&**call) && !has_filter(&**call) {
            return Self::RunningSum(call.clone());
        }
        let fast = Shift::of(&**call)
            .filter(|it| !it.ignores_nulls)
            .map(Self::Shift)
            .or_else(|| Self::fast(&**call));
        fast.unwrap_or_else(|| Self::Other(call.clone()))
    }

    /// How many neighbours before and after a row it needs, if it needs no others but the one that it picks.
    pub fn reach(&self) -> Option<[usize; 2]> {
        match *self {
            Self::Shift(Shift { by, .. }) if by.unsigned_abs() <= MAX_REACH => {
                Some([(-by).max(0) as usize, by.max(0) as usize])
            }
            Self::Latest(_) | Self::Greatest(_) => Some([0, 0]),
            _ => None,
        }
    }

    fn fast(call: &dyn WindowExpr) -> Option<Self> {
        let udf = function_of(call)?;
        let ignores_nulls = ignores_nulls(udf)?;
        let frame = call.get_window_frame();
        let so_far = frame.units == WindowFrameUnits::Rows
            && frame.start_bound.is_unbounded()
            && frame.end_bound == WindowFrameBound::CurrentRow;
        let is = |builtin| *udf.fun() == builtin;
        match udf.args() {
            [] if is(row_number::row_number_udwf()) => Some(Self::RowNumber),
            [value] if is(nth_value::last_value_udwf()) && ignores_nulls && so_far => {
                Some(Self::Latest(value.clone()))
            }
            [value] if is(greatest_so_far()) => Some(Self::Greatest(value.clone())),
            _ => None,
        }
    }

    /// `slices` keeps the batch cut into partitions, once a function has needed that.
    /// Also gives the rows that it has picked, if their values may be needed again however far back they lie.
    pub fn compute(
        &self,
        batch: &RecordBatch,
        partitions: &[Range<usize>],
        slices: &mut Vec<RecordBatch>,
    ) -> Result<(ArrayRef, Option<UInt32Array>)> {
        let each = partitions.iter().cloned();
        let (values, picked) = match self {
            Self::RowNumber => {
                let numbers: Vec<_> = each.flat_map(|rows| 1..=rows.len() as u64).collect();
                return Ok((Arc::new(UInt64Array::from(numbers)), None));
            }
            Self::Shift(shift) => return Ok((shift.within(batch, partitions)?, None)),
            Self::Latest(value) => {
                let values = values(value, batch)?;
                let nulls = values.logical_nulls();
                let nulls = nulls.as_ref();
                let latest = |rows: Range<usize>| {
                    rows.scan(None, |latest, row| {
                        *latest = nulls.is_none_or(|nulls| nulls.is_valid(row)).then_some(row).or(*latest);
                        Some(*latest)
                    })
                };
                (values, each.flat_map(latest).map(|row| row.map(|row| row as u32)).collect())
            }
            Self::Greatest(value) => {
                let values = values(value, batch)?;
                let picked = greatest_rows(&values, partitions)?;
                (values, picked)
            }
            Self::RunningSum(call) => {
                let sums = running_sums(
                    &values(&call.expressions()[0], batch)?,
                    partitions,
                    call.field()?.data_type(),
                );
                return sums.map_or_else(
                    || Self::Other(call.clone()).compute(batch, partitions, slices),
                    |it| Ok((it, None)),
                );
            }
            Self::Other(call) => {
                if slices.is_empty() {
                    slices.extend(each.map(|rows| batch.slice(rows.start, rows.len())));
                }
                let results = slices.iter().map(|slice| evaluate(call, slice)).collect::<Result<Vec<_>>>()?;
                return Ok((concat(&results.iter().map(AsRef::as_ref).collect::<Vec<_>>())?, None));
            }
        };
        Ok((take(&values, &picked, None)?, Some(picked)))
    }
}

/// DataFusion would first make a scalar of 64 bytes for each row.
fn evaluate(call: &Arc<dyn WindowExpr>, partition: &RecordBatch) -> Result<ArrayRef> {
    match (partition.num_rows() > BATCH_ROWS)
        .then(|| PeerTotals::of(call, partition.num_rows()))
        .transpose()?
        .flatten()
    {
        Some(totals) => totals.of_all(partition),
        None => call.evaluate(partition),
    }
}
