//! Turns a batch of records into Arrow arrays, a column at a time, and reports the rows that are at fault.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringViewArray, new_null_array};
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};

use super::cells::{Cells, Fields};
use super::columns::{FileColumn, parse_columns};
use super::json::read_cells;
use super::notes::{Note, errors_by_row, repeat};
use super::options::Options;
use super::records::{Fault, Quoting, Records};
use super::values::{Mark, Order, Pattern};
use crate::common::{ColumnType, Error, Request, Result, fold_case};

/// The options that every format shares: the columns, and how their values are written.
#[derive(Debug)]
pub(super) struct Converter {
    pub columns: Vec<FileColumn>,
    /// They follow the declared columns, under these names.
    notes: Vec<(&'static str, Note)>,
    /// A bad row is handed on with its errors, and does not stop the statement.
    pub keeps_bad_rows: bool,
    pub given: GivenForms,
}

/// What the options say of how values are written.
#[derive(Debug)]
pub(super) struct GivenForms {
    pub mark: Option<Mark>,
    pub date: Option<Pattern>,
    pub timestamp: Option<Pattern>,
}

impl GivenForms {
    pub fn new(options: &mut Options) -> Result<Self> {
        Ok(Self { mark: given_mark(options)?, ..Self::of_dates(options)? })
    }

    pub fn of_dates(options: &mut Options) -> Result<Self> {
        Ok(Self {
            mark: None,
            date: options.text("dateformat")?.map(Pattern::new).transpose()?,
            timestamp: options.text("timestampformat")?.map(Pattern::new).transpose()?,
        })
    }

    /// A pattern for dates also tells the order in timestamps, and the reverse.
    pub fn order(&self) -> Option<Order> {
        self.date.iter().chain(&self.timestamp).find_map(|pattern| Order::of_pattern(&pattern.text))
    }

    pub fn pattern(&self, column: &FileColumn) -> Option<&Pattern> {
        match column.data_type {
            _ if column.ignores_pattern => None,
            ColumnType::Date => self.date.as_ref(),
            ColumnType::Timestamp | ColumnType::TimestampUtc => self.timestamp.as_ref(),
            _ => None,
        }
    }
}

impl Converter {
    pub fn new(options: &mut Options, example: &str) -> Result<Self> {
        let columns = match options.declared.clone() {
            Some(declared) => Ok(declared),
            None => parse_columns(&options.required_text("columns", example)?),
        };
        let mut notes = Vec::new();
        for (name, note) in [("filename", Note::File), ("line", Note::Line)] {
            notes.extend(options.flag(name)?.unwrap_or(false).then_some((name, note)));
        }
        notes.extend(Note::ALL.iter().filter(|_| options.keeps_bad_rows).map(|&note| (note.name(), note)));
        let converter = Self {
            columns: columns.map_err(|error| options.error(error.context("option columns")))?,
            notes,
            keeps_bad_rows: options.keeps_bad_rows,
            given: GivenForms::new(options)?,
        };
        let schema = converter.schema();
        let mut names = HashSet::new();
        match schema.fields().iter().find(|field| !names.insert(field.name())) {
            Some(twice) => Err(options.error(format!("two columns are named {}", twice.name()))),
            None => Ok(converter),
        }
    }

    /// As they were declared, without the notes that only the engine sees.
    pub fn column_names(&self) -> Vec<String> {
        let asked_for =
            self.notes.iter().filter(|(name, _)| !Note::is_name(name)).map(|(name, _)| (*name).into());
        self.columns.iter().map(|column| column.name.clone()).chain(asked_for).collect()
    }

    pub fn schema(&self) -> SchemaRef {
        let declared = |c: &FileColumn| {
            Field::new(fold_case(&c.name), c.arrow_type(), c.nullable || self.keeps_bad_rows)
        };
        let notes = self.notes.iter().map(|(name, note)| note.field().with_name(*name));
        Arc::new(Schema::new(self.columns.iter().map(declared).chain(notes).collect::<Vec<_>>()))
    }

    /// For a format in which nothing is detected.
    pub fn fields<'a>(&'a self, path: &'a str, text: &'a str, records: &'a Records) -> Fields<'a> {
        let notation = self.given.mark.as_ref().map(|mark| mark as _);
        Fields {
            path,
            text,
            records,
            field_lines: None,
            order: None,
            quoting: Quoting::default(),
            notation,
            worksheet: None,
        }
    }

    /// Checks every column, requested or not, so that whether a file is accepted does not depend on the query.
    pub fn convert(&self, fields: &Fields, request: &Request) -> Result<RecordBatch> {
        let records = fields.records;
        let mut faults = Vec::new();
        let mut wanted = vec![false; self.columns.len() + self.notes.len()];
        request.columns.iter().for_each(|&position| wanted[position] = true);
        let convert = |(position, column): (usize, &FileColumn)| match fields
            .order
            .map_or(Some(position), |order| order[position])
        {
            Some(field) if column.is_empty => {
                // It may be empty but for cells with an error.
                Cells { column, fields, field, pattern: None, faults: &mut faults }.refuse_errors();
                Ok(new_null_array(&column.arrow_type(), records.len()))
            }
            Some(field) if column.arrow_type().is_nested() => read_cells(column, fields, field, &mut faults),
            Some(field) => {
                let pattern = self.given.pattern(column);
                Ok(Cells { column, fields, field, pattern, faults: &mut faults }.convert(wanted[position]))
            }
            None => Ok(new_null_array(&column.arrow_type(), records.len())),
        };
        let arrays = self.columns.iter().enumerate().map(convert).collect::<Result<Vec<_>>>()?;
        // A record that could not be split has no values to speak of.
        faults.retain(|fault| records.faults.binary_search_by_key(&fault.row, |whole| whole.row).is_err());
        faults.extend_from_slice(&records.faults);
        faults.sort_by_key(|fault| fault.row);
        if let Some(first) = faults.first().filter(|_| !self.keeps_bad_rows) {
            return Err(Error::input(fields.path, first.line, first.field.as_deref(), &first.message));
        }
        let array = |&position: &usize| match position.checked_sub(self.columns.len()) {
            None => arrays[position].clone(),
            Some(note) => note_array(self.notes[note].1, fields, &faults),
        };
        request.batch(request.columns.iter().map(array).collect(), records.len())
    }
}

fn note_array(note: Note, Fields { path, text, records, .. }: &Fields, faults: &[Fault]) -> ArrayRef {
    match note {
        Note::File => repeat(path, records.len()),
        Note::Line => Arc::new(Int64Array::from_iter_values(records.lines.iter().map(|&line| line as i64))),
        Note::Raw => {
            let raw = |row: usize| records.raw.get(row).map(|span| &text[span.range()]);
            Arc::new((0..records.len()).map(raw).collect::<StringViewArray>())
        }
        Note::Errors => errors_by_row(faults, records.len()),
    }
}

/// What the options `decimal_separator` and `thousands` say.
fn given_mark(options: &mut Options) -> Result<Option<Mark>> {
    let decimal = options.text("decimal_separator")?;
    let thousands = options.text("thousands")?;
    match (decimal.as_deref(), thousands.as_deref()) {
            (Some("."), None | Some("," | " " | "'")) | (None, Some(",")) => Ok(Some(Mark::Point)),
            (Some(","), None | Some("." | " " | "'")) | (None, Some(".")) => Ok(Some(Mark::Comma)),
            (None, None | Some(" " | "'")) => Ok(None),
            _ => Err(options.error(
                "option decimal_separator is a point or a comma, and thousands is the other, a space or an apostrophe",
            )),
        }
}
