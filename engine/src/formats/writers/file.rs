//! The output of `COPY ... TO` and of an export. It has a temporary name until it is whole.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};

use super::text::TextFormat;
use crate::common::{ColumnType, Error, OnFailure, Result, cast};
use crate::formats::columns::distinct_names;
use crate::formats::options::Options;
use crate::formats::readers::FileKind;
use crate::formats::text::without_compression;
use crate::io::{DraftFile, file_system_of};
use crate::parquet::ParquetWriter;

pub(crate) struct FileWriter {
    path: PathBuf,
    draft: Box<dyn DraftFile>,
    file: Box<dyn Write + Send>,
    schema: SchemaRef,
    encoder: Encoder,
}

enum Encoder {
    Text(TextFormat),
    /// Opened at the first batch, which guides the encodings.
    Parquet(Option<Box<ParquetWriter<Box<dyn Write + Send>>>>),
}

impl FileWriter {
    pub fn create(path: &Path, kind: FileKind, mut options: Options, schema: &Schema) -> Result<Self> {
        if let Some(path) = path.to_str().filter(|path| without_compression(path) != *path) {
            return Err(
                options.error(format!("{path} would not be compressed; leave out the last extension"))
            );
        }
        let (encoder, header) = match kind {
            FileKind::Parquet => (Encoder::Parquet(None), false),
            FileKind::Workbook => {
                return Err(
                    options.error("a workbook can only be read; write CSV, which a spreadsheet opens")
                );
            }
            FileKind::JsonLines => (Encoder::Text(TextFormat::json_lines()), false),
            FileKind::Csv | FileKind::Tsv => {
                let default = if kind == FileKind::Csv { "," } else { "\t" };
                let delimiter = options.character("delim", default)?.filter(|&delimiter| delimiter != b'"');
                let delimiter = delimiter.ok_or_else(|| {
                    options.error("option delim must be one character, other than the quote")
                })?;
                let null = options.text("nullstr")?.unwrap_or_default();
                (
                    Encoder::Text(TextFormat::delimited(delimiter.into(), &null)),
                    options.flag("header")?.unwrap_or(true),
                )
            }
        };
        options.finish()?;
        let names =
            distinct_names(&schema.fields().iter().map(|field| field.name().clone()).collect::<Vec<_>>());
        let stored = |(field, name): (&FieldRef, String)| match kind {
            FileKind::Parquet => Ok(Field::new(
                name,
                ColumnType::from_arrow(field.data_type())?.to_arrow(),
                field.is_nullable(),
            )),
            _ => Ok(Field::clone(field).with_name(name)),
        };
        let schema =
            Arc::new(Schema::new(schema.fields().iter().zip(names).map(stored).collect::<Result<Vec<_>>>()?));
        let unwritable = |cause| Error::io("write", path, cause);
        let draft = file_system_of(path).draft_file(path).map_err(unwritable)?;
        let mut writer =
            Self { path: path.into(), file: draft.writer().map_err(unwritable)?, draft, schema, encoder };
        if let (Encoder::Text(format), true) = (&writer.encoder, header) {
            let line = format.header(&writer.schema);
            writer.write_text(&line)?;
        }
        Ok(writer)
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = batch.columns().iter().zip(self.schema.fields());
        let columns = columns.map(|(array, field)| cast(array, field.data_type(), OnFailure::Error));
        let batch = RecordBatch::try_new(self.schema.clone(), columns.collect::<Result<_, _>>()?)?;
        match &mut self.encoder {
            Encoder::Text(format) => {
                let text = format.lines(&batch)?;
                self.write_text(&text)
            }
            Encoder::Parquet(Some(writer)) => writer.write(&batch),
            Encoder::Parquet(closed) => {
                let file = self.draft.writer().map_err(|cause| Error::io("write", &self.path, cause))?;
                closed.insert(Box::new(ParquetWriter::new(self.path.clone(), file, &batch)?)).write(&batch)
            }
        }
    }

    pub fn finish(mut self) -> Result<()> {
        // Parquet needs its footer even if no row came.
        self.write(&RecordBatch::new_empty(self.schema.clone()))?;
        if let Encoder::Parquet(Some(writer)) = self.encoder {
            writer.finish()?;
        }
        self.draft.publish().map_err(|cause| Error::io("write", &self.path, cause))
    }

    fn write_text(&mut self, text: &str) -> Result<()> {
        self.file.write_all(text.as_bytes()).map_err(|cause| Error::io("write", &self.path, cause))
    }
}
