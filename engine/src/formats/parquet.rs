//! `read_parquet`.

use std::fs::File;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, new_null_array};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields, SchemaRef};
use datafusion::common::stats::Precision;
use datafusion::parquet::arrow::ProjectionMask;
use datafusion::parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};

use super::OpenedFiles;
use super::notes::{Note, repeat};
use super::options::Options;
use super::paths::files;
use crate::cast::{OnFailure, cast, find_field};
use crate::error::{Error, Result, without_panic};
use crate::scan::{Batches, Piece, Request, Source};
use crate::schema::merge_ignoring_case;
use crate::tuning::BATCH_ROWS;
use crate::types::ColumnType;

#[derive(Debug)]
struct ParquetFiles {
    schema: SchemaRef,
    files: Vec<ParquetFile>,
}

#[derive(Debug)]
struct ParquetFile {
    path: String,
    footer: ArrowReaderMetadata,
}

pub(super) fn open(options: Options) -> Result<OpenedFiles> {
    let (paths, has_places) = (files(&options)?, options.keeps_bad_rows);
    options.finish()?;
    let (mut files, mut columns) = (Vec::new(), Fields::empty());
    for (path, _) in paths {
        let file = File::open(&path).map_err(|cause| Error::io("open", &path, cause))?;
        let footer = without_panic(|| ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()))
            .map_err(|cause| unreadable(&path, cause))?;
        let own: Fields = footer.schema().fields().iter().map(|field| normalized(field)).collect();
        columns = merge_ignoring_case(&columns, &own).map_err(|error| error.context(&path))?;
        files.push(ParquetFile { path, footer });
    }
    Ok(OpenedFiles::new(&columns, has_places, |schema| ParquetFiles { schema, files }))
}

/// The field with a type that a table could have, where there is one. A column of NULLs stays open to any.
fn normalized(field: &Field) -> Field {
    let kind = match field.data_type() {
        DataType::Null => DataType::Null,
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|field| normalized(field)).collect()),
        DataType::List(element) => DataType::new_list(normalized(element).data_type().clone(), true),
        other => ColumnType::from_arrow(other).map_or_else(|_| other.clone(), |stored| stored.to_arrow()),
    };
    Field::new(field.name(), kind, true)
}

fn unreadable(path: &str, cause: impl std::fmt::Display) -> Error {
    Error::data(format!("cannot read {path} as Parquet: {cause}"))
}

impl Source for ParquetFiles {
    fn name(&self) -> String {
        format!("read_parquet({} files)", self.files.len())
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Precision<usize> {
        Precision::Exact(self.part_sizes().iter().sum::<u64>() as usize)
    }

    fn part_sizes(&self) -> Vec<u64> {
        let rows = |file: &ParquetFile| {
            file.footer.metadata().row_groups().iter().map(|group| group.num_rows().max(0) as u64).sum()
        };
        self.files.iter().map(rows).collect()
    }

    fn least_share(&self) -> u64 {
        128 * 1024
    }

    fn read(self: Arc<Self>, piece: Piece, request: Arc<Request>) -> Result<Batches> {
        let ParquetFile { path, footer } = &self.files[piece.part];
        let wanted = request
            .schema
            .fields()
            .iter()
            .filter(|field| Note::ALL.iter().all(|note| note.name() != field.name()))
            .filter_map(|field| find_field(footer.schema().fields(), field.name()));
        let file = File::open(path).map_err(|cause| Error::io("open", path, cause))?;
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, footer.clone())
            .with_projection(ProjectionMask::roots(footer.parquet_schema(), wanted))
            .with_offset(piece.range.start as usize)
            .with_limit((piece.range.end - piece.range.start) as usize)
            .with_batch_size(BATCH_ROWS);
        let mut reader = without_panic(|| builder.build()).map_err(|cause| unreadable(path, cause))?;
        let batches = std::iter::from_fn(move || without_panic(|| reader.next().transpose()).transpose());
        let (path, mut rows_before) = (path.clone(), piece.range.start as i64);
        Ok(Box::new(batches.map(move |batch| {
            let batch: RecordBatch = batch.map_err(|cause| unreadable(&path, cause))?;
            let numbers = rows_before + 1..=rows_before + batch.num_rows() as i64;
            rows_before = *numbers.end();
            let array = |field: &FieldRef| match find_field(batch.schema_ref().fields(), field.name()) {
                _ if field.name() == Note::File.name() => Ok(repeat(&path, batch.num_rows())),
                _ if field.name() == Note::Line.name() => {
                    Ok(Arc::new(Int64Array::from_iter_values(numbers.clone())) as ArrayRef)
                }
                Some(position) => cast(batch.column(position), field.data_type(), OnFailure::Error)
                    .map_err(|cause| unreadable(&path, cause)),
                None => Ok(new_null_array(field.data_type(), batch.num_rows())),
            };
            request.batch(request.schema.fields().iter().map(array).collect::<Result<_>>()?, batch.num_rows())
        })))
    }
}
