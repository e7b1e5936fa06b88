//! Cuts sorted rows into runs of whole partitions.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_plan::metrics::Time;
use futures::{StreamExt, TryStreamExt, stream};

use super::calls::Calls;
use super::keys::{goes_on, ranges};
use super::oversized;
use super::stored::Stored;
use crate::common::{Tuning, bytes_of};
use crate::operators::operator::Batches;
use crate::operators::spill::Spill;

pub(super) struct Runs {
    calls: Arc<Calls>,
    task: Arc<TaskContext>,
    busy: Time,
    /// The rows of the last partition, which may go on. They are here, or else all in `spilled`, beside their number.
    waiting: Vec<RecordBatch>,
    spilled: Option<(Spill, usize)>,
    last_keys: Option<Vec<ArrayRef>>,
    memory: MemoryReservation,
}

impl Runs {
    pub fn compute(calls: Arc<Calls>, input: Batches, task: Arc<TaskContext>, busy: Time) -> Batches {
        let memory = MemoryConsumer::new("one partition of a window").register(task.memory_pool());
        let runs = Self { calls, task, busy, waiting: Vec::new(), spilled: None, last_keys: None, memory };
        let step = |state: Option<(Self, Batches)>| async move {
            let Some((mut runs, mut input)) = state else { return Result::<_>::Ok(None) };
            Ok(Some(match input.try_next().await? {
                Some(batch) => (runs.add(batch).await?, Some((runs, input))),
                None => (runs.finish(None).await?, None),
            }))
        };
        stream::try_unfold(Some((runs, input)), step).try_flatten().boxed()
    }

    /// Gives the partitions that end before the batch's last one.
    async fn add(&mut self, batch: RecordBatch) -> Result<Batches> {
        let rows = batch.num_rows();
        let keys = self.calls.keys_of(&batch)?;
        let partitions = ranges(&keys, rows)?;
        let (Some(first), Some(last), 1..) = (partitions.first(), partitions.last(), rows) else {
            return Ok(stream::empty().boxed());
        };
        let going_on = if goes_on(self.last_keys.as_deref(), &keys)? { first.end } else { 0 };
        self.last_keys = Some(keys.iter().map(|key| key.slice(rows - 1, 1)).collect());
        self.keep(batch.slice(0, going_on)).await?;
        if going_on == rows {
            return Ok(stream::empty().boxed());
        }
        let whole = self.finish(Some(batch.slice(going_on, last.start - going_on))).await?;
        self.keep(batch.slice(last.start, last.len())).await?;
        Ok(whole)
    }

    async fn keep(&mut self, rows: RecordBatch) -> Result<()> {
        if rows.num_rows() == 0 {
            return Ok(());
        }
        // Computing makes a copy of the rows that wait.
        let mut bytes = 2 * bytes_of(rows.columns());
        if self.waiting.len() > 1 {
            bytes += self.calls.work_bytes(&rows)?;
        }
        self.waiting.push(rows);
        if self.spilled.is_some()
            || self.memory.size() + bytes > oversized::window_memory(&self.task)
            || self.memory.try_grow(bytes).is_err()
        {
            let (spill, count) = self.spilled.get_or_insert_default();
            for batch in mem::take(&mut self.waiting) {
                *count += batch.num_rows();
                spill.write(0, &batch).await?;
            }
            self.memory.free();
        }
        Ok(())
    }

    /// Gives the waiting partition, and then some `further` whole ones.
    async fn finish(&mut self, further: Option<RecordBatch>) -> Result<Batches> {
        let Self { calls, task, memory, .. } = self;
        let large = match self.spilled.take() {
            Some((file, rows)) => {
                oversized::with_values(
                    Stored::new(calls.input.clone(), file, rows),
                    &calls.written,
                    &calls.schema,
                    task,
                    memory,
                )
                .await?
            }
            None => stream::empty().boxed(),
        };
        let _timing = self.busy.timer();
        let whole = mem::take(&mut self.waiting).into_iter().chain(further).collect();
        let small = calls.compute(whole, Tuning::of(task.session_config()).batch_rows())?;
        memory.free();
        Ok(large.chain(stream::iter(small)).boxed())
    }
}
