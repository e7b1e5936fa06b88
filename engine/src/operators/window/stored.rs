//! The rows of one partition in a file, which can be read in either direction.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use datafusion::arrow::compute::{cast, take_arrays};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use futures::{StreamExt, TryStreamExt, stream};

use crate::operators::batches::with_columns;
use crate::operators::operator::Batches;
use crate::operators::spill::Spill;

/// The values of a call for the stored rows, in their order.
pub(super) trait NextValues: Send + 'static {
    fn take(&mut self, rows: &RecordBatch) -> impl Future<Output = Result<ArrayRef>> + Send;
}

#[derive(Debug, Clone)]
pub(super) struct Stored {
    /// Rows are given in its types, whatever they were written in.
    pub schema: SchemaRef,
    pub rows: usize,
    file: Arc<Spill>,
    is_reversed: bool,
}

impl Stored {
    pub fn new(schema: SchemaRef, file: Spill, rows: usize) -> Self {
        Self { schema, rows, file: Arc::new(file), is_reversed: false }
    }

    pub async fn of(schema: SchemaRef, mut batches: Batches) -> Result<Self> {
        let (mut file, mut rows) = (Spill::default(), 0);
        while let Some(batch) = batches.try_next().await? {
            if batch.num_rows() > 0 {
                rows += batch.num_rows();
                file.write(0, &batch).await?;
            }
        }
        Ok(Self::new(schema, file, rows))
    }

    pub fn reversed(self) -> Self {
        Self { is_reversed: !self.is_reversed, ..self }
    }

    pub fn batches(&self) -> Batches {
        let mut places: Vec<_> = self.file.places(0).collect();
        if self.is_reversed {
            places.reverse();
        }
        let own = self.clone();
        let read = move |place| {
            let own = own.clone();
            async move {
                tokio::task::coop::consume_budget().await;
                own.as_wanted(own.file.read(place)?)
            }
        };
        stream::iter(places).then(read).boxed()
    }

    fn as_wanted(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let (_, mut columns, rows) = batch.into_parts();
        if self.is_reversed {
            columns = take_arrays(&columns, &UInt32Array::from_iter_values((0..rows as u32).rev()), None)?;
        }
        let typed =
            columns.iter().zip(self.schema.fields()).map(|(column, field)| cast(column, field.data_type()));
        let columns = typed.collect::<Result<_, _>>()?;
        with_columns(self.schema.clone(), columns, rows)
    }
}

impl PartitionStream for Stored {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), self.batches()))
    }
}
