//! Window functions over many small partitions.
//!
//! DataFusion keeps state for each partition and computes row by row. After a sort all rows are at hand, so
//! here a run of whole partitions is computed at once, and the commonest functions in one pass over it.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array, UInt64Array};
use datafusion::arrow::compute::{concat, partition, take};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::functions_window::{lead_lag, nth_value, row_number};
use datafusion::logical_expr::{WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Literal;
use datafusion::physical_expr::window::{StandardWindowExpr, WindowExpr};
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec, WindowUDFExpr};
use datafusion::physical_plan::{ExecutionPlan, InputOrderMode};
use futures::{StreamExt, TryStreamExt, stream};

use super::batches::{concat_by_column, with_columns};
use super::estimate::estimate_rows;
use super::operator::{Batches, Operator};
use super::substitute::original;
use crate::common::{Tuning, bytes_of};

const MAX_UNPARTITIONED_ROWS: f64 = 2_000_000.0;

#[derive(Debug)]
pub(super) struct Window {
    input: Arc<dyn ExecutionPlan>,
    schema: SchemaRef,
    keys: Vec<Arc<dyn PhysicalExpr>>,
    functions: Vec<Function>,
}

#[derive(Debug)]
enum Function {
    RowNumber,
    /// The value so many rows later.
    Shift(Arc<dyn PhysicalExpr>, i64),
    /// The last value up to this row that is not NULL.
    Latest(Arc<dyn PhysicalExpr>),
    Other(Arc<dyn WindowExpr>),
}

impl Window {
    pub fn replacing(node: &dyn ExecutionPlan) -> Option<Arc<dyn Operator>> {
        let (input, calls) =
            match (node.downcast_ref::<BoundedWindowAggExec>(), node.downcast_ref::<WindowAggExec>()) {
                (Some(window), _) if is_at_hand(window) || ends_too_soon(window) => {
                    (window.input(), window.window_expr())
                }
                (_, Some(window)) => (window.input(), window.window_expr()),
                _ => return None,
            };
        let keys = calls.first()?.partition_by().to_vec();
        let plain =
            |key: &Arc<dyn PhysicalExpr>| key.data_type(&input.schema()).is_ok_and(|kind| !kind.is_nested());
        if !keys.iter().all(plain) || calls.iter().any(|call| call.partition_by() != keys) {
            return None;
        }
        let functions =
            calls.iter().map(|call| Function::fast(&**call).unwrap_or_else(|| Function::Other(call.clone())));
        Some(Arc::new(Self {
            input: input.clone(),
            schema: node.schema(),
            keys,
            functions: functions.collect(),
        }))
    }

    fn partitions(&self, batch: &RecordBatch) -> Result<Vec<Range<usize>>> {
        let keys = self.keys.iter().map(|key| values(key, batch)).collect::<Result<Vec<_>>>()?;
        Ok(if keys.is_empty() {
            std::iter::once(0..batch.num_rows()).collect()
        } else {
            partition(&keys)?.ranges()
        })
    }

    /// Adds a batch to the `waiting` rows, and takes out those before the last partition that starts within it.
    fn take_whole(&self, waiting: &mut Vec<RecordBatch>, batch: RecordBatch) -> Result<Vec<RecordBatch>> {
        let cut = self.partitions(&batch)?.last().map_or(0, |last| last.start);
        if cut == 0 {
            waiting.push(batch);
            return Ok(Vec::new());
        }
        waiting.push(batch.slice(0, cut));
        Ok(std::mem::replace(waiting, vec![batch.slice(cut, batch.num_rows() - cut)]))
    }

    fn compute(&self, whole: Vec<RecordBatch>, batch_rows: usize) -> Result<Vec<Result<RecordBatch>>> {
        let batch = concat_by_column(self.input.schema(), whole)?;
        let rows = batch.num_rows();
        if rows == 0 {
            return Ok(Vec::new());
        }
        let partitions = self.partitions(&batch)?;
        let mut slices = Vec::new();
        let mut columns = batch.columns().to_vec();
        for function in &self.functions {
            columns.push(function.compute(&batch, &partitions, &mut slices)?);
        }
        let result = with_columns(self.schema.clone(), columns, rows)?;
        let size = rows.div_ceil((rows / batch_rows).max(1));
        Ok((0..rows).step_by(size).map(|start| Ok(result.slice(start, size.min(rows - start)))).collect())
    }
}

/// DataFusion can stream a huge partition, which this would hold in memory.
fn is_at_hand(window: &BoundedWindowAggExec) -> bool {
    window.input_order_mode == InputOrderMode::Sorted
        && follows_sort(window.input())
        && (!window.partition_keys().is_empty() || estimate_rows(window.input()) <= MAX_UNPARTITIONED_ROWS)
}

/// Streaming, DataFusion ends such a frame before it has seen all the rows whose key is NULL.
fn ends_too_soon(window: &BoundedWindowAggExec) -> bool {
    let mut frames = window.window_expr().iter().map(|call| call.get_window_frame());
    window.input_order_mode == InputOrderMode::Sorted
        && frames.any(|frame| {
            frame.units == WindowFrameUnits::Range
                && matches!(frame.end_bound, WindowFrameBound::Preceding(_))
        })
}

