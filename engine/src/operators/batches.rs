//! What our operators share in handling Arrow batches.

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::concat;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::error::Result;

/// Whether a type's values are integers that fit 64 signed bits, and sort as such.
pub(super) fn is_integral(data_type: &DataType) -> bool {
    use DataType as T;
    data_type.is_signed_integer()
        || matches!(data_type, T::UInt32 | T::Date32 | T::Time64(_) | T::Timestamp(..))
}

pub(super) fn with_columns(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(
        schema,
        columns,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )?)
}

/// Frees each column's pieces before it copies the next, so that the rows are never in memory twice.
pub(super) fn concat_by_column(schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<RecordBatch> {
    let rows = batches.iter().map(RecordBatch::num_rows).sum();
    if rows == 0 {
        return Ok(RecordBatch::new_empty(schema));
    }
    let mut pieces = vec![Vec::new(); schema.fields().len()];
    for batch in batches {
        pieces.iter_mut().zip(batch.columns()).for_each(|(pieces, piece)| pieces.push(piece.clone()));
    }
    let whole = |pieces: Vec<ArrayRef>| concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>());
    with_columns(schema, pieces.into_iter().map(whole).collect::<Result<_, _>>()?, rows)
}
