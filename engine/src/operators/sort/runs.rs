//! Sorted runs in a file, and their merging.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet};
use datafusion::physical_plan::sorts::streaming_merge::StreamingMergeBuilder;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, stream};

use crate::common::{bytes_of, without_unused_text};
use crate::operators::batches::with_columns;
use crate::operators::operator::Batches;
use crate::operators::spill::Spill;

/// What a merge holds of each run: the batch in hand, the one before, and their keys.
const HELD_BATCHES: usize = 3;

pub(super) struct Runs {
    schema: SchemaRef,
    keys: LexOrdering,
    spill: Spill,
    pub count: usize,
    largest_batch: usize,
}

impl Runs {
    pub fn new(schema: SchemaRef, keys: LexOrdering) -> Self {
        Self { schema, keys, spill: Spill::default(), count: 0, largest_batch: 1 }
    }

    pub async fn add(&mut self, mut sorted: Batches) -> Result<()> {
        while let Some(batch) = sorted.try_next().await? {
            self.largest_batch = self.largest_batch.max(bytes_of(batch.columns()));
            self.spill.write(self.count, &batch).await?;
        }
        self.count += 1;
        Ok(())
    }

    /// Merges neighbours into longer runs, until all can be merged at once in so many bytes.
    pub async fn within(
        mut self,
        bytes: usize,
        batch_rows: usize,
        memory: &MemoryReservation,
    ) -> Result<Self> {
        let at_once = (bytes / HELD_BATCHES / self.largest_batch).max(2);
        while self.count > at_once {
            let mut longer = Self::new(self.schema.clone(), self.keys.clone());
            let shorter = Arc::new(self);
            for first in (0..shorter.count).step_by(at_once) {
                let neighbours = first..shorter.count.min(first + at_once);
                longer.add(shorter.merge(neighbours, batch_rows, memory.new_empty())?).await?;
            }
            self = longer;
        }
        Ok(self)
    }

    pub fn merged(self, batch_rows: usize, memory: MemoryReservation) -> Result<Batches> {
        let all = 0..self.count;
        // Or the next merge would be charged for each buffer that a batch takes a few rows from.
        let compact = |batch: RecordBatch| {
            with_columns(
                batch.schema(),
                batch.columns().iter().map(without_unused_text).collect(),
                batch.num_rows(),
            )
        };
        Ok(Arc::new(self).merge(all, batch_rows, memory)?.map(move |batch| compact(batch?)).boxed())
    }

    fn merge(
        self: &Arc<Self>,
        runs: Range<usize>,
        batch_rows: usize,
        memory: MemoryReservation,
    ) -> Result<Batches> {
        let read = |run| {
            let (places, own): (Vec<_>, _) = (self.spill.places(run).collect(), self.clone());
            let batches = stream::iter(places).map(move |place| own.spill.read(place));
            Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches)) as _
        };
        let merge = StreamingMergeBuilder::new()
            .with_streams(runs.map(read).collect())
            .with_schema(self.schema.clone())
            .with_expressions(&self.keys)
            .with_metrics(BaselineMetrics::new(&ExecutionPlanMetricsSet::new(), 0))
            .with_batch_size(batch_rows)
            .with_round_robin_tie_breaker(false)
            .with_reservation(memory);
        Ok(merge.build()?.boxed())
    }
}
