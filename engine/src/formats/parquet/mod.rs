//! `read_parquet`, for files that other programs wrote.
//!
//! They may have any type and encoding, so Arrow decodes them, and `columns` gives them our types. Stored files are ours alone,
//! and have the narrower and faster reader of `crate::parquet`. Both skip row groups by the same code.

mod chunks;
mod columns;

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, new_null_array};
use datafusion::arrow::datatypes::{FieldRef, Fields, Schema, SchemaRef};
use datafusion::common::stats::Precision;
use datafusion::parquet::arrow::ProjectionMask;
use datafusion::parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};

use super::drift::Drift;
use super::foreign::{Origin, prepare};
use super::notes::{Note, repeat};
use super::opened_files::OpenedFiles;
use super::options::Options;
use super::paths::FoundFile;
use super::recipe::{FilesRecipe, Reading};
use crate::catalog::merge_ignoring_case;
use crate::common::portable::Recipe;
use crate::common::{
    Batches, Error, OnFailure, Piece, Request, Result, Samples, Source, batch_rows_of, cast, check_interrupt,
    find_field, without_panic,
};
use crate::io::is_url;
use crate::parquet::{GroupSlice, chunk_ranges, group_slices, row_bytes};
use chunks::Chunks;
use columns::{decoded_fields, shown_fields};

#[derive(Debug)]
struct ParquetFiles {
    /// As they were given.
    options: Options,
    schema: SchemaRef,
    files: Vec<ParquetFile>,
    cuts_nanoseconds: bool,
    samples: Arc<Samples>,
}

#[derive(Debug)]
struct ParquetFile {
    found: FoundFile,
    footer: ArrowReaderMetadata,
}

pub(super) fn open(mut options: Options) -> Result<OpenedFiles> {
    let given = options.clone();
    let cuts_nanoseconds = options.flag("cut_nanoseconds")?.unwrap_or(false);
    let notes: &[Note] = if options.keeps_bad_rows { &[Note::File, Note::Line] } else { &[] };
    let found = std::mem::take(&mut options.files);
    let targets = options.targets.clone();
    let findings = options.findings.clone();
    let mut drift = Drift::default();
    options.finish()?;
    let mut files = Vec::new();
    let mut columns = Fields::empty();
    for found in found {
        let path = &found.path;
        check_interrupt()?;
        let footer = read_footer(&found)?;
        let own = shown_fields(footer.schema().fields(), footer.parquet_schema().columns());
        columns = merge_ignoring_case(&columns, &own).map_err(|error| error.context(path))?;
        drift.add(path, own.iter().map(|field| field.name().clone()).collect());
        files.push(ParquetFile { found, footer });
    }
    drift.check(&targets, &findings)?;
    Ok(OpenedFiles::new(&columns, notes, |schema| ParquetFiles {
        options: given,
        schema,
        files,
        cuts_nanoseconds,
        samples: Arc::default(),
    }))
}

