//! `read_json`: one pass to find the fields and their types, and another to read them.
//!
//! `records` cuts out each object, so that a damaged one spoils no other. In the first pass `shape` notes what each field holds,
//! since a field may first occur in the last record. In the second, `builder` keeps each value's text for the shared converter.

mod builder;
mod records;
mod shape;
mod syntax;

use std::cell::OnceCell;
use std::sync::Arc;

use datafusion::arrow::array::{AsArray, Int64Array, RecordBatch, StringViewBuilder};
use datafusion::arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use datafusion::common::stats::Precision;

pub(super) use builder::read_cells;

use super::convert::GivenForms;
use super::drift::Drift;
use super::notes::{Note, errors_by_row, repeat};
use super::opened_files::OpenedFiles;
use super::options::Options;
use super::recipe::{FilesRecipe, Reading};
use super::records::Fault;
use super::text::{MAX_RECORD_BYTES, TextFile, Unmarked};
use super::values::{Order, PlainNumbers, Poll};
use crate::common::portable::{Blob, Recipe, pack, unpack};
use crate::common::{BATCH_ROWS, Batches, Error, Piece, Request, Result, Source};
use builder::Builder;
use records::{Record, Records};
use shape::Survey;

#[derive(Debug)]
struct JsonFiles {
    /// As they were given.
    options: Options,
    files: Vec<Arc<TextFile>>,
    /// Under the names that the files give them.
    fields: Fields,
    schema: SchemaRef,
    rows: usize,
    given: GivenForms,
    keeps_bad_rows: bool,
}

pub(super) fn open(options: Options) -> Result<OpenedFiles> {
    let unshaped = JsonFiles::new(options)?;
    let JsonFiles { files, options: Options { targets, findings, .. }, .. } = &unshaped;
    let keeps_bad_rows = unshaped.keeps_bad_rows;
    let (mut found, mut rows, mut drift) = survey(files, Survey::default(), keeps_bad_rows)?;
    if found.needs_case {
        (found, rows, drift) = survey(files, Survey::heeding_case(), keeps_bad_rows)?;
    }
    drift.check(targets, findings)?;
    let mut fields = found.finish(targets, findings)?;
    if fields.is_empty() {
        // A file without records has whatever columns it is bound for.
        let mut names: Vec<_> =
            targets.by_name.keys().chain(targets.by_position.iter().map(|it| &it.name)).collect();
        names[..targets.by_name.len()].sort();
        fields = names.into_iter().map(|name| Field::new(name, DataType::Null, true)).collect();
    }
    if fields.is_empty() {
        return Err(Error::data(format!("{} has no object with a field", files[0].path)));
    }
    fields.iter().for_each(|field| findings.note_guess(field.name(), false));
    Ok(unshaped.with_shape(fields, rows))
}

pub(super) fn reopen(options: Options, detected: &serde_json::Value) -> Result<OpenedFiles> {
    let (fields, rows): (Blob, usize) = unpack(detected)?;
    Ok(JsonFiles::new(options)?.with_shape(fields.schema()?.fields().clone(), rows))
}

impl JsonFiles {
    fn new(options: Options) -> Result<Self> {
        let mut rest = options.clone();
        let encoding = Unmarked::Guessed.or_option(&mut rest)?;
        let given = GivenForms::of_dates(&mut rest)?;
        let files = TextFile::all(&rest, encoding)?;
        rest.finish()?;
        let (keeps_bad_rows, schema) = (options.keeps_bad_rows, Arc::new(Schema::empty()));
        Ok(Self { options, files, fields: Fields::empty(), schema, rows: 0, given, keeps_bad_rows })
    }

    fn with_shape(self, fields: Fields, rows: usize) -> OpenedFiles {
        let notes = if self.keeps_bad_rows { &Note::ALL[..] } else { &[] };
        OpenedFiles::new(&fields.clone(), notes, |schema| Self { fields, schema, rows, ..self })
    }
}

