//! `read_json`: one pass to find the fields and their types, and another to read them.

mod builder;
mod records;
mod shape;

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, Int64Array, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Fields, SchemaRef};
use datafusion::common::stats::Precision;

use super::OpenedFiles;
use super::encoding::Unmarked;
use super::notes::repeat;
use super::options::Options;
use super::paths::text_files;
use super::text::TextFile;
use crate::error::{Error, Result};
use crate::scan::{Batches, Piece, Request, Source};
use crate::tuning::BATCH_ROWS;
use builder::Builder;
use records::{Reader, Records, line_of};
use shape::Survey;

#[derive(Debug)]
struct JsonFiles {
    files: Vec<Arc<TextFile>>,
    /// Under the names that the files give them.
    fields: Fields,
    schema: SchemaRef,
    rows: usize,
}

pub(super) fn open(mut options: Options) -> Result<OpenedFiles> {
    let (encoding, has_places) = (Unmarked::Guessed.or_option(&mut options)?, options.keeps_bad_rows);
    let files = text_files(&options, encoding)?;
    options.finish()?;
    let (mut survey, mut rows) = (Survey::default(), 0);
    for file in &files {
        let mut records = Records::open(file)?;
        while records.read_next(|reader| survey.add(&file.path, reader))? {
            rows += 1;
        }
    }
    let DataType::Struct(fields) = survey.finish()? else {
        return Err(Error::data(format!("{} has no object with a field", files[0].path)));
    };
    Ok(OpenedFiles::new(&fields.clone(), has_places, |schema| JsonFiles { files, fields, schema, rows }))
}

impl JsonFiles {
    fn next_batch(&self, records: &mut Records, request: &Request) -> Result<Option<RecordBatch>> {
        let (mut builder, mut lines) = (Builder::new(&DataType::Struct(self.fields.clone())), Vec::new());
        let mut add = |reader: &mut Reader, lines: &mut Vec<i64>| {
            lines.push(line_of(reader) as i64);
            builder.add(reader)
        };
        while lines.len() < BATCH_ROWS && records.read_next(|reader| add(reader, &mut lines))? {}
        let (objects, rows) = (builder.finish().map_err(|error| error.context(records.path()))?, lines.len());
        let places = [repeat(records.path(), rows), Arc::new(Int64Array::from(lines))];
        let all = [objects.as_struct().columns(), &places].concat();
        let columns = request.columns.iter().map(|&column| all[column].clone());
        (rows > 0).then(|| request.batch(columns.collect(), rows)).transpose()
    }
}

impl Source for JsonFiles {
    fn name(&self) -> String {
        format!("read_json({} files)", self.files.len())
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Precision<usize> {
        Precision::Inexact(self.rows)
    }

    /// A file can only be read whole.
    fn part_sizes(&self) -> Vec<u64> {
        vec![1; self.files.len()]
    }

    fn least_share(&self) -> u64 {
        1
    }

    fn read(self: Arc<Self>, piece: Piece, request: Arc<Request>) -> Result<Batches> {
        let mut records = Records::open(&self.files[piece.part])?;
        Ok(Box::new(std::iter::from_fn(move || self.next_batch(&mut records, &request).transpose())))
    }
}
