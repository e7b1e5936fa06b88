//! The output of `COPY ... TO` and of an export. It has a temporary name until it is whole.

use std::fmt::Write as _;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, StringViewArray};
use datafusion::arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use datafusion::arrow::json::WriterBuilder;
use datafusion::arrow::json::writer::{EncoderOptions, LineDelimited, make_encoder};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};

use super::columns::distinct_names;
use super::json::FloatWords;
use super::options::Options;
use super::readers::{FileKind, without_compression};
use crate::common::{ColumnType, Error, OnFailure, Result, cast};
use crate::io::DraftFile;
use crate::parquet::ParquetWriter;

pub(crate) struct FileWriter {
    path: PathBuf,
    draft: DraftFile,
    file: Box<dyn Write + Send>,
    schema: SchemaRef,
    encoder: Encoder,
}

enum Encoder {
    Delimited {
        delimiter: char,
        null: String,
    },
    JsonLines,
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
            FileKind::JsonLines => (Encoder::JsonLines, false),
            FileKind::Csv | FileKind::Tsv => {
                let default = if kind == FileKind::Csv { "," } else { "\t" };
                let delimiter = options.character("delim", default)?.filter(|&delimiter| delimiter != b'"');
                let delimiter = delimiter.ok_or_else(|| {
                    options.error("option delim must be one character, other than the quote")
                })?;
                let null = options.text("nullstr")?.unwrap_or_default();
                (
                    Encoder::Delimited { delimiter: delimiter.into(), null },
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
        let draft = DraftFile::create(path).map_err(unwritable)?;
        let mut writer =
            Self { path: path.into(), file: draft.writer().map_err(unwritable)?, draft, schema, encoder };
        if let (Encoder::Delimited { delimiter, null }, true) = (&writer.encoder, header) {
            let mut line = String::new();
            writer
                .schema
                .fields()
                .iter()
                .for_each(|field| push_field(&mut line, Some(field.name()), *delimiter, null));
            end_record(&mut line);
            writer.write_text(&line)?;
        }
        Ok(writer)
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = batch.columns().iter().zip(self.schema.fields());
        let columns = columns.map(|(array, field)| cast(array, field.data_type(), OnFailure::Error));
        let batch = RecordBatch::try_new(self.schema.clone(), columns.collect::<Result<_, _>>()?)?;
        match &mut self.encoder {
            Encoder::Delimited { delimiter, null } => {
                let text = delimited(&batch, *delimiter, null)?;
                self.write_text(&text)
            }
            Encoder::JsonLines => {
                let mut writer = WriterBuilder::new()
                    .with_explicit_nulls(true)
                    .with_encoder_factory(Arc::new(FloatWords))
                    .build::<_, LineDelimited>(BufWriter::new(&mut self.file));
                writer.write(&batch)?;
                writer.into_inner().flush().map_err(|cause| Error::io("write", &self.path, cause))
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

fn delimited(batch: &RecordBatch, delimiter: char, null: &str) -> Result<String> {
    let options =
        FormatOptions::new().with_display_error(false).with_timestamp_format(Some("%Y-%m-%d %H:%M:%S%.f"));
    let column = |array| Ok((ArrayFormatter::try_new(array, &options)?, Array::logical_nulls(array)));
    let arrays = batch.schema_ref().fields().iter().zip(batch.columns());
    let arrays = arrays.map(|(field, array)| nested_as_json(field, array)).collect::<Result<Vec<_>>>()?;
    let columns = arrays.iter().map(|array| column(&**array)).collect::<Result<Vec<_>>>()?;
    let mut text = String::new();
    let mut value = String::new();
    for row in 0..batch.num_rows() {
        for (formatter, nulls) in &columns {
            value.clear();
            formatter.value(row).write(&mut value)?;
            push_field(
                &mut text,
                nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then_some(&value),
                delimiter,
                null,
            );
        }
        end_record(&mut text);
    }
    Ok(text)
}

/// Arrow shows `['a, b']` just as `['a', 'b']`.
fn nested_as_json(field: &FieldRef, array: &ArrayRef) -> Result<ArrayRef> {
    if !array.data_type().is_nested() {
        return Ok(array.clone());
    }
    let options =
        EncoderOptions::default().with_explicit_nulls(true).with_encoder_factory(Arc::new(FloatWords));
    let mut encoder = make_encoder(field, array, &options)?;
    let json = |row: usize| {
        let mut text = Vec::new();
        array.is_valid(row).then(|| encoder.encode(row, &mut text))?;
        String::from_utf8(text).ok()
    };
    Ok(Arc::new((0..array.len()).map(json).collect::<StringViewArray>()))
}

/// The `csv` crate cannot quote one field by choice, and quotes are all that tells empty text from NULL.
fn push_field(text: &mut String, value: Option<&String>, delimiter: char, null: &str) {
    // Spaces at either end could be taken for padding.
    let needs_quotes =
        |value: &str| value.contains([delimiter, '"', '\n', '\r']) || value.trim_ascii() != value;
    match value {
        Some(value) if value.is_empty() || value == null || needs_quotes(value) => {
            let _ = write!(text, "\"{}\"", value.replace('"', "\"\""));
        }
        Some(value) => text.push_str(value),
        None => text.push_str(null),
    }
    text.push(delimiter);
}

fn end_record(text: &mut String) {
    text.pop();
    text.push('\n');
}
