//! What our operators share in handling Arrow batches.

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::concat;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use futures::future::try_join_all;

use crate::common::{ROW_GROUP_ROWS, with_text_copied_if};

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
    let columns = by_column(&schema, batches).into_iter().map(|pieces| concat_arrays(&pieces));
    with_columns(schema, columns.collect::<Result<_>>()?, rows)
}

/// For rows that all other threads are waiting for.
pub(super) async fn concat_on_all_threads(
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
) -> Result<RecordBatch> {
    let rows = batches.iter().map(RecordBatch::num_rows).sum();
    if rows < ROW_GROUP_ROWS {
        return concat_by_column(schema, batches);
    }
    let start = |pieces: Vec<ArrayRef>| SpawnedTask::spawn(async move { concat_arrays(&pieces) });
    let columns = try_join_all(by_column(&schema, batches).into_iter().map(start)).await;
    let columns = columns.map_err(|cause| DataFusionError::ExecutionJoin(Box::new(cause)))?;
    with_columns(schema, columns.into_iter().collect::<Result<_>>()?, rows)
}

fn by_column(schema: &SchemaRef, batches: Vec<RecordBatch>) -> Vec<Vec<ArrayRef>> {
    let mut pieces = vec![Vec::new(); schema.fields().len()];
    for batch in batches {
        pieces.iter_mut().zip(batch.columns()).for_each(|(pieces, piece)| pieces.push(piece.clone()));
    }
    pieces
}

pub(super) fn concat_arrays(pieces: &[ArrayRef]) -> Result<ArrayRef> {
    Ok(with_few_buffers(concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?))
}

/// Each slice of a text column lists all of the column's buffers, and `concat` joins such lists. Left alone they
/// multiply from one operator to the next, until they outweigh the rows.
pub(super) fn with_few_buffers(array: ArrayRef) -> ArrayRef {
    const FEW: usize = 32;
    with_text_copied_if(&array, &|texts| texts.data_buffers().len() > FEW.max(texts.len() / 1024))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use datafusion::arrow::array::{AsArray, StringViewArray};

    use super::*;

    #[test]
    fn lists_of_text_buffers_do_not_multiply() {
        let texts = (0..20).map(|n| format!("too long to stand in a view: {n}"));
        let whole: ArrayRef = Arc::new(StringViewArray::from_iter_values(texts));
        let mut rebuilt = whole.clone();
        for _ in 0..4 {
            rebuilt = concat_arrays(&(0..20).map(|row| rebuilt.slice(row, 1)).collect::<Vec<_>>()).unwrap();
            assert!(rebuilt.as_string_view().data_buffers().len() <= 32);
        }
        assert_eq!(&rebuilt, &whole);
    }
}
