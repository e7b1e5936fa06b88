//! Writing Parquet, with an encoding chosen for each column.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use datafusion::arrow::array::{Array, AsArray, RecordBatch};
use datafusion::arrow::datatypes::DataType;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::arrow::arrow_writer::ArrowWriterOptions;
use datafusion::parquet::basic::{Compression, Encoding, ZstdLevel};
use datafusion::parquet::errors::ParquetError;
use datafusion::parquet::file::properties::{EnabledStatistics, WriterProperties};
use datafusion::parquet::schema::types::ColumnPath;

use crate::error::{Error, ErrorKind, Result};

/// Small enough that statistics let a lookup skip most of a file, large enough to compress well.
const ROW_GROUP_ROWS: usize = 128 * 1024;

pub(crate) struct ParquetWriter<W: Write + Send> {
    writer: ArrowWriter<W>,
    path: PathBuf,
    rows: u64,
}

impl<W: Write + Send> ParquetWriter<W> {
    /// `sample` gives the schema and guides the encodings. It is not written.
    pub fn new(path: PathBuf, output: W, sample: &RecordBatch) -> Result<Self> {
        // Arrow's own schema would tie the file to our in-memory layouts, which other readers may lack.
        let options =
            ArrowWriterOptions::new().with_properties(properties(sample)).with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(output, sample.schema(), options);
        Ok(Self { writer: writer.map_err(|cause| write_error(&path, cause))?, path, rows: 0 })
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.rows += batch.num_rows() as u64;
        self.writer.write(batch).map_err(|cause| write_error(&self.path, cause))
    }

    pub fn finish(self) -> Result<W> {
        self.writer.into_inner().map_err(|cause| write_error(&self.path, cause))
    }
}

fn write_error(path: &Path, cause: ParquetError) -> Error {
    let cause = match cause {
        ParquetError::External(inner) => inner.to_string(),
        other => other.to_string(),
    };
    Error::new(ErrorKind::Io, format!("cannot write {}: {cause}", path.display()))
}

/// Building dictionaries is most of the cost of Parquet's defaults, so only text that repeats gets one.
fn properties(sample: &RecordBatch) -> WriterProperties {
    let mut builder = WriterProperties::builder()
        .set_max_row_group_row_count(Some(ROW_GROUP_ROWS))
        .set_write_batch_size(crate::scan::BATCH_ROWS)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_dictionary_enabled(false)
        .set_compression(Compression::ZSTD(ZstdLevel::default()));
    for (field, array) in sample.schema_ref().fields().iter().zip(sample.columns()) {
        let column = ColumnPath::from(field.name().as_str());
        builder = match field.data_type() {
            DataType::Utf8View => builder.set_column_dictionary_enabled(column, repeats(array)),
            DataType::Int32
            | DataType::Int64
            | DataType::Date32
            | DataType::Time64(_)
            | DataType::Timestamp(..)
            | DataType::Decimal128(2..=18, _) => {
                builder.set_column_encoding(column, Encoding::DELTA_BINARY_PACKED)
            }
            _ => builder,
        };
    }
    builder.build()
}

fn repeats(text: &dyn Array) -> bool {
    let sample: Vec<_> = text.as_string_view().iter().take(512).flatten().collect();
    sample.iter().collect::<HashSet<_>>().len() * 2 <= sample.len()
}