fn read_footer(found: &FoundFile) -> Result<ArrowReaderMetadata> {
    let file = Chunks::open(found)?;
    let path = &found.path;
    let load = || {
        let footer = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;
        let decoded = decoded_fields(footer.schema().fields(), footer.parquet_schema().columns());
        if decoded == *footer.schema().fields() {
            return Ok(footer);
        }
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(decoded)));
        ArrowReaderMetadata::try_new(footer.metadata().clone(), options)
    };
    let footer = without_panic(load).map_err(|cause| unreadable(path, cause))?;
    if footer.metadata().row_groups().iter().any(|group| group.num_rows() < 0) {
        return Err(unreadable(path, "a row group has a negative number of rows"));
    }
    let in_groups: i128 =
        footer.metadata().row_groups().iter().map(|group| i128::from(group.num_rows())).sum();
    match footer.metadata().file_metadata().num_rows() {
        rows if i128::from(rows) == in_groups => Ok(footer),
        rows => {
            Err(unreadable(path, format!("its footer counts {rows} rows, and its row groups {in_groups}")))
        }
    }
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
            file.footer.metadata().row_groups().iter().map(|group| group.num_rows() as u64).sum()
        };
        self.files.iter().map(rows).collect()
    }

    fn row_bytes(&self, columns: &[usize]) -> usize {
        let Some(ParquetFile { footer, .. }) = self.files.iter().max_by_key(|file| file.found.size) else {
            return 0;
        };
        let own = columns
            .iter()
            .filter_map(|&at| find_field(footer.schema().fields(), self.schema.field(at).name()));
        row_bytes(footer, 0..footer.metadata().num_row_groups(), own)
    }

    fn is_distant(&self) -> bool {
        self.files.iter().any(|file| is_url(&file.found.place))
    }

    fn recipe(&self) -> Option<Recipe> {
        FilesRecipe::of(Reading::Parquet, &self.options, serde_json::Value::Null)
    }

    fn samples(&self) -> Option<Arc<Samples>> {
        Some(self.samples.clone())
    }

    fn least_share(&self) -> u64 {
        128 * 1024
    }

    fn read(self: Arc<Self>, piece: Piece, request: Arc<Request>) -> Result<Batches> {
        let footer = &self.files[piece.part].footer;
        let position = |field: &FieldRef| {
            find_field(footer.schema().fields(), field.name()).filter(|_| !Note::is_name(field.name()))
        };
        let positions: Vec<_> = self.schema.fields().iter().map(position).collect();
        let slices = group_slices(footer, &positions, piece.range, &request);
        Ok(Box::new(slices.into_iter().flat_map(move |slice| {
            let batches = self.read_slice(&self.files[piece.part], &slice, request.clone());
            batches.unwrap_or_else(|error| Box::new([Err(error)].into_iter()))
        })))
    }
}

impl ParquetFiles {
    fn read_slice(&self, file: &ParquetFile, slice: &GroupSlice, request: Arc<Request>) -> Result<Batches> {
        let path = &file.found.path;
        let footer = &file.footer;
        let wanted = request
            .schema
            .fields()
            .iter()
            .filter(|field| !Note::is_name(field.name()))
            .filter_map(|field| find_field(footer.schema().fields(), field.name()));
        let batch_rows = batch_rows_of(row_bytes(footer, slice.group..slice.group + 1, wanted.clone()));
        let ranges = chunk_ranges(footer, slice.group, |column| wanted.clone().any(|it| it == column));
        let chunks = Chunks::open(&file.found)?.expecting(ranges);
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(chunks, footer.clone())
            .with_projection(ProjectionMask::roots(footer.parquet_schema(), wanted))
            .with_row_groups(vec![slice.group])
            .with_offset(slice.skipped as usize)
            .with_limit((slice.rows.end - slice.rows.start) as usize)
            .with_batch_size(batch_rows);
        let mut reader = without_panic(|| builder.build()).map_err(|cause| unreadable(path, cause))?;
        let batches = std::iter::from_fn(move || without_panic(|| reader.next().transpose()).transpose());
        let origin = Origin::Parquet { cuts_nanoseconds: self.cuts_nanoseconds };
        let path = path.clone();
        let mut rows_before = slice.rows.start as i64;
        Ok(Box::new(batches.map(move |batch| {
            let batch: RecordBatch = batch.map_err(|cause| unreadable(&path, cause))?;
            let numbers = rows_before + 1..=rows_before + batch.num_rows() as i64;
            rows_before = *numbers.end();
            let array = |field: &FieldRef| match find_field(batch.schema_ref().fields(), field.name()) {
                _ if field.name() == Note::File.name() => Ok(repeat(&path, batch.num_rows())),
                _ if field.name() == Note::Line.name() => {
                    Ok(Arc::new(Int64Array::from_iter_values(numbers.clone())) as ArrayRef)
                }
                Some(position) => prepare(batch.column(position), field.data_type(), origin)
                    .and_then(|values| cast(&values, field.data_type(), OnFailure::Error))
                    .map_err(|cause| cause.context(format!("{path}, column {}", field.name()))),
                None => Ok(new_null_array(field.data_type(), batch.num_rows())),
            };
            request.batch(request.schema.fields().iter().map(array).collect::<Result<_>>()?, batch.num_rows())
        })))
    }
}
