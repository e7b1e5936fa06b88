//! Rows between processes.
//!
//! A plan's columns may share names, and may hold NULLs that their fields deny. On the way they go by position, all may be NULL,
//! and one more has each row's bucket, which also lets rows without any column be counted.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions, UInt32Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use datafusion::common::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::{Stream, StreamExt};

use super::cluster::Partitions;
use crate::common::without_unused_text;
use crate::operators::Plan;

pub(super) fn wire_schema(own: &Schema) -> SchemaRef {
    let types = own.fields().iter().map(|field| field.data_type().clone()).chain([DataType::UInt32]);
    Arc::new(Schema::new(
        types.zip(0..).map(|(kind, at)| Field::new(format!("c{at}"), kind, true)).collect::<Fields>(),
    ))
}

/// Without `buckets`, the last column is 0.
pub(super) fn to_wire(
    batch: &RecordBatch,
    wire: &SchemaRef,
    buckets: Option<Vec<u32>>,
) -> Result<RecordBatch> {
    // A shuffle drops unused text itself.
    let mut columns: Vec<_> = match buckets {
        Some(_) => batch.columns().to_vec(),
        None => batch.columns().iter().map(without_unused_text).collect(),
    };
    // The row that stands for no table has untyped NULLs, whatever its plan says.
    for (column, field) in columns
        .iter_mut()
        .zip(wire.fields())
        .filter(|(column, field)| column.data_type() != field.data_type())
    {
        *column = cast(column, field.data_type())?;
    }
    columns.push(Arc::new(UInt32Array::from(buckets.unwrap_or_else(|| vec![0; batch.num_rows()]))));
    Ok(RecordBatch::try_new(wire.clone(), columns)?)
}

pub(super) fn from_wire(
    batches: impl Stream<Item = Result<RecordBatch>> + Send + 'static,
    own: SchemaRef,
) -> SendableRecordBatchStream {
    let schema = own.clone();
    let restore = move |batch: RecordBatch| {
        let columns = &batch.columns()[..own.fields().len()];
        let has_denied_nulls =
            |(field, at): &(&FieldRef, usize)| !field.is_nullable() && columns[*at].null_count() > 0;
        let mut schema = own.clone();
        if own.fields().iter().zip(0..).any(|column| has_denied_nulls(&column)) {
            schema = Arc::new(Schema::new(
                own.fields().iter().map(|it| Field::clone(it).with_nullable(true)).collect::<Fields>(),
            ));
        }
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(schema, columns.to_vec(), &options)?)
    };
    Box::pin(RecordBatchStreamAdapter::new(schema, batches.map(move |batch| restore(batch?))))
}

/// Rows from the wire, as the input of an operator.
pub(super) fn arriving(rows: &Partitions, schema: SchemaRef, partitions: usize) -> Result<Plan> {
    let partition = |number| Arc::new(Arrival { rows: rows.clone(), schema: schema.clone(), number }) as _;
    Ok(Arc::new(StreamingTableExec::try_new(
        schema.clone(),
        (0..partitions).map(partition).collect(),
        None,
        [],
        false,
        None,
    )?))
}

struct Arrival {
    rows: Partitions,
    schema: SchemaRef,
    number: usize,
}

impl fmt::Debug for Arrival {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Arrival").field(&self.number).finish()
    }
}

impl PartitionStream for Arrival {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _task: Arc<TaskContext>) -> SendableRecordBatchStream {
        from_wire((self.rows)(self.number), self.schema.clone())
    }
}
