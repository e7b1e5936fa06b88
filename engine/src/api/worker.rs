//! The engine's end of a cluster's executor.

use std::num::NonZeroUsize;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::runtime::SpawnedTask;
use datafusion::execution::SessionState;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use tokio::sync::mpsc;

use super::runtime::Runtime;
use super::session::build_session;
use crate::common::{Planning, Result, Tuning, default_memory_limit};
use crate::formats::Findings;
use crate::spread::{Catalogue, Partitions, start_task};

/// How many batches a task may compute before they are taken.
const LOOKAHEAD: usize = 2;

/// Runs tasks on threads of its own, within one memory limit. It keeps nothing from one task to the next.
#[derive(Debug)]
pub struct Worker {
    session: Arc<SessionState>,
    functions: Arc<Catalogue>,
    runtime: Runtime,
    memory_limit: usize,
}

/// What a task gives.
#[derive(Debug)]
pub enum TaskOutput {
    /// In the schema of its stage.
    Rows(RecordBatch),
    /// For the user.
    Notice(String),
}

impl Worker {
    /// The default limit is that of [`OpenOptions::memory_limit`](crate::OpenOptions::memory_limit).
    pub fn new(threads: NonZeroUsize, memory_limit: Option<usize>) -> Result<Self> {
        let memory_limit = memory_limit.unwrap_or_else(default_memory_limit);
        let threads = threads.get();
        let session = build_session(Tuning {
            planning: Planning::Auto,
            threads,
            memory_limit,
            row_bytes: 0,
            task_memory: None,
        })?;
        let functions = Arc::new(Catalogue::of(&session));
        Ok(Self { session: Arc::new(session), functions, runtime: Runtime::new(threads)?, memory_limit })
    }

    /// In bytes.
    pub fn memory_limit(&self) -> usize {
        self.memory_limit
    }

    /// Starts one partition of a stage. Dropping the stream stops it.
    pub fn run(
        &self,
        code: Bytes,
        partition: usize,
        inputs: Vec<Partitions>,
    ) -> BoxStream<'static, Result<TaskOutput>> {
        let (session, functions) = (self.session.clone(), self.functions.clone());
        let (sender, receiver) = mpsc::channel(LOOKAHEAD);
        let work = async move {
            let findings = Findings::default();
            let mut batches = start_task((&session, functions), &code, partition, inputs, &findings)?;
            while let Some(batch) = batches.try_next().await? {
                if batch.num_rows() > 0 {
                    let _ = sender.send(TaskOutput::Rows(batch)).await;
                }
            }
            for notice in findings.take_notices() {
                let _ = sender.send(TaskOutput::Notice(notice)).await;
            }
            Ok(())
        };
        let task: SpawnedTask<Result<()>> = self.runtime.within(|| SpawnedTask::spawn(work));
        let outputs = stream::try_unfold((receiver, task), |(mut receiver, task)| async move {
            match receiver.recv().await {
                Some(output) => Ok(Some((output, (receiver, task)))),
                None => task.await?.map(|()| None),
            }
        });
        outputs.boxed()
    }
}
