//! Reading a stored Parquet file through the file seam, skipping row groups by their statistics.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::arrow::array::{ArrayRef, BooleanArray, UInt64Array};
use datafusion::arrow::datatypes::{Field, FieldRef, Schema};
use datafusion::common::pruning::PruningStatistics;
use datafusion::common::{Column as PlanColumn, ScalarValue};
use datafusion::parquet::arrow::ProjectionMask;
use datafusion::parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use datafusion::parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection,
};
use datafusion::parquet::errors::Result as ParquetResult;
use datafusion::parquet::file::metadata::RowGroupMetaData;
use datafusion::parquet::file::reader::{ChunkReader, Length};
use datafusion::parquet::file::serialized_reader::SerializedPageReader;
use datafusion::physical_expr::conjunction_opt;
use datafusion::physical_optimizer::pruning::PruningPredicateBuilder;

use super::catalog::{StoredFile, Table};
use super::fs::ReadableFile;
use super::integers::{CREATED_BY, IntegerPages};
use super::store::Store;
use super::stretch_reader::{StretchReader, Wanted};
use crate::error::{Error, Result, without_panic};
use crate::scan::{Batches, Request};
use crate::tuning::BATCH_ROWS;
use crate::types::ColumnType;

/// Fewer rows are read sooner than a filter is tried on their statistics.
const WORTH_SKIPPING_ROWS: u64 = 4096;

/// A query reads only a part of a file. Up to this size, reading all of it once for its checksum costs little more.
pub(super) const ALWAYS_VERIFIED_BYTES: u64 = 8 << 20;

pub(super) struct ParquetFile {
    content: Content,
    footer: ArrowReaderMetadata,
    path: PathBuf,
    /// Where the file has each of the table's columns. It lacks those that were added later.
    positions: Vec<Option<usize>>,
}

/// Consecutive rows of one row group.
pub(super) struct Stretch {
    group: usize,
    skipped: u64,
    /// Positions in the file.
    pub rows: Range<u64>,
}

impl ParquetFile {
    pub fn open(store: &Store, file: &StoredFile, table: &Table) -> Result<Self> {
        let path = store.folder.data_path(file);
        let opened = store.folder.fs.open(&path).map_err(|cause| Error::io("open", &path, cause))?;
        let size = opened.size().map_err(|cause| Error::io("read", &path, cause))?;
        if size != file.bytes {
            return Err(Error::damaged(&path, format!("it has {size} bytes instead of {}", file.bytes)));
        }
        let content = Content { file: opened.into(), size, position: 0 };
        let footer = store.footers.get_or_load(file, || {
            if size <= ALWAYS_VERIFIED_BYTES {
                store.folder.verify(file)?;
            }
            without_panic(|| load_footer(&content)).map_err(|cause| Error::damaged(&path, cause))
        })?;
        let positions =
            table.columns.iter().map(|column| footer.schema().index_of(&column.stored_as).ok()).collect();
        Ok(Self { content, footer, path, positions })
    }

    /// The stretches of `rows` that may hold a row that the request's filters accept.
    pub fn stretches(&self, rows: Range<u64>, request: &Request) -> Vec<Stretch> {
        // Skipping is only a shortcut, so filters that cannot be used for it are no error.
        let wanted = conjunction_opt(request.filters.iter().cloned())
            .filter(|_| {
                rows.end - rows.start >= WORTH_SKIPPING_ROWS || self.footer.metadata().num_row_groups() > 1
            })
            .and_then(|filter| {
                PruningPredicateBuilder::new().with_file_schema(request.schema.clone()).build(filter)
            })
            .and_then(|predicate| {
                predicate
                    .prune(&GroupStatistics { footer: &self.footer, positions: &self.positions, request })
                    .ok()
            });
        let mut stretches = Vec::new();
        let mut first = 0;
        for (group, metadata) in self.footer.metadata().row_groups().iter().enumerate() {
            let end = first + metadata.num_rows() as u64;
            let overlap = rows.start.max(first)..rows.end.min(end);
            if !overlap.is_empty() && wanted.as_ref().is_none_or(|wanted| wanted[group]) {
                stretches.push(Stretch { group, skipped: overlap.start - first, rows: overlap });
            }
            first = end;
        }
        stretches
    }

    /// Reads those of the requested columns that the file has. `chosen` narrows the stretch to some of its rows.
    pub fn read(&self, stretch: &Stretch, chosen: Option<&[u32]>, request: &Request) -> Result<Batches> {
        let in_group = |row: u64| (row - stretch.rows.start + stretch.skipped) as usize;
        let wanted = match chosen {
            Some([]) => return Ok(Box::new(std::iter::empty())),
            Some(chosen) => Wanted::Some(chosen.iter().map(|&row| in_group(row.into())).collect()),
            None => Wanted::All(in_group(stretch.rows.start)..in_group(stretch.rows.end)),
        };
        let columns = request.columns.iter().filter_map(|&column| *self.positions.get(column)?);
        let path = self.path.clone();
        let mut reader = without_panic(|| self.reader(stretch.group, columns.collect(), wanted))
            .map_err(|cause| Error::damaged(&path, cause))?;
        Ok(Box::new(std::iter::from_fn(move || {
            without_panic(|| reader.next_batch()).map_err(|cause| Error::damaged(&path, cause)).transpose()
        })))
    }

