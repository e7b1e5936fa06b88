//! Cuts batches short before an operator that makes long values of their rows.

use std::fmt;
use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, stream};

use super::Plan;
use super::relay::Relay;
use crate::common::{batch_rows_of, slices};

#[derive(Debug)]
pub(crate) struct ShortBatches {
    /// What a row will take.
    pub row_bytes: usize,
}

impl fmt::Display for ShortBatches {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "ShortBatches: {} rows", batch_rows_of(self.row_bytes))
    }
}

impl Relay for ShortBatches {
    fn execute(
        self: Arc<Self>,
        input: &Plan,
        partition: usize,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let rows = batch_rows_of(self.row_bytes);
        let cut =
            input.execute(partition, task)?.map_ok(move |batch| stream::iter(slices(batch, rows)).map(Ok));
        Ok(Box::pin(RecordBatchStreamAdapter::new(input.schema(), cut.try_flatten())))
    }
}
