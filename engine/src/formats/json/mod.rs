//! `read_json`: one pass to find the fields and their types, and another to read them.

mod builder;
mod records;
mod shape;

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Fields, SchemaRef};
use datafusion::common::stats::Precision;

use super::OpenedFiles;
use super::options::Options;
use super::paths::files;
use crate::error::{Error, Result};
use crate::scan::{BATCH_ROWS, Batches, Piece, Request, Source};
use builder::Builder;
use records::Records;
use shape::Survey;

#[derive(Debug)]
struct JsonFiles {
    paths: Vec<String>,
    /// Under the names that the files give them.
    fields: Fields,
    schema: SchemaRef,
    rows: usize,
}

pub(super) fn open(options: Options) -> Result<OpenedFiles> {
    let paths: Vec<_> = files(&options)?.into_iter().map(|(path, _)| path).collect();
    options.finish()?;
    let (mut survey, mut rows) = (Survey::default(), 0);
    for path in &paths {
        let mut records = Records::open(path)?;
        while records.read_next(|reader| survey.add(path, reader))? {
            rows += 1;
        }
    }
    let DataType::Struct(fields) = survey.finish()? else {
        return Err(Error::data(format!("{} has no object with a field", paths[0])));
    };
    Ok(OpenedFiles::new(&fields.clone(), |schema| JsonFiles { paths, fields, schema, rows }))
}

impl JsonFiles {
    fn next_batch(&self, records: &mut Records, request: &Request) -> Result<Option<RecordBatch>> {
        let (mut builder, mut rows) = (Builder::new(&DataType::Struct(self.fields.clone())), 0);
        while rows < BATCH_ROWS && records.read_next(|reader| builder.add(reader))? {
            rows += 1;
        }
        let objects = builder.finish().map_err(|error| error.context(records.path()))?;
        let columns = request.columns.iter().map(|&column| objects.as_struct().column(column).clone());
        (rows > 0).then(|| request.batch(columns.collect(), rows)).transpose()
    }
}

impl Source for JsonFiles {
    fn name(&self) -> String {
        format!("read_json({} files)", self.paths.len())
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Precision<usize> {
        Precision::Inexact(self.rows)
    }

    /// A file can only be read whole.
    fn part_sizes(&self) -> Vec<u64> {
        vec![1; self.paths.len()]
    }

    fn least_share(&self) -> u64 {
        1
    }

    fn read(self: Arc<Self>, piece: Piece, request: Arc<Request>) -> Result<Batches> {
        let mut records = Records::open(&self.paths[piece.part])?;
        Ok(Box::new(std::iter::from_fn(move || self.next_batch(&mut records, &request).transpose())))
    }
}