    fn reader(
        &self,
        group: usize,
        columns: BTreeSet<usize>,
        remaining: Wanted,
    ) -> ParquetResult<StretchReader> {
        let (mut integers, mut ours, mut theirs) = (Vec::new(), Vec::new(), Vec::new());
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
                    let (ranges, end) =
                        (rows.iter().map(|&row| row..row + 1), rows.last().map_or(0, |last| last + 1));
                    reader.with_row_selection(RowSelection::from_consecutive_ranges(ranges, end)).build()
                }
            }
        };
        let others = (!theirs.is_empty()).then(others).transpose()?;
        Ok(StretchReader { schema, integers, others, remaining })
    }

    fn integer_pages(&self, group: usize, column: usize) -> ParquetResult<Option<IntegerPages>> {
        let (metadata, leaves) = (self.footer.metadata(), self.footer.parquet_schema());
        let leaf = (column..leaves.num_columns()).find(|&leaf| leaves.get_column_root_idx(leaf) == column);
        let Some(leaf) = leaf.filter(|_| metadata.file_metadata().created_by() == Some(CREATED_BY)) else {
            return Ok(None);
        };
        let (chunk, rows) =
            (metadata.row_group(group).column(leaf), metadata.row_group(group).num_rows() as usize);
        IntegerPages::new(chunk, self.footer.schema().field(column).data_type(), || {
            Ok(Box::new(SerializedPageReader::new(Arc::new(self.content.clone()), chunk, rows, None)?))
        })
    }
}

/// Asks for the Arrow types that tables have, where Parquet's would map to others.
fn load_footer(content: &Content) -> Result<ArrowReaderMetadata, Box<dyn std::error::Error>> {
    let plain = ArrowReaderMetadata::load(content, ArrowReaderOptions::new())?;
    let field = |field: &FieldRef| {
        Ok(Field::clone(field).with_data_type(ColumnType::from_arrow(field.data_type())?.to_arrow()))
    };
    let schema = Schema::new(plain.schema().fields().iter().map(field).collect::<Result<Vec<_>>>()?);
    Ok(ArrowReaderMetadata::try_new(
        plain.metadata().clone(),
        ArrowReaderOptions::new().with_schema(Arc::new(schema)),
    )?)
}

#[derive(Clone)]
struct Content {
    file: Arc<dyn ReadableFile>,
    size: u64,
    position: u64,
}

impl Read for Content {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.size.saturating_sub(self.position).min(buffer.len() as u64);
        self.file.read_exact_at(self.position, &mut buffer[..count as usize])?;
        self.position += count;
        Ok(count as usize)
    }
}

impl Length for Content {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Content {
    type T = BufReader<Self>;

    /// Parquet reads only page headers this way, so the buffer is small.
    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(BufReader::with_capacity(256, Self { position: start, ..self.clone() }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        if start.saturating_add(length as u64) > self.size {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let mut buffer = vec![0; length];
        self.file.read_exact_at(start, &mut buffer)?;
        Ok(buffer.into())
    }
}

struct GroupStatistics<'a> {
    footer: &'a ArrowReaderMetadata,
    positions: &'a [Option<usize>],
    request: &'a Request,
}

impl GroupStatistics<'_> {
    fn groups(&self) -> &[RowGroupMetaData] {
        self.footer.metadata().row_groups()
    }

    fn converter(&self, column: &PlanColumn) -> Option<StatisticsConverter<'_>> {
        let position = self.request.columns[self.request.schema.index_of(&column.name).ok()?];
        let field = self.footer.schema().fields().get((*self.positions.get(position)?)?)?;
        // Parquet's bounds leave out NaN, which SQL sorts above every number, and are of the type before any widening.
        let wanted = self.request.schema.field_with_name(&column.name).ok()?.data_type();
        if field.data_type().is_floating() || field.data_type() != wanted {
            return None;
        }
        StatisticsConverter::try_new(field.name(), self.footer.schema(), self.footer.parquet_schema()).ok()
    }
}

impl PruningStatistics for GroupStatistics<'_> {
    fn min_values(&self, column: &PlanColumn) -> Option<ArrayRef> {
        self.converter(column)?.row_group_mins(self.groups()).ok()
    }

    fn max_values(&self, column: &PlanColumn) -> Option<ArrayRef> {
        self.converter(column)?.row_group_maxes(self.groups()).ok()
    }

    fn num_containers(&self) -> usize {
        self.groups().len()
    }

    fn null_counts(&self, column: &PlanColumn) -> Option<ArrayRef> {
        Some(Arc::new(self.converter(column)?.row_group_null_counts(self.groups()).ok()?))
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        Some(Arc::new(UInt64Array::from_iter_values(
            self.groups().iter().map(|group| group.num_rows() as u64),
        )))
    }

    fn contained(&self, _column: &PlanColumn, _values: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}
