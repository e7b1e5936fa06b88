//! Reading a stored Parquet file, and skipping row groups by their statistics.

use std::collections::BTreeSet;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::parquet::arrow::ProjectionMask;
use datafusion::parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
};
use datafusion::parquet::basic::Encoding;
use datafusion::parquet::errors::Result as ParquetResult;
use datafusion::parquet::file::serialized_reader::SerializedPageReader;
use datafusion::parquet::file::statistics::Statistics;

use super::cache::{ColumnCache, Key, Lookup};
use super::content::Content;
use super::copy::copy_columns;
use super::decoded::Decoded;
use super::footer::{chunk_ranges, leaves_of};
use super::group_reader::GroupReader;
use super::integers::{CREATED_BY, IntegerPages};
use super::statistics::{GroupSlice, group_slices, row_bytes};
use super::wanted::Wanted;
use crate::catalog::{DataFile, Loan, StoredFile};
use crate::common::{Batches, Request, Result, batch_rows_of, is_integral, without_panic};
use crate::io::Checksums;

pub(crate) struct ParquetFile {
    data: Arc<DataFile>,
    content: Content,
    /// With the columns that it borrows.
    footer: ArrowReaderMetadata,
    /// Where the file has each of the table's columns. It lacks those that were added later.
    positions: Vec<Option<usize>>,
    /// With the number of the scan.
    cache: Option<(Arc<ColumnCache>, u64)>,
}

