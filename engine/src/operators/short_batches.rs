//! Stands before an operator whose rows are far wider than its input's, or far narrower, so that each has its own batch size.

use std::fmt;
use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, stream};

use super::Plan;
use super::relay::Relay;
use crate::common::{Tuning, batch_rows_of, slices};

#[derive(Debug)]
pub(crate) struct ShortBatches {
    /// What the operator will add to a row. It is 0 if wide rows end there.
    pub row_bytes: usize,
    /// The widest rows of the input.
    pub input_row_bytes: usize,
}

impl fmt::Display for ShortBatches {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "ShortBatches: {} rows", batch_rows_of(self.row_bytes.max(self.input_row_bytes)))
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
        let task = Arc::new(for_rows_of(self.input_row_bytes, &task));
        let cut =
            input.execute(partition, task)?.map_ok(move |batch| stream::iter(slices(batch, rows)).map(Ok));
        Ok(Box::pin(RecordBatchStreamAdapter::new(input.schema(), cut.try_flatten())))
    }
}

fn for_rows_of(row_bytes: usize, task: &TaskContext) -> TaskContext {
    TaskContext::new(
        task.task_id(),
        task.session_id(),
        Tuning { row_bytes, ..Tuning::of(task.session_config()) }.set_in(task.session_config()),
        task.scalar_functions().clone(),
        task.higher_order_functions().clone(),
        task.aggregate_functions().clone(),
        task.window_functions().clone(),
        task.runtime_env(),
    )
}
