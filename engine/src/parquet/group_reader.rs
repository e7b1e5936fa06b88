//! Puts batches together from the columns that we decode and those that the Parquet crate does.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::concat;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use datafusion::parquet::errors::{ParquetError, Result};

use super::integers::IntegerPages;
use crate::common::BATCH_ROWS;

/// Positions in a row group.
pub(super) enum Wanted {
    All(Range<usize>),
    Some(Vec<usize>),
}

pub(super) struct GroupReader {
    /// The integer columns come first.
    pub schema: SchemaRef,
    pub integers: Vec<IntegerPages>,
    /// Gives the same rows, in batches of [`BATCH_ROWS`].
    pub others: Option<ParquetRecordBatchReader>,
    pub remaining: Wanted,
}

impl GroupReader {
    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let (rows, wanted) = self.remaining.take_batch();
        if rows == 0 {
            return Ok(None);
        }
        let mut columns =
            self.integers.iter_mut().map(|pages| wanted.read(pages)).collect::<Result<Vec<_>>>()?;
        if let Some(others) = &mut self.others {
            let batch =
                others.next().ok_or_else(|| ParquetError::EOF("a row group ends too soon".into()))??;
            columns.extend_from_slice(batch.columns());
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(Some(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?))
    }
}

impl Wanted {
    fn take_batch(&mut self) -> (usize, Self) {
        match self {
            Self::All(rows) => {
                let count = rows.len().min(BATCH_ROWS);
                rows.start += count;
                (count, Self::All(rows.start - count..rows.start))
            }
            Self::Some(rows) => {
                let count = rows.len().min(BATCH_ROWS);
                (count, Self::Some(rows.drain(..count).collect()))
            }
        }
    }

    fn read(&self, pages: &mut IntegerPages) -> Result<ArrayRef> {
        let mut pieces = Vec::<ArrayRef>::new();
        let mut done = 0;
        loop {
            let piece = match self {
                Self::All(rows) if done < rows.len() => {
                    let values = pages.starting_at(rows.start + done)?;
                    values.slice(0, values.len().min(rows.len() - done))
                }
                Self::Some(rows) if done < rows.len() => pages.picking(&rows[done..])?,
                _ if pieces.len() == 1 => return Ok(pieces.remove(0)),
                _ => return Ok(concat(&pieces.iter().map(Arc::as_ref).collect::<Vec<_>>())?),
            };
            done += piece.len();
            pieces.push(piece);
        }
    }
}