impl ParquetFile {
    /// `columns` are the names under which the file would have the table's columns.
    pub fn new<'a>(
        data: Arc<DataFile>,
        content: Content,
        footer: ArrowReaderMetadata,
        columns: impl Iterator<Item = &'a str>,
    ) -> Self {
        let positions = columns.map(|name| footer.schema().index_of(name).ok()).collect();
        Self { data, content, footer, positions, cache: None }
    }

    pub fn with_cache(self, cache: Arc<ColumnCache>, scan: u64) -> Self {
        Self { cache: Some((cache, scan)), ..self }
    }

    /// The slices of `rows` that may hold a row that the request's filters accept.
    pub fn slices(&self, rows: Range<u64>, request: &Request) -> Vec<GroupSlice> {
        group_slices(&self.footer, &self.positions, rows, request)
    }

    /// What the table's `columns` take in an average row.
    pub fn row_bytes(&self, columns: &[usize]) -> usize {
        let own = columns.iter().filter_map(|&column| *self.positions.get(column)?);
        row_bytes(&self.footer, 0..self.footer.metadata().num_row_groups(), own)
    }

    /// Reads those of the table's `columns` that the file has.
    pub fn read(&self, group: usize, wanted: Wanted, columns: &[usize]) -> Result<Batches> {
        if wanted.len() == 0 {
            return Ok(Box::new(std::iter::empty()));
        }
        let columns = columns.iter().filter_map(|&column| *self.positions.get(column)?);
        let content = self.content.clone();
        let mut reader = without_panic(|| self.reader(group, columns.collect(), wanted))
            .map_err(|cause| content.damaged(cause))?;
        Ok(Box::new(std::iter::from_fn(move || {
            without_panic(|| reader.next_batch()).map_err(|cause| content.damaged(cause)).transpose()
        })))
    }

    /// One of the table's columns, if the cache has it or takes it now. So many of its `rows` are needed.
    pub fn kept(&self, group: usize, column: usize, rows: usize) -> Result<Option<Arc<Decoded>>> {
        let Some(&Some(column)) = self.positions.get(column) else { return Ok(None) };
        without_panic(|| self.cached(group, column, rows)).map_err(|cause| self.content.damaged(cause))
    }

    /// Whether another file's footer would tell rightly how these columns were written.
    pub fn can_lend(&self) -> bool {
        self.own_leaf(0).is_some()
    }

    /// The loans, for the rows of these `groups`, of those files that hold nothing but some of the table's `columns`.
    pub fn loans_within(&self, groups: &[usize], columns: &[usize]) -> Vec<Loan> {
        let wanted: BTreeSet<_> = columns.iter().filter_map(|&column| self.positions[column]).collect();
        let all: Vec<_> = (0..self.footer.schema().fields().len()).collect();
        let by_file = all.chunk_by(|_, &next| self.origin(0, next).2 > 0);
        let loan = |own: &[usize]| Loan {
            file: self.origin(0, own[0]).0.clone(),
            columns: own.len(),
            groups: groups.iter().map(|&group| self.origin(group, own[0]).1).collect(),
            bytes: own.iter().map(|&column| self.bytes_in(groups, column)).sum(),
        };
        by_file.filter(|own| own.iter().all(|column| wanted.contains(column))).map(loan).collect()
    }

    /// Those of the table's `columns` that are here, and that none of the `loans` has.
    pub fn columns_outside(&self, loans: &[Loan], columns: &[usize]) -> Vec<usize> {
        let is_lent = |own| loans.iter().any(|loan| loan.file.name == self.origin(0, own).0.name);
        columns.iter().copied().filter(|&it| self.positions[it].is_some_and(|own| !is_lent(own))).collect()
    }

    /// Writes a file of these `groups` of some of the table's `columns`.
    pub fn copy<W: Write + Send>(
        &self,
        (groups, columns): (&[usize], &[usize]),
        output: (W, &Path),
        checksums: impl FnOnce(&mut W) -> Checksums,
    ) -> Result<W> {
        let own: Vec<_> = columns.iter().filter_map(|&column| self.positions[column]).collect();
        copy_columns((&self.content, &self.footer), (groups, &own), output, checksums)
    }

    /// Lets the cache serve such a copy from what it has of the original.
    pub fn share_kept(&self, (groups, columns): (&[usize], &[usize]), copy: &str) {
        let Some((cache, _)) = &self.cache else { return };
        for (new_column, own) in columns.iter().filter_map(|&column| self.positions[column]).enumerate() {
            for (new_group, &group) in groups.iter().enumerate() {
                cache.share(&self.cache_key(group, own), (copy.into(), new_group, new_column));
            }
        }
    }

    /// The least and the greatest value of one of the table's columns, if it holds integers of that type and no NULL.
    pub fn bounds_without_nulls(&self, group: usize, column: usize, kind: &DataType) -> Option<[i64; 2]> {
        let column = (*self.positions.get(column)?)?;
        let chunk = self.footer.metadata().row_group(group).column(self.own_leaf(column)?);
        let is_alike = self.footer.schema().field(column).data_type() == kind && is_integral(kind);
        self.integer_bounds(group, column)
            .filter(|_| is_alike && chunk.statistics().and_then(Statistics::null_count_opt) == Some(0))
    }

    fn bytes_in(&self, groups: &[usize], column: usize) -> u64 {
        let leaves = leaves_of(&self.footer, column);
        let chunks = |&group: &usize| &self.footer.metadata().row_group(group).columns()[leaves.clone()];
        groups.iter().flat_map(chunks).map(|chunk| chunk.compressed_size() as u64).sum()
    }

    /// The file that holds a column of a row group, and the row group and the column there.
    fn origin(&self, group: usize, column: usize) -> (&StoredFile, usize, usize) {
        let mut first = self.footer.schema().fields().len();
        for loan in self.data.loans.iter().rev() {
            first -= loan.columns;
            if column >= first {
                return (&loan.file, loan.groups[group], column - first);
            }
        }
        (&self.data.file, group, column)
    }

    fn cache_key(&self, group: usize, column: usize) -> Key {
        let (file, group, column) = self.origin(group, column);
        (file.name.as_str().into(), group, column)
    }

    fn cached(&self, group: usize, column: usize, needed: usize) -> ParquetResult<Option<Arc<Decoded>>> {
        let rows = self.footer.metadata().row_group(group).num_rows() as usize;
        let Some((cache, scan)) = self.cache.as_ref().filter(|it| rows >= it.0.least_rows.max(1)) else {
            return Ok(None);
        };
        if self.decoded_bytes(group, column) > cache.most_column_bytes() {
            return Ok(None);
        }
        let key = self.cache_key(group, column);
        let bounds = self.integer_bounds(group, column);
        match cache.look_up(&key, *scan, bounds.is_some() && 2 * needed >= rows) {
            Lookup::Kept(column) => return Ok(Some(column)),
            Lookup::Passing => return Ok(None),
            Lookup::WorthKeeping => {}
        }
        self.content.expect(chunk_ranges(&self.footer, group, |it| it == column));
        let mut pieces = Vec::new();
        if let Some(mut pages) = self.integer_pages(group, column)? {
            let mut done = 0;
            while done < rows {
                let page = pages.starting_at(done)?;
                done += page.len();
                pieces.push(page);
            }
        } else {
            for batch in self.stock_reader(group, &[column], &Wanted::All(0..rows), rows)? {
                pieces.push(batch?.column(0).clone());
            }
        }
        let decoded = Arc::new(Decoded::new(&pieces, bounds)?);
        cache.keep(key, decoded.clone(), *scan);
        Ok(Some(decoded))
    }

    fn reader(&self, group: usize, columns: BTreeSet<usize>, wanted: Wanted) -> ParquetResult<GroupReader> {
        let (mut kept, mut integers) = (Vec::new(), Vec::new());
        let mut order: [Vec<usize>; 3] = Default::default();
        let is_kept =
            |column: usize| self.cache.as_ref().is_some_and(|it| it.0.has(&self.cache_key(group, column)));
        self.content.expect(chunk_ranges(&self.footer, group, |column| {
            columns.contains(&column) && !is_kept(column)
        }));
        for &column in &columns {
            if let Some(decoded) = self.cached(group, column, wanted.len())? {
                kept.push(decoded);
                order[0].push(column);
            } else if let Some(pages) = self.integer_pages(group, column)? {
                integers.push(pages);
                order[1].push(column);
            } else {
                order[2].push(column);
            }
        }
        let schema = Arc::new(self.footer.schema().project(&order.concat())?);
        let batch_rows = batch_rows_of(row_bytes(&self.footer, group..group + 1, order[2].iter().copied()));
        let others = (!order[2].is_empty()).then(|| self.stock_reader(group, &order[2], &wanted, batch_rows));
        Ok(GroupReader { schema, kept, integers, others: others.transpose()?, wanted, batch_rows, done: 0 })
    }

    fn stock_reader(
        &self,
        group: usize,
        columns: &[usize],
        wanted: &Wanted,
        batch_rows: usize,
    ) -> ParquetResult<ParquetRecordBatchReader> {
        let reader =
            ParquetRecordBatchReaderBuilder::new_with_metadata(self.content.clone(), self.footer.clone())
                .with_projection(ProjectionMask::roots(self.footer.parquet_schema(), columns.iter().copied()))
                .with_row_groups(vec![group])
                .with_batch_size(batch_rows);
        match wanted {
            Wanted::All(rows) => reader.with_offset(rows.start).with_limit(rows.len()).build(),
            Wanted::Some(rows) => {
                let ranges = rows.iter().map(|&row| row as usize..row as usize + 1);
                let end = rows.last().map_or(0, |&last| last as usize + 1);
                reader.with_row_selection(RowSelection::from_consecutive_ranges(ranges, end)).build()
            }
        }
    }

    /// At most, roughly.
    fn decoded_bytes(&self, group: usize, column: usize) -> usize {
        let chunks = &self.footer.metadata().row_group(group).columns()[leaves_of(&self.footer, column)];
        chunks.iter().map(|chunk| (chunk.uncompressed_size() + 16 * chunk.num_values()) as usize).sum()
    }

    /// The column's first leaf, in a file whose integers we have encoded ourselves.
    fn own_leaf(&self, column: usize) -> Option<usize> {
        let leaf = leaves_of(&self.footer, column).next();
        leaf.filter(|_| self.footer.metadata().file_metadata().created_by() == Some(CREATED_BY))
    }

    fn integer_bounds(&self, group: usize, column: usize) -> Option<[i64; 2]> {
        let chunk = self.footer.metadata().row_group(group).column(self.own_leaf(column)?);
        let is_plain = self.footer.schema().field(column).data_type().is_primitive();
        let is_ours = is_plain && chunk.encodings().any(|encoding| encoding == Encoding::DELTA_BINARY_PACKED);
        match chunk.statistics().filter(|_| is_ours)? {
            Statistics::Int32(known) => Some([(*known.min_opt()?).into(), (*known.max_opt()?).into()]),
            Statistics::Int64(known) => Some([*known.min_opt()?, *known.max_opt()?]),
            _ => None,
        }
    }

    fn integer_pages(&self, group: usize, column: usize) -> ParquetResult<Option<IntegerPages>> {
        let metadata = self.footer.metadata();
        let Some(leaf) = self.own_leaf(column) else { return Ok(None) };
        let chunk = metadata.row_group(group).column(leaf);
        let rows = metadata.row_group(group).num_rows() as usize;
        IntegerPages::new(chunk, self.footer.schema().field(column).data_type(), || {
            Ok(Box::new(SerializedPageReader::new(Arc::new(self.content.clone()), chunk, rows, None)?))
        })
    }
}
