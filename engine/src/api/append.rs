//! Rows that a program hands over from Rust.

use std::sync::Arc;
use std::{panic, thread};

use datafusion::arrow::array::{RecordBatch, RecordBatchReader};
use datafusion::arrow::datatypes::{Field, FieldRef, Fields, Schema, SchemaRef};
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
use super::stages::run_feed;
use crate::common::{BATCH_ROWS, ColumnType, Error, Result, interrupted};
use crate::formats::{imported, with_our_type};
use crate::syntax::Intent;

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
        let checked = |batch: RecordBatch| match batch.schema_ref().fields() == schema.fields() {
            true => Ok(batch),
            false => Err(Error::data("the batches to append differ in their columns")),
        };
        self.feed(table, Intent::Append, schema.clone(), batches.map(checked))
    }

    /// Makes a temporary table of a program's rows, in the place of any that has the name, and returns their number.
    ///
    /// A column that has one of our types is not copied, while there is room in memory. Any other is converted without loss, or refused.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use tpcdi_engine::arrow::array::{ArrayRef, RecordBatch, RecordBatchIterator, StringArray};
    ///
    /// let connection = tpcdi_engine::Database::temporary()?.connect();
    /// let batch = RecordBatch::try_from_iter([("city", Arc::new(StringArray::from(vec!["Oslo"])) as ArrayRef)])?;
    /// connection.register("incoming", RecordBatchIterator::new([Ok(batch.clone())], batch.schema()))?;
    /// assert_eq!(connection.execute("CREATE TABLE city AS FROM incoming")?, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn register(&self, table: &str, rows: impl RecordBatchReader) -> Result<u64> {
        let fields =
            rows.schema().fields().iter().map(|field| column_for(field)).collect::<Result<Fields>>()?;
        let schema = Arc::new(Schema::new(fields));
        let convert = |batch: Result<RecordBatch>| {
            let batch = batch?;
            let column = |(values, field): (_, &FieldRef)| {
                imported(values, field.data_type())
                    .map_err(|error| error.context(format!("column {}", field.name())))
            };
            let columns = batch.columns().iter().zip(schema.fields()).map(column);
            Ok(RecordBatch::try_new(schema.clone(), columns.collect::<Result<_>>()?)?)
        };
        let pieces = rows.flat_map(|batch| match batch {
            Ok(batch) => {
                let rows = batch.num_rows();
                (0..rows)
                    .step_by(BATCH_ROWS)
                    .map(|start| Ok(batch.slice(start, BATCH_ROWS.min(rows - start))))
                    .collect()
            }
            Err(cause) => vec![Err(Error::data(cause).context(format!("cannot read the rows of {table}")))],
        });
        self.feed(table, Intent::Change, schema.clone(), pieces.map(convert))
    }

    fn feed(
        &self,
        table: &str,
        intent: Intent,
        schema: SchemaRef,
        batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<u64> {
        let (sender, messages) = channel(2);
        let feed = Arc::new(Feed { schema: schema.clone(), messages: Mutex::new(Some(messages)) });
        let source = provider_as_source(Arc::new(StreamingTable::try_new(schema, vec![feed])?));
        let rows = LogicalPlanBuilder::scan("batches", source, None)?.build()?;
        // The batches may be bound to the caller's thread, so it is the waiting that moves to another.
        thread::scope(|scope| {
            let writing = scope.spawn(|| {
                self.run(|session, transaction| run_feed(table.into(), intent, rows, session, transaction))?
                    .finish()
            });
            let unless_stopped =
                |batch| if self.interrupter.is_asked_to_stop() { Err(interrupted()) } else { batch };
            let sender = sender;
            // Sending fails once the statement has, which then says why.
            let mut messages = batches.map(unless_stopped).map(Some).chain([None]);
            _ = messages.all(|message| {
                let is_last = !matches!(message, Some(Ok(_)));
                wait(sender.send(message)).is_ok() && !is_last
            });
            writing.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
        })
    }
}

/// Some extension types mean nothing without their metadata, as pandas's periods, which are numbers.
fn column_for(given: &Field) -> Result<Field> {
    let field = with_our_type(given);
    let kind = match given.extension_type_name() {
        None | Some("arrow.uuid" | "arrow.bool8" | "arrow.json") => {
            ColumnType::from_open_arrow(field.data_type())
        }
        Some(extension) => Err(Error::unsupported(format!("the type {extension}"))),
    };
    let kind = kind.map_err(|error| error.context(format!("column {}", field.name())))?;
    Ok(field.with_data_type(kind.to_open_arrow()))
}