fn follows_sort(node: &Arc<dyn ExecutionPlan>) -> bool {
    let node = original(&**node);
    let passes_rows_on = node.is::<ProjectionExec>()
        || node.is::<BoundedWindowAggExec>()
        || node.is::<WindowAggExec>()
        || node.is::<FilterExec>()
        || node.is::<SortPreservingMergeExec>();
    node.is::<SortExec>() || (passes_rows_on && follows_sort(node.children()[0]))
}

impl Operator for Window {
    fn name(&self) -> &'static str {
        "SortedWindow"
    }

    fn execute(self: Arc<Self>, partition: usize, task: Arc<TaskContext>, busy: Time) -> Result<Batches> {
        let memory = MemoryConsumer::new("one partition of a window").register(task.memory_pool());
        let batch_rows = Tuning::of(task.session_config()).batch_rows();
        let input = self.input.execute(partition, task)?.map_ok(Some).chain(stream::iter([Ok(None)]));
        let mut waiting = Vec::new();
        let computed = input.map(move |batch| {
            let _timing = busy.timer();
            let whole = match batch? {
                Some(batch) => {
                    // Computing makes a copy of the rows that wait.
                    let bytes = 2 * bytes_of(batch.columns());
                    let whole = self.take_whole(&mut waiting, batch)?;
                    memory.try_resize(if whole.is_empty() { memory.size() + bytes } else { bytes })?;
                    whole
                }
                None => std::mem::take(&mut waiting),
            };
            self.compute(whole, batch_rows).map(stream::iter)
        });
        Ok(computed.try_flatten().boxed())
    }
}

fn values(expr: &Arc<dyn PhysicalExpr>, batch: &RecordBatch) -> Result<ArrayRef> {
    expr.evaluate(batch)?.into_array(batch.num_rows())
}

impl Function {
    fn fast(call: &dyn WindowExpr) -> Option<Self> {
        let standard = call.as_any().downcast_ref::<StandardWindowExpr>()?.get_standard_func_expr();
        let udf = standard.as_any().downcast_ref::<WindowUDFExpr>()?;
        // DataFusion shows these two flags nowhere else. If their form changes, its own code computes the call.
        let ignores_nulls = match format!("{udf:?}").rsplit_once("is_reversed: ")?.1 {
            "false, ignore_nulls: false }" => false,
            "false, ignore_nulls: true }" => true,
            _ => return None,
        };
        let frame = call.get_window_frame();
        let so_far = frame.units == WindowFrameUnits::Rows
            && frame.start_bound.is_unbounded()
            && frame.end_bound == WindowFrameBound::CurrentRow;
        let is = |builtin| *udf.fun() == builtin;
        let (value, rows) = match udf.args() {
            [] if is(row_number::row_number_udwf()) => return Some(Self::RowNumber),
            [value] if is(nth_value::last_value_udwf()) && ignores_nulls && so_far => {
                return Some(Self::Latest(value.clone()));
            }
            [value] => (value, 1),
            [value, rows] => match rows.downcast_ref::<Literal>()?.value() {
                ScalarValue::Int64(Some(rows @ 0..=0xFFFF_FFFF)) => (value, *rows),
                _ => return None,
            },
            _ => return None,
        };
        let direction = [(lead_lag::lead_udwf(), 1), (lead_lag::lag_udwf(), -1)]
            .into_iter()
            .find(|(builtin, _)| is(builtin.clone()))?
            .1;
        (!ignores_nulls).then(|| Self::Shift(value.clone(), direction * rows))
    }

    /// `slices` keeps the batch cut into partitions, once a function has needed that.
    fn compute(
        &self,
        batch: &RecordBatch,
        partitions: &[Range<usize>],
        slices: &mut Vec<RecordBatch>,
    ) -> Result<ArrayRef> {
        let partitions = partitions.iter().cloned();
        match self {
            Self::RowNumber => Ok(Arc::new(UInt64Array::from(
                partitions.flat_map(|rows| 1..=rows.len() as u64).collect::<Vec<_>>(),
            ))),
            Self::Shift(value, by) => {
                let shifted = |rows: Range<usize>| {
                    rows.clone().map(move |row| {
                        row.checked_add_signed(*by as isize).filter(|other| rows.contains(other))
                    })
                };
                pick(&values(value, batch)?, partitions.flat_map(shifted))
            }
            Self::Latest(value) => {
                let values = values(value, batch)?;
                let Some(nulls) = &values.logical_nulls() else { return Ok(values) };
                let latest = |rows: Range<usize>| {
                    rows.scan(None, |latest, row| {
                        *latest = nulls.is_valid(row).then_some(row).or(*latest);
                        Some(*latest)
                    })
                };
                pick(&values, partitions.flat_map(latest))
            }
            Self::Other(call) => {
                if slices.is_empty() {
                    slices.extend(partitions.map(|rows| batch.slice(rows.start, rows.len())));
                }
                let results = slices.iter().map(|slice| call.evaluate(slice)).collect::<Result<Vec<_>>>()?;
                Ok(concat(&results.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
            }
        }
    }
}

fn pick(values: &ArrayRef, rows: impl Iterator<Item = Option<usize>>) -> Result<ArrayRef> {
    Ok(take(values, &rows.map(|row| row.map(|row| row as u32)).collect::<UInt32Array>(), None)?)
}
