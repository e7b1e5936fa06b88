//! A sort of as many rows at once as fit in memory. DataFusion sorts every batch and merges them all.

mod order;

use std::mem;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::take_arrays;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, Time};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::streaming_merge::StreamingMergeBuilder;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};

use super::batches::{concat_by_column, with_columns};
use super::operator::{Batches, Operator};
use super::spill::Spill;
use crate::common::{Tuning, batch_rows_of, bytes_of};
pub(super) use order::sorted_order;

/// What finding the order takes for each row.
const ORDER_BYTES: usize = 32;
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
        let mut batches = Vec::new();
        let mut spill = Spill::default();
        let mut runs = 0;
        while let Some(batch) = input.try_next().await? {
            let bytes = bytes_of(batch.columns()) + ORDER_BYTES * batch.num_rows();
            batch_rows = batch_rows.min(batch_rows_of(bytes / batch.num_rows().max(SPILLED_SHARE)));
            if memory.size() + bytes > run_bytes(runs) || memory.try_grow(bytes).is_err() {
                spill_run(
                    self.sorted(mem::take(&mut batches), spilled_rows(batch_rows), busy.clone())?,
                    &mut spill,
                    runs,
                )
                .await?;
                runs += 1;
                memory.try_resize(bytes)?;
            }
            batches.push(batch);
        }
        if runs > 0 {
            spill_run(self.sorted(batches, spilled_rows(batch_rows), busy)?, &mut spill, runs).await?;
            memory.free();
            return self.merge(spill, runs + 1, batch_rows, memory);
        }
        let keep_charged = move |_: &_| _ = &memory;
        Ok(stream::iter(self.sorted(batches, batch_rows, busy)?.inspect(keep_charged)).boxed())
    }

    fn sorted(
        &self,
        batches: Vec<RecordBatch>,
        batch_rows: usize,
        busy: Time,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let timing = busy.timer();
        let all = concat_by_column(self.input.schema(), batches)?;
        let keys =
            self.keys.iter().map(|key| key.evaluate_to_sort_column(&all)).collect::<Result<Vec<_>>>()?;
        let order = sorted_order(&keys, all.num_rows())?;
        drop(timing);
        Ok((0..order.len()).step_by(batch_rows).map(move |start| {
            let _timing = busy.timer();
            let rows = order.slice(start, batch_rows.min(order.len() - start));
            with_columns(all.schema(), take_arrays(all.columns(), &rows, None)?, rows.len())
        }))
    }

    fn merge(
        &self,
        spill: Spill,
        runs: usize,
        batch_rows: usize,
        memory: MemoryReservation,
    ) -> Result<Batches> {
        let spill = Arc::new(spill);
        let read = |run| {
            let (places, spill): (Vec<_>, _) = (spill.places(run).collect(), spill.clone());
            let batches = stream::iter(places).map(move |place| spill.read(place));
            Box::pin(RecordBatchStreamAdapter::new(self.input.schema(), batches)) as _
        };
        let merge = StreamingMergeBuilder::new()
            .with_streams((0..runs).map(read).collect())
            .with_schema(self.input.schema())
            .with_expressions(&self.keys)
            .with_metrics(BaselineMetrics::new(&ExecutionPlanMetricsSet::new(), 0))
            .with_batch_size(batch_rows)
            .with_reservation(memory);
        Ok(merge.build()?.boxed())
    }
}

async fn spill_run(
    batches: impl Iterator<Item = Result<RecordBatch>>,
    spill: &mut Spill,
    run: usize,
) -> Result<()> {
    for batch in batches {
        spill.write(run, &batch?).await?;
    }
    Ok(())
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
