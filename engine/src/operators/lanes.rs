//! Running many partitions on a few threads.
//!
//! No operator waits for another of its own partitions, so they can be run in any order, and as few at once as we like.

use std::fmt;
use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::Partitioning;
use datafusion::physical_plan::stream::{RecordBatchReceiverStream, RecordBatchStreamAdapter};
use futures::{StreamExt, TryStreamExt, stream};

use super::relay::Relay;
use super::{Plan, partitions};

/// How many batches a partition may compute before its turn.
const LOOKAHEAD: usize = 4;

/// Each lane runs its share of the input's partitions, one after another.
#[derive(Debug)]
pub(crate) struct TakeTurns {
    pub lanes: usize,
}

impl fmt::Display for TakeTurns {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "TakeTurns: {} at a time", self.lanes)
    }
}

impl Relay for TakeTurns {
    fn partitioning(&self, _input: &Plan) -> Partitioning {
        Partitioning::UnknownPartitioning(self.lanes)
    }

    fn execute(
        self: Arc<Self>,
        input: &Plan,
        lane: usize,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let schema = input.schema();
        let input = input.clone();
        let turns = stream::iter((lane..partitions(&input)).step_by(self.lanes));
        let batches = turns.map(move |partition| input.execute(partition, task.clone())).try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, batches)))
    }
}

/// Gives the input's partitions one after another, which keeps a table's order. The next few get a head start.
#[derive(Debug)]
pub(crate) struct InOrder {
    pub lanes: usize,
}

impl fmt::Display for InOrder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "InOrder: {} at a time", self.lanes)
    }
}

impl Relay for InOrder {
    fn partitioning(&self, _input: &Plan) -> Partitioning {
        Partitioning::UnknownPartitioning(1)
    }

    fn execute(
        self: Arc<Self>,
        input: &Plan,
        _partition: usize,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let schema = input.schema();
        let input = input.clone();
        let started = stream::iter(0..partitions(&input))
            .map(move |partition| std::future::ready(start(input.clone(), partition, task.clone())));
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, started.buffered(self.lanes).flatten())))
    }
}

/// Runs a partition in the background until its stream is dropped.
fn start(plan: Plan, partition: usize, task: Arc<TaskContext>) -> SendableRecordBatchStream {
    let mut background = RecordBatchReceiverStream::builder(plan.schema(), LOOKAHEAD);
    let sender = background.tx();
    background.spawn(async move {
        let mut batches = plan.execute(partition, task)?;
        // An error waits behind the rows before it, which may be all that a LIMIT wants.
        while let Some(batch) = batches.next().await {
            let has_failed = batch.is_err();
            if sender.send(batch).await.is_err() || has_failed {
                break;
            }
        }
        Ok(())
    });
    background.build()
}
