//! The rows of one partition in a file, which can be read in either direction.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, NullArray, RecordBatch, UInt32Array, make_array};
use datafusion::arrow::compute::{cast, take_arrays};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use datafusion::common::scalar::copy_array_data;
use datafusion::error::Result;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::window::WindowExpr;
use futures::{StreamExt, TryStreamExt, stream};

use super::quirks::has_filter;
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

    pub fn batch_count(&self) -> usize {
        self.file.batch_count(0)
    }

    /// None is empty.
    pub async fn batch(&self, at: usize) -> Result<RecordBatch> {
        tokio::task::coop::consume_budget().await;
        let at = if self.is_reversed { self.batch_count() - 1 - at } else { at };
        self.as_wanted(self.file.batch(0, at)?)
    }

    pub fn batches(&self) -> Batches {
        let own = self.clone();
        let read = move |at| {
            let own = own.clone();
            async move { own.batch(at).await }
        };
        stream::iter(0..self.batch_count()).then(read).boxed()
    }

    /// The columns that the call does not read get a type that takes no memory.
    pub fn schema_for(&self, call: &dyn WindowExpr) -> SchemaRef {
        let mut is_needed = vec![has_filter(call); self.schema.fields().len()];
        let read = call.all_expressions();
        let columns = read.args.iter().chain(&read.order_by_exprs).flat_map(collect_columns);
        columns.for_each(|column| is_needed[column.index()] = true);
        let field = |(field, &is_needed): (&FieldRef, &bool)| match is_needed {
            true => field.clone(),
            false => Arc::new(Field::new(field.name(), DataType::Null, true)),
        };
        Arc::new(Schema::new(self.schema.fields().iter().zip(&is_needed).map(field).collect::<Fields>()))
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

/// The schema is one of [`Stored::schema_for`].
pub(super) fn narrowed(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    // A column that was read from the file shares its buffer with all others, so it is copied.
    let column = |(values, field): (&ArrayRef, &FieldRef)| match field.data_type() {
        DataType::Null => Arc::new(NullArray::new(values.len())),
        _ => make_array(copy_array_data(&values.to_data())),
    };
    let columns = batch.columns().iter().zip(schema.fields()).map(column).collect();
    with_columns(schema.clone(), columns, batch.num_rows())
}

pub(super) fn beside(batch: RecordBatch, values: ArrayRef, schema: &SchemaRef) -> Result<RecordBatch> {
    let (_, mut columns, rows) = batch.into_parts();
    columns.push(values);
    with_columns(schema.clone(), columns, rows)
}
