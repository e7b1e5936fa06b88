//! Writing Parquet, with an encoding chosen for each column.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch};
use datafusion::arrow::compute::{filter, is_not_null};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::arrow::arrow_writer::{
    ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves,
};
use datafusion::parquet::basic::{Compression, ZstdLevel};
use datafusion::parquet::errors::{ParquetError, Result as ParquetResult};
use datafusion::parquet::file::properties::{EnabledStatistics, WriterProperties};
use datafusion::parquet::file::writer::SerializedFileWriter;
use datafusion::parquet::schema::types::ColumnPath;

use super::footer::footer_entry;
use super::integers::{CREATED_BY, IntegerChunk};
use super::texts::TextChunk;
use crate::common::{
    BATCH_ROWS, ColumnType, Error, ErrorKind, OnFailure, ROW_GROUP_ROWS, Repeats, Result, Sameness, cast,
};
use crate::io::Checksums;

/// With fewer rows, setting up Zstandard for each column takes longer than the rest of a write or a read.
const ZSTD_ROWS: usize = 2048;

/// The Parquet crate writes 8 kB at a time, which takes the system three times as long.
const WRITE_BYTES: usize = 256 * 1024;

pub(crate) struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<BufWriter<W>>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    /// The open row group, with one for each leaf of the schema.
    chunks: Vec<Chunk>,
    path: PathBuf,
    rows: u64,
    /// The count of rows at which the open row group ends.
    group_end: u64,
}

enum Chunk {
    Integers(Box<IntegerChunk>),
    Texts(Box<TextChunk>),
    Other(Box<ArrowColumnWriter>),
}

impl<W: Write + Send> ParquetWriter<W> {
    /// `sample` gives the schema and guides the encodings. It is not written.
    pub fn new(path: PathBuf, output: W, sample: &RecordBatch) -> Result<Self> {
        let field = |field: &FieldRef| {
            let kind = ColumnType::from_arrow(field.data_type())?.in_parquet().to_arrow();
            Ok(Field::clone(field).with_data_type(kind))
        };
        let schema = Arc::new(Schema::new(
            sample.schema_ref().fields().iter().map(field).collect::<Result<Vec<_>>>()?,
        ));
        // Arrow's own schema would tie the file to our in-memory layouts, which other readers may lack.
        let options =
            ArrowWriterOptions::new().with_properties(properties(sample)).with_skip_arrow_metadata(true);
        let (file, factory) = ArrowWriter::try_new_with_options(buffered(output), schema.clone(), options)
            .and_then(ArrowWriter::into_serialized_writer)
            .map_err(|cause| write_error(&path, cause))?;
        Ok(Self {
            file,
            factory,
            schema,
            chunks: Vec::new(),
            path,
            rows: 0,
            group_end: ROW_GROUP_ROWS as u64,
        })
    }

    /// Later groups grow to the usual size.
    pub fn with_first_group(self, rows: usize) -> Self {
        Self { group_end: rows as u64, ..self }
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut start = 0;
        while start < batch.num_rows() {
            let room = (self.group_end - self.rows) as usize;
            let rows = room.min(batch.num_rows() - start);
            let written = self.add_to_group(&batch.slice(start, rows));
            let closed = written.and_then(|()| if rows == room { self.close_group() } else { Ok(()) });
            closed.map_err(|cause| write_error(&self.path, cause))?;
            (start, self.rows) = (start + rows, self.rows + rows as u64);
            if rows == room {
                self.group_end += self.rows.min(ROW_GROUP_ROWS as u64);
            }
        }
        Ok(())
    }

    /// Adds one whole row group, of any length.
    pub fn write_group(&mut self, batches: impl Iterator<Item = Result<RecordBatch>>) -> Result<()> {
        for batch in batches {
            let batch = batch?;
            self.add_to_group(&batch).map_err(|cause| write_error(&self.path, cause))?;
            self.rows += batch.num_rows() as u64;
        }
        self.close_group().map_err(|cause| write_error(&self.path, cause))
    }

    /// Also puts into the footer the checksums of all that has been written before it.
    pub fn finish_with(mut self, checksums: impl FnOnce(&mut W) -> Checksums) -> Result<W> {
        self.close_group().map_err(|cause| write_error(&self.path, cause))?;
        finish_with_checksums(self.file, &self.path, checksums)
    }

    pub fn finish(mut self) -> Result<W> {
        self.close_group().map_err(|cause| write_error(&self.path, cause))?;
        finish(self.file, &self.path)
    }

