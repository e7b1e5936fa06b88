//! Window functions over many small partitions.
//!
//! DataFusion keeps state for each partition and computes row by row. After a sort all rows are at hand, so
//! here a run of whole partitions is computed at once, and the commonest functions in one pass over it.
//! Those that pick a nearby row need no whole partition, so for them a partition may have any size.

mod function;
mod running_sum;

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, RecordBatch, UInt32Array};
use datafusion::arrow::compute::{partition, take_arrays};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::logical_expr::{WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::window::WindowExpr;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{ExecutionPlan, InputOrderMode};
use futures::{StreamExt, TryStreamExt, stream};

use super::batches::{concat_by_column, with_columns};
use super::estimate::estimate_rows;
use super::operator::{Batches, Operator};
use super::substitute::original;
use crate::common::{Tuning, bytes_of};
use function::{Function, values};

const MAX_UNPARTITIONED_ROWS: f64 = 2_000_000.0;

#[derive(Debug)]
pub(super) struct Window {
    input: Arc<dyn ExecutionPlan>,
    schema: SchemaRef,
    keys: Vec<Arc<dyn PhysicalExpr>>,
    functions: Vec<Function>,
    reach: Option<[usize; 2]>,
}

/// What the next batch needs of those before it.
#[derive(Default)]
struct Carried {
    rows: Option<RecordBatch>,
    /// So many of them have been given already.
    done: usize,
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
        Some(Arc::new(Self {
            input: input.clone(),
            schema: node.schema(),
            keys,
            functions: calls.iter().map(Function::of).collect(),
            reach: reach_of(calls),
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
        let (result, _) = self.with_values(&batch)?;
        let size = rows.div_ceil((rows / batch_rows).max(1));
        Ok((0..rows).step_by(size).map(|start| Ok(result.slice(start, size.min(rows - start)))).collect())
    }

    fn with_values(&self, batch: &RecordBatch) -> Result<(RecordBatch, Vec<UInt32Array>)> {
        let partitions = self.partitions(batch)?;
        let mut slices = Vec::new();
        let mut columns = batch.columns().to_vec();
        let mut picks = Vec::new();
        for function in &self.functions {
            let (values, picked) = function.compute(batch, &partitions, &mut slices)?;
            columns.push(values);
            picks.extend(picked);
        }
        Ok((with_columns(self.schema.clone(), columns, batch.num_rows())?, picks))
    }

    /// Gives the rows whose neighbours have all come. There is no batch at the end.
    fn advance(
        &self,
        carried: &mut Carried,
        next: Option<RecordBatch>,
        [before, after]: [usize; 2],
    ) -> Result<RecordBatch> {
        let waiting = if next.is_some() { after } else { 0 };
        let batch =
            concat_by_column(self.input.schema(), carried.rows.take().into_iter().chain(next).collect())?;
        let end = batch.num_rows().saturating_sub(waiting).max(carried.done);
        if end == carried.done {
            carried.rows = Some(batch);
            return Ok(RecordBatch::new_empty(self.schema.clone()));
        }
        let (result, picks) = self.with_values(&batch)?;
        let result = result.slice(carried.done, end - carried.done);
        let picked = picks.iter().filter(|rows| rows.is_valid(end - 1)).map(|rows| rows.value(end - 1));
        let mut kept: Vec<_> =
            picked.chain(end.saturating_sub(before) as u32..batch.num_rows() as u32).collect();
        kept.sort_unstable();
        kept.dedup();
        carried.done = kept.len() - (batch.num_rows() - end);
        let kept = UInt32Array::from(kept);
        carried.rows =
            Some(with_columns(batch.schema(), take_arrays(batch.columns(), &kept, None)?, kept.len())?);
        Ok(result)
    }
}

fn reach_of(calls: &[Arc<dyn WindowExpr>]) -> Option<[usize; 2]> {
    calls.iter().try_fold([0, 0], |[before, after], call| {
        Function::of(call).reach().map(|own| [before.max(own[0]), after.max(own[1])])
    })
}

/// DataFusion can stream a huge partition, which this would hold in memory.
fn is_at_hand(window: &BoundedWindowAggExec) -> bool {
    window.input_order_mode == InputOrderMode::Sorted
        && follows_sort(window.input())
        && (!window.partition_keys().is_empty()
            || reach_of(window.window_expr()).is_some()
            || estimate_rows(window.input()) <= MAX_UNPARTITIONED_ROWS)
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
        if let Some(reach) = self.reach {
            let mut carried = Carried::default();
            let advance = move |batch: Result<_>| {
                let _timing = busy.timer();
                self.advance(&mut carried, batch?, reach)
            };
            return Ok(input.map(advance).boxed());
        }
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
