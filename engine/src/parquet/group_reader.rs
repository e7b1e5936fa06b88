//! Puts batches together from the columns that are kept, those that we decode and those that the Parquet crate does.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::concat;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use datafusion::parquet::errors::{ParquetError, Result};

use super::decoded::Decoded;
use super::integers::IntegerPages;
use super::wanted::{Rows, Wanted};

pub(super) struct GroupReader {
    /// In the order of the next three fields.
    pub schema: SchemaRef,
    pub kept: Vec<Arc<Decoded>>,
    pub integers: Vec<IntegerPages>,
    /// Gives the same batches.
    pub others: Option<ParquetRecordBatchReader>,
    pub wanted: Wanted,
    pub batch_rows: usize,
    pub done: usize,
}

impl GroupReader {
    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let rows = self.wanted.batch(self.done, self.batch_rows);
        if rows.len() == 0 {
            return Ok(None);
        }
        self.done += rows.len();
        let kept = self.kept.iter().map(|column| Ok(column.read(&rows)?));
        let integers = self.integers.iter_mut().map(|pages| decode(&rows, pages));
        let mut columns = kept.chain(integers).collect::<Result<Vec<_>>>()?;
        if let Some(others) = &mut self.others {
            let batch =
                others.next().ok_or_else(|| ParquetError::EOF("a row group ends too soon".into()))??;
            columns.extend_from_slice(batch.columns());
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        Ok(Some(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?))
    }
}

fn decode(rows: &Rows, pages: &mut IntegerPages) -> Result<ArrayRef> {
    let mut pieces = Vec::<ArrayRef>::new();
    let mut done = 0;
    loop {
        let piece = match rows {
            Rows::All(rows) if done < rows.len() => {
                let values = pages.starting_at(rows.start + done)?;
                values.slice(0, values.len().min(rows.len() - done))
            }
            Rows::Some(rows) if done < rows.len() => pages.picking(&rows[done..])?,
            _ if pieces.len() == 1 => return Ok(pieces.remove(0)),
            _ => return Ok(concat(&pieces.iter().map(Arc::as_ref).collect::<Vec<_>>())?),
        };
        done += piece.len();
        pieces.push(piece);
    }
}
