//! `read_parquet`.

use std::fs::File;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::common::stats::Precision;
use datafusion::parquet::arrow::ProjectionMask;
use datafusion::parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};

use super::OpenedFiles;
use super::options::Options;
use super::paths::files;
use crate::error::{Error, Result};
use crate::scan::{BATCH_ROWS, Batches, Piece, Request, Source};
use crate::storage::fold_case;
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
    /// Where the file has each column.
    positions: Vec<usize>,
}

pub(super) fn open(options: Options) -> Result<OpenedFiles> {
    let paths = files(&options)?;
    options.finish()?;
    let mut column_names = Vec::new();
    let mut all = ParquetFiles { schema: Arc::new(Schema::empty()), files: Vec::new() };
    for (path, _) in paths {
        let file = File::open(&path).map_err(|cause| Error::io("open", &path, cause))?;
        let footer = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())
            .map_err(|cause| unreadable(&path, cause))?;
        let own =
            Schema::new(footer.schema().fields().iter().map(|field| normalized(field)).collect::<Vec<_>>());
        if all.files.is_empty() {
            column_names = footer.schema().fields().iter().map(|field| field.name().clone()).collect();
            all.schema = Arc::new(own.clone());
        }
        let positions: Option<Vec<_>> = all
            .schema
            .fields()
            .iter()
            .map(|wanted| own.fields().iter().position(|field| field == wanted))
            .collect();
        let Some(positions) = positions.filter(|found| found.len() == own.fields().len()) else {
            let first = all.files.first().map_or("", |first| &first.path);
            return Err(Error::data(format!("{path} has other columns or types than {first}")));
        };
        all.files.push(ParquetFile { path, footer, positions });
    }
    Ok(OpenedFiles { source: Arc::new(all), column_names })
}

/// The field with a type that a table could have, where there is one.
fn normalized(field: &Field) -> Field {
    let stored = ColumnType::from_arrow(field.data_type()).map(|column_type| column_type.to_arrow());
    Field::new(fold_case(field.name()), stored.unwrap_or_else(|_| field.data_type().clone()), true)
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
        let ParquetFile { path, footer, positions } = &self.files[piece.part];
        let wanted: Vec<_> = request.columns.iter().map(|&column| positions[column]).collect();
        let file = File::open(path).map_err(|cause| Error::io("open", path, cause))?;
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, footer.clone())
            .with_projection(ProjectionMask::roots(footer.parquet_schema(), wanted.iter().copied()))
            .with_offset(piece.range.start as usize)
            .with_limit((piece.range.end - piece.range.start) as usize)
            .with_batch_size(BATCH_ROWS)
            .build()
            .map_err(|cause| unreadable(path, cause))?;
        let path = path.clone();
        Ok(Box::new(reader.map(move |batch| {
            let batch: RecordBatch = batch.map_err(|cause| unreadable(&path, cause))?;
            let strict = CastOptions { safe: false, ..CastOptions::default() };
            let array = |(position, field): (&usize, &Arc<Field>)| {
                let in_batch = wanted.iter().filter(|other| *other < position).count();
                cast_with_options(batch.column(in_batch), field.data_type(), &strict)
                    .map_err(|cause| unreadable(&path, cause))
            };
            request.batch(
                wanted.iter().zip(request.schema.fields()).map(array).collect::<Result<_>>()?,
                batch.num_rows(),
            )
        })))
    }
}