    fn open_group(&mut self) -> ParquetResult<()> {
        let leaves = self.file.schema_descr();
        let own = |leaf| {
            let field = self.schema.field(leaves.get_column_root_idx(leaf));
            let (column, chosen) = (leaves.column(leaf), self.file.properties());
            if *field.data_type() == DataType::Utf8View {
                let (compression, has_dictionary) =
                    (chosen.compression(column.path()), chosen.dictionary_enabled(column.path()));
                return Some(Chunk::Texts(Box::new(TextChunk::new(column, compression, has_dictionary))));
            }
            IntegerChunk::new(field.data_type(), column).map(|chunk| Chunk::Integers(Box::new(chunk)))
        };
        let mut chunks: Vec<_> = (0..leaves.num_columns()).map(own).collect();
        // The crate's writers come only all together, each with its compressor.
        if chunks.iter().any(Option::is_none) {
            let stock = self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
            for (chunk, stock) in chunks.iter_mut().zip(stock) {
                chunk.get_or_insert_with(|| Chunk::Other(Box::new(stock)));
            }
        }
        self.chunks = chunks.into_iter().flatten().collect();
        Ok(())
    }

    fn add_to_group(&mut self, batch: &RecordBatch) -> ParquetResult<()> {
        if self.chunks.is_empty() {
            self.open_group()?;
        }
        let mut chunks = self.chunks.iter_mut().peekable();
        for (field, array) in self.schema.fields().iter().zip(batch.columns()) {
            if let Some(Chunk::Integers(chunk)) = chunks.next_if(|chunk| matches!(chunk, Chunk::Integers(_)))
            {
                chunk.write(array)?;
                continue;
            }
            let array = match array.data_type() == field.data_type() {
                true => array.clone(),
                false => cast(array, field.data_type(), OnFailure::Error)
                    .map_err(|it| ParquetError::External(it.into()))?,
            };
            if let Some(Chunk::Texts(chunk)) = chunks.next_if(|chunk| matches!(chunk, Chunk::Texts(_))) {
                chunk.write(&array)?;
                continue;
            }
            for (leaf, chunk) in compute_leaves(field, &array)?.iter().zip(&mut chunks) {
                if let Chunk::Other(chunk) = chunk {
                    chunk.write(leaf)?;
                }
            }
        }
        Ok(())
    }

    fn close_group(&mut self) -> ParquetResult<()> {
        if self.chunks.is_empty() {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        for chunk in self.chunks.drain(..) {
            let (pages, result) = match chunk {
                Chunk::Integers(chunk) => chunk.close()?,
                Chunk::Texts(chunk) => chunk.close()?,
                Chunk::Other(chunk) => {
                    chunk.close()?.append_to_row_group(&mut group)?;
                    continue;
                }
            };
            group.append_column(&pages, result)?;
        }
        group.close().map(drop)
    }
}

pub(super) fn buffered<W: Write>(output: W) -> BufWriter<W> {
    BufWriter::with_capacity(WRITE_BYTES, output)
}

pub(super) fn finish_with_checksums<W: Write + Send>(
    mut file: SerializedFileWriter<BufWriter<W>>,
    path: &Path,
    checksums: impl FnOnce(&mut W) -> Checksums,
) -> Result<W> {
    file.flush().map_err(|cause| Error::io("write", path, cause))?;
    let entry = footer_entry(&checksums(file.inner_mut().get_mut()));
    file.append_key_value_metadata(entry);
    finish(file, path)
}

fn finish<W: Write + Send>(file: SerializedFileWriter<BufWriter<W>>, path: &Path) -> Result<W> {
    let output = file.into_inner().map_err(|cause| write_error(path, cause))?;
    output.into_inner().map_err(|failure| Error::io("write", path, failure.into_error()))
}

pub(super) fn write_error(path: &Path, cause: ParquetError) -> Error {
    let cause = match cause {
        ParquetError::External(inner) => inner.to_string(),
        other => other.to_string(),
    };
    Error::new(ErrorKind::Io, format!("cannot write {}: {cause}", path.display()))
}

/// Building dictionaries is most of the cost of Parquet's defaults, so only text that repeats gets one.
fn properties(sample: &RecordBatch) -> WriterProperties {
    let mut builder = WriterProperties::builder()
        .set_created_by(CREATED_BY.into())
        .set_write_batch_size(BATCH_ROWS)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_dictionary_enabled(false)
        .set_compression(Compression::SNAPPY);
    for (field, array) in sample.schema_ref().fields().iter().zip(sample.columns()) {
        let column = ColumnPath::from(field.name().as_str());
        builder = match field.data_type() {
            DataType::Utf8View if repeats(array) => builder.set_column_dictionary_enabled(column, true),
            DataType::Utf8View if sample.num_rows() >= ZSTD_ROWS => {
                builder.set_column_compression(column, Compression::ZSTD(ZstdLevel::default()))
            }
            _ => builder,
        };
    }
    builder.build()
}

fn repeats(texts: &ArrayRef) -> bool {
    let known = is_not_null(texts).and_then(|is_known| filter(texts, &is_known));
    known.is_ok_and(|known| known.is_empty() || Repeats::of(&[known], Sameness::Text).is_some())
}
