//! Rows that a program hands over from Rust.

use std::sync::Arc;
use std::{panic, thread};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::datasource::provider_as_source;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use parking_lot::Mutex;
use tokio::sync::mpsc::{Receiver, channel};

use super::Connection;
use super::runtime::wait;
use super::stages::run_append;
use crate::common::{Error, Result, interrupted};

/// `None` is the end. A channel that closes before it has lost its caller, and nothing may be written.
type Message = Option<Result<RecordBatch>>;

#[derive(Debug)]
struct Feed {
    schema: SchemaRef,
    messages: Mutex<Option<Receiver<Message>>>,
}

impl PartitionStream for Feed {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let next = |messages: Option<Receiver<Message>>| async move {
            let mut messages = messages?;
            match messages.recv().await {
                Some(batch) => Some((batch?.map_err(Into::into), Some(messages))),
                None => Some((Err(interrupted().into()), None)),
            }
        };
        let batches = futures::stream::unfold(self.messages.lock().take(), next);
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), futures::StreamExt::fuse(batches)))
    }
}

impl Connection {
    /// Adds rows to a table as one `INSERT ... BY NAME` would, and returns their number. It takes each batch only when it has room.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use tpcdi_engine::arrow::array::{ArrayRef, Int32Array, RecordBatch};
    ///
    /// let connection = tpcdi_engine::Database::temporary()?.connect();
    /// connection.execute("CREATE TABLE reading (sensor VARCHAR DEFAULT 'roof', celsius BIGINT)")?;
    /// let celsius: ArrayRef = Arc::new(Int32Array::from(vec![18, 21]));
    /// assert_eq!(connection.append("reading", [RecordBatch::try_from_iter([("celsius", celsius)])?])?, 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn append(&self, table: &str, batches: impl IntoIterator<Item = RecordBatch>) -> Result<u64> {
        let mut batches = batches.into_iter().peekable();
        let Some(schema) = batches.peek().map(RecordBatch::schema) else { return Ok(0) };
        let (sender, messages) = channel(2);
        let feed = Arc::new(Feed { schema: schema.clone(), messages: Mutex::new(Some(messages)) });
        let source = provider_as_source(Arc::new(StreamingTable::try_new(schema.clone(), vec![feed])?));
        let rows = LogicalPlanBuilder::scan("batches", source, None)?.build()?;
        // The batches may be bound to the caller's thread, so it is the waiting that moves to another.
        thread::scope(|scope| {
            let writing = scope.spawn(|| {
                self.run(|session, transaction| run_append(table.into(), rows, session, transaction))?
                    .finish()
            });
            let checked = |batch: RecordBatch| match batch.schema_ref().fields() == schema.fields() {
                true => Some(Ok(batch)),
                false => Some(Err(Error::data("the batches to append differ in their columns"))),
            };
            let sender = sender;
            // Sending fails once the statement has, which then says why.
            _ = batches.map(checked).chain([None]).all(|message| wait(sender.send(message)).is_ok());
            writing.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
        })
    }
}
