//! A sort of as many rows at once as fit in memory. DataFusion sorts every batch and merges them all.

mod order;
mod runs;
mod unsorted;

use std::mem;
use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};

use super::operator::{Batches, Operator};
use crate::common::{Tuning, batch_rows_of, bytes_of};
pub(crate) use order::{ORDER_BYTES, sorted_order};
use runs::Runs;
use unsorted::Unsorted;

/// Merges hold several of its batches, so those of all threads take at most this part of the memory.
const BATCH_SHARE: usize = 64;
/// A merge holds one batch of each run, so theirs are small.
const SPILLED_SHARE: usize = 8;

#[derive(Debug)]
pub(super) struct Sort {
    input: Arc<dyn ExecutionPlan>,
    keys: LexOrdering,
}

impl Sort {
    pub fn replacing(node: &dyn ExecutionPlan) -> Option<Arc<dyn Operator>> {
        let sort = node.downcast_ref::<SortExec>().filter(|sort| sort.fetch().is_none())?;
        Some(Arc::new(Self { input: sort.input().clone(), keys: sort.expr().clone() }))
    }

    pub fn new(input: Arc<dyn ExecutionPlan>, keys: LexOrdering) -> Self {
        Self { input, keys }
    }

    /// Sorts rows of one partition of its input.
    pub async fn run(&self, mut input: Batches, task: &TaskContext, busy: Time) -> Result<Batches> {
        let memory = MemoryConsumer::new("a sort").register(task.memory_pool());
        let tuning = Tuning::of(task.session_config());
        // All threads together leave most of the memory to other work.
        let sorters = self.input.output_partitioning().partition_count().min(tuning.threads);
        let run_bytes = |runs| tuning.memory_after(runs) / 4 / sorters;
        let mut batch_rows = tuning.batch_rows();
        let spilled_rows = |batch_rows: usize| (batch_rows / SPILLED_SHARE).max(2);
        let no_rows = || Unsorted::new(self.input.schema(), &self.keys, busy.clone());
        let mut rows = no_rows()?;
        let mut runs = Runs::new(self.input.schema(), self.keys.clone());
        while let Some(batch) = input.try_next().await? {
            let bytes = bytes_of(batch.columns()) + ORDER_BYTES * batch.num_rows();
            let row_bytes = (bytes / batch.num_rows().max(SPILLED_SHARE)).max(1);
            let fitting = (tuning.memory_limit / BATCH_SHARE / sorters / row_bytes).max(2);
            batch_rows = batch_rows.min(batch_rows_of(row_bytes)).min(fitting);
            if memory.size() + bytes > run_bytes(runs.count) || memory.try_grow(bytes).is_err() {
                let run = mem::replace(&mut rows, no_rows()?).sorted(spilled_rows(batch_rows))?;
                runs.add(stream::iter(run).boxed()).await?;
                memory.try_resize(bytes)?;
            }
            rows.push(&batch)?;
        }
        if runs.count > 0 {
            runs.add(stream::iter(rows.sorted(spilled_rows(batch_rows))?).boxed()).await?;
            memory.free();
            return runs
                .within(run_bytes(0), spilled_rows(batch_rows), &memory)
                .await?
                .merged(batch_rows, memory);
        }
        let keep_charged = move |_: &_| _ = &memory;
        Ok(stream::iter(rows.sorted(batch_rows)?.inspect(keep_charged)).boxed())
    }
}

impl Operator for Sort {
    fn name(&self) -> &'static str {
        "PackedSort"
    }

    fn execute(self: Arc<Self>, partition: usize, task: Arc<TaskContext>, busy: Time) -> Result<Batches> {
        let sorted =
            async move { self.run(self.input.execute(partition, task.clone())?.boxed(), &task, busy).await };
        Ok(sorted.try_flatten_stream().boxed())
    }
}
