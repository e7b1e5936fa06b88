//! Reading a stored Parquet file, and skipping row groups by their statistics.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use datafusion::parquet::arrow::ProjectionMask;
use datafusion::parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReaderBuilder, RowSelection,
};
use datafusion::parquet::errors::Result as ParquetResult;
use datafusion::parquet::file::serialized_reader::SerializedPageReader;

use super::content::Content;
use super::group_reader::{GroupReader, Wanted};
use super::integers::{CREATED_BY, IntegerPages};
use super::statistics::{GroupSlice, group_slices};
use crate::common::{BATCH_ROWS, Batches, Request, Result, without_panic};

pub(crate) struct ParquetFile {
    content: Content,
    footer: ArrowReaderMetadata,
    /// Where the file has each of the table's columns. It lacks those that were added later.
    positions: Vec<Option<usize>>,
}

impl ParquetFile {
    /// `columns` are the names under which the file would have the table's columns.
    pub fn new<'a>(
        content: Content,
        footer: ArrowReaderMetadata,
        columns: impl Iterator<Item = &'a str>,
    ) -> Self {
        let positions = columns.map(|name| footer.schema().index_of(name).ok()).collect();
        Self { content, footer, positions }
    }

    /// The slices of `rows` that may hold a row that the request's filters accept.
    pub fn slices(&self, rows: Range<u64>, request: &Request) -> Vec<GroupSlice> {
        group_slices(&self.footer, &self.positions, rows, request)
    }

    /// Reads those of the requested columns that the file has. `chosen` narrows the slice to some of its rows.
    pub fn read(&self, slice: &GroupSlice, chosen: Option<&[u32]>, request: &Request) -> Result<Batches> {
        let in_group = |row: u64| (row - slice.rows.start + slice.skipped) as usize;
        let wanted = match chosen {
            Some([]) => return Ok(Box::new(std::iter::empty())),
            Some(chosen) => Wanted::Some(chosen.iter().map(|&row| in_group(row.into())).collect()),
            None => Wanted::All(in_group(slice.rows.start)..in_group(slice.rows.end)),
        };
        let columns = request.columns.iter().filter_map(|&column| *self.positions.get(column)?);
        let content = self.content.clone();
        let mut reader = without_panic(|| self.reader(slice.group, columns.collect(), wanted))
            .map_err(|cause| content.damaged(cause))?;
        Ok(Box::new(std::iter::from_fn(move || {
            without_panic(|| reader.next_batch()).map_err(|cause| content.damaged(cause)).transpose()
        })))
    }

    fn reader(
        &self,
        group: usize,
        columns: BTreeSet<usize>,
        remaining: Wanted,
    ) -> ParquetResult<GroupReader> {
        let mut integers = Vec::new();
        let mut ours = Vec::new();
        let mut theirs = Vec::new();
        for column in columns {
            let pages = self.integer_pages(group, column)?;
            if pages.is_some() { &mut ours } else { &mut theirs }.push(column);
            integers.extend(pages);
        }
        let schema = Arc::new(self.footer.schema().project(&[&ours[..], &theirs].concat())?);
        let others = || {
            let reader =
                ParquetRecordBatchReaderBuilder::new_with_metadata(self.content.clone(), self.footer.clone())
                    .with_projection(ProjectionMask::roots(
                        self.footer.parquet_schema(),
                        theirs.iter().copied(),
                    ))
                    .with_row_groups(vec![group])
                    .with_batch_size(BATCH_ROWS);
            match &remaining {
                Wanted::All(rows) => reader.with_offset(rows.start).with_limit(rows.len()).build(),
                Wanted::Some(rows) => {
                    let ranges = rows.iter().map(|&row| row..row + 1);
                    let end = rows.last().map_or(0, |last| last + 1);
                    reader.with_row_selection(RowSelection::from_consecutive_ranges(ranges, end)).build()
                }
            }
        };
        let others = (!theirs.is_empty()).then(others).transpose()?;
        Ok(GroupReader { schema, integers, others, remaining })
    }

    fn integer_pages(&self, group: usize, column: usize) -> ParquetResult<Option<IntegerPages>> {
        let metadata = self.footer.metadata();
        let leaves = self.footer.parquet_schema();
        let leaf = (column..leaves.num_columns()).find(|&leaf| leaves.get_column_root_idx(leaf) == column);
        let Some(leaf) = leaf.filter(|_| metadata.file_metadata().created_by() == Some(CREATED_BY)) else {
            return Ok(None);
        };
        let chunk = metadata.row_group(group).column(leaf);
        let rows = metadata.row_group(group).num_rows() as usize;
        IntegerPages::new(chunk, self.footer.schema().field(column).data_type(), || {
            Ok(Box::new(SerializedPageReader::new(Arc::new(self.content.clone()), chunk, rows, None)?))
        })
    }
}
