//! What an operator must do to stand in for one of DataFusion's.

use std::fmt;
use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::metrics::Time;
use futures::stream::BoxStream;

pub(super) type Batches = BoxStream<'static, Result<datafusion::arrow::array::RecordBatch>>;

pub(super) trait Operator: fmt::Debug + Send + Sync {
    fn name(&self) -> &'static str;

    /// `busy` takes the time that the operator itself computes.
    fn execute(self: Arc<Self>, partition: usize, task: Arc<TaskContext>, busy: Time) -> Result<Batches>;
}
