//! What the engine asks of a cluster.

use std::fmt::Debug;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::execution::SendableRecordBatchStream;

/// Machines that run a [`Worker`](crate::cluster::Worker) each.
#[async_trait]
pub trait Cluster: Debug + Send + Sync {
    /// What plans and messages call it.
    fn name(&self) -> &str;

    /// Each statement is planned for the tasks that there are then, and for the memory that there was at first.
    fn capacity(&self) -> Capacity;

    /// Runs each partition of each stage as a task, as often as it takes. Dropping the future cancels the job.
    /// If a task has failed, the error holds its [`failure_text`](crate::cluster::failure_text).
    async fn run(&self, job: Job) -> Result<Finished, String>;
}

/// What a cluster has to offer.
#[derive(Debug, Clone, Copy)]
pub struct Capacity {
    /// How many tasks run at once.
    pub tasks: usize,
    /// The bytes that each can count on.
    pub task_memory: usize,
}

/// A tree of stages.
#[derive(Debug)]
pub struct Job {
    /// The one whose rows the caller wants.
    pub last: Stage,
    /// No batch should get more rows than this on its way.
    pub batch_rows: usize,
}

/// Work that needs nothing of its other partitions.
#[derive(Debug)]
pub struct Stage {
    /// For the worker.
    pub code: Bytes,
    /// Of its rows. The last column is a `UInt32`.
    pub schema: SchemaRef,
    /// How many tasks it has.
    pub partitions: usize,
    /// If set, the last column deals the rows into so many partitions. Otherwise each task's rows are one.
    pub buckets: Option<usize>,
    /// The stages whose rows it reads.
    pub inputs: Vec<Stage>,
}

/// Gives a partition of a stage's rows, as often as it is asked. A bucket has them in the order of the tasks that made them.
pub type Partitions = Arc<dyn Fn(usize) -> SendableRecordBatchStream + Send + Sync>;

/// A job that has succeeded. Its rows are kept until the last clone and stream of `rows` is dropped.
pub struct Finished {
    /// Of its last stage.
    pub rows: Partitions,
    /// Those of its tasks.
    pub notices: Vec<String>,
    /// What its stages read from each other.
    pub shuffled_bytes: u64,
}