/// Also counts the records.
fn survey(
    files: &[Arc<TextFile>],
    mut survey: Survey,
    keeps_bad_rows: bool,
) -> Result<(Survey, usize, Drift)> {
    let mut rows = 0;
    let mut drift = Drift::default();
    for file in files {
        let mut records = Records::open(file)?;
        let before = survey.records();
        while let Some(Record { line, text }) = records.next()? {
            rows += 1;
            match syntax::parse(text, |reader| survey.add(&file.path, line, reader)) {
                _ if survey.needs_case && !survey.heeds_case => return Ok((survey, rows, drift)),
                Err(syntax::Fault::Record(_)) if keeps_bad_rows => {}
                Err(syntax::Fault::Record(message) | syntax::Fault::Limit(message)) => {
                    return Err(Error::input(&file.path, line, None, message));
                }
                Ok(()) => {}
            }
        }
        drift.add(&file.path, survey.names_since(before));
    }
    Ok((survey, rows, drift))
}

impl JsonFiles {
    /// Reads until a batch has dates that fit only one order. The reader that asks will meet any error itself.
    fn find_order(&self, file: &Arc<TextFile>) -> Option<Order> {
        let mut records = Records::open(file).ok()?;
        let mut poll = Poll::default();
        loop {
            let mut builder = Builder::new(&DataType::Struct(self.fields.clone()));
            let mut rows = 0;
            let mut bytes = 0;
            while rows < BATCH_ROWS
                && bytes < MAX_RECORD_BYTES
                && let Some(Record { text, .. }) = records.next().ok()?
            {
                let _ = builder.add_text(text);
                rows += 1;
                bytes += text.len();
            }
            builder.poll_dates(&mut poll);
            if rows == 0 || poll.winner().is_some() {
                return poll.winner().map(|position| Order::BOTH[position]);
            }
        }
    }

    fn next_batch(
        &self,
        records: &mut Records,
        order: &OnceCell<Option<Order>>,
        request: &Request,
    ) -> Result<Option<RecordBatch>> {
        let mut builder = Builder::new(&DataType::Struct(self.fields.clone()));
        let mut raw = StringViewBuilder::new();
        let mut lines = Vec::new();
        let mut faults = Vec::new();
        let mut bytes = 0;
        while lines.len() < BATCH_ROWS
            && bytes < MAX_RECORD_BYTES
            && let Some(Record { line, text }) = records.next()?
        {
            let added = builder.add_text(text);
            if self.keeps_bad_rows {
                // Several lines in a reject say that they may be several records.
                let text = syntax::as_written(text);
                raw.append_value(if added.is_ok() { text.replace(['\n', '\r'], " ") } else { text });
            }
            faults.extend(added.err().map(|message| Fault { row: lines.len(), line, field: None, message }));
            bytes += text.len();
            lines.push(line as i64);
        }
        let path = &records.file.path;
        let rows = lines.len();
        let find_order = || self.given.order().or_else(|| self.find_order(&records.file));
        let notation = PlainNumbers(|| *order.get_or_init(find_order));
        let objects = builder.finish("", &notation, &|column| self.given.pattern(column), &mut faults)?;
        faults.sort_by_key(|fault| fault.row);
        if let Some(first) = faults.first().filter(|_| !self.keeps_bad_rows) {
            return Err(Error::input(path, lines[first.row] as u64, first.field.as_deref(), &first.message));
        }
        let notes = [
            repeat(path, rows),
            Arc::new(Int64Array::from(lines)),
            Arc::new(raw.finish()),
            errors_by_row(&faults, rows),
        ];
        let all = [objects.as_struct().columns(), &notes].concat();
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

    fn row_bytes(&self, _columns: &[usize]) -> usize {
        self.files.iter().map(|file| file.size as usize).sum::<usize>() / self.rows.max(1)
    }

    /// A file can only be read whole.
    fn part_sizes(&self) -> Vec<u64> {
        vec![1; self.files.len()]
    }

    fn least_share(&self) -> u64 {
        1
    }

    fn recipe(&self) -> Option<Recipe> {
        let fields = Blob::of_rows(&Schema::new(self.fields.clone()), &[]).ok()?;
        FilesRecipe::of(Reading::Json, &self.options, pack((fields, self.rows))?)
    }

    fn read(self: Arc<Self>, piece: Piece, request: Arc<Request>) -> Result<Batches> {
        let mut records = Records::open(&self.files[piece.part])?;
        let order = OnceCell::new();
        Ok(Box::new(std::iter::from_fn(move || self.next_batch(&mut records, &order, &request).transpose())))
    }
}
