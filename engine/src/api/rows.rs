//! The result of a statement.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use futures::TryStreamExt;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::database::Database;
use super::runtime::{InterruptWatch, wait};
use crate::common::Result;
use crate::execute::Query;
use crate::storage::Transaction;

/// How many batches each partition may compute before they are asked for.
const LOOKAHEAD: usize = 4;

/// A statement's rows, as Arrow batches that are computed while they are read.
///
/// A query can still fail while it is being read. Dropping this stops it.
#[must_use = "a query runs only as far as its rows are read"]
pub struct Rows {
    schema: SchemaRef,
    changed: Option<u64>,
    notices: Vec<String>,
    partitions: VecDeque<Partition>,
    /// Keeps alive the threads, and the uncommitted files that the query may read.
    _resources: Option<(Database, Option<Arc<Transaction>>)>,
}

struct Partition {
    batches: mpsc::Receiver<RecordBatch>,
    task: JoinHandle<Result<()>>,
    watch: InterruptWatch,
}

impl Rows {
    /// The columns, under their declared names. There are none unless the statement is a query, `APPLY` or `VACUUM`.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// How many rows the statement wrote or deleted, if it is one that does.
    pub fn changed(&self) -> Option<u64> {
        self.changed
    }

    /// What the user should know, though the statement succeeded: that an empty snapshot deleted nothing, say.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    pub(super) fn reporting(self, changed: u64) -> Self {
        Self { changed: Some(changed), ..self }
    }

    pub(super) fn with_notices(self, notices: Vec<String>) -> Self {
        Self { notices, ..self }
    }

    pub(super) fn none(changed: Option<u64>) -> Self {
        Self {
            schema: Arc::new(Schema::empty()),
            changed,
            notices: Vec::new(),
            partitions: VecDeque::new(),
            _resources: None,
        }
    }

    pub(super) fn start(
        query: Query,
        database: Database,
        transaction: Option<Arc<Transaction>>,
        watch: InterruptWatch,
    ) -> Self {
        let keeps_order = query.keeps_order();
        let Query { mut plan, task, schema, .. } = query;
        if !keeps_order {
            plan = Arc::new(CoalescePartitionsExec::new(plan));
        }
        let start = |partition| {
            let (sender, batches) = mpsc::channel(LOOKAHEAD);
            let plan = plan.clone();
            let task = task.clone();
            let work = async move {
                let mut stream = plan.execute(partition, task)?;
                while let Some(batch) = stream.try_next().await? {
                    if batch.num_rows() > 0 && sender.send(batch).await.is_err() {
                        break;
                    }
                }
                Ok(())
            };
            Partition {
                batches,
                watch: watch.clone(),
                task: database.runtime().spawn(watch.clone().guard(work)),
            }
        };
        let partitions = (0..plan.output_partitioning().partition_count()).map(start).collect();
        Self {
            schema,
            changed: None,
            notices: Vec::new(),
            partitions,
            _resources: Some((database, transaction)),
        }
    }

    /// Runs the statement to its end.
    pub(super) fn finish(mut self) -> Result<u64> {
        self.try_for_each(|batch| batch.map(drop))?;
        Ok(self.changed.unwrap_or(0))
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while let Some(partition) = self.partitions.front_mut() {
            // The task itself notices an interrupt only between batches, and a sort can take long over one.
            if let Some(batch) = partition.watch.wait(async { Ok(partition.batches.recv().await) })? {
                let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
                return Ok(Some(RecordBatch::try_new_with_options(
                    self.schema(),
                    batch.columns().to_vec(),
                    &options,
                )?));
            }
            wait(&mut partition.task)??;
            self.partitions.pop_front();
        }
        Ok(None)
    }
}

impl Iterator for Rows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().inspect_err(|_| self.partitions.clear()).transpose()
    }
}

impl Drop for Partition {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl fmt::Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rows")
            .field("schema", &self.schema)
            .field("changed", &self.changed)
            .finish_non_exhaustive()
    }
}
