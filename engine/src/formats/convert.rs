//! Turns the fields of a batch of records into Arrow arrays, a column at a time.

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, BooleanArray, Int64Array, NullBufferBuilder, PrimitiveArray, RecordBatch, StringViewArray,
    StringViewBuilder, new_null_array,
};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{self as arrow, ArrowPrimitiveType, DataType, Field, Schema, SchemaRef};

use super::columns::{FileColumn, parse_columns};
use super::options::Options;
use super::records::{Records, Span, quote};
use super::temporal::{self, Pattern};
use super::values::{self, Problem};
use crate::error::{Error, Result};
use crate::scan::Request;
use crate::storage::fold_case;
use crate::types::ColumnType;

/// The options that every format shares: the columns, and how their values are written.
#[derive(Debug)]
pub(super) struct Converter {
    pub columns: Vec<FileColumn>,
    /// They follow the declared columns.
    origins: Vec<Origin>,
    date_pattern: Option<Pattern>,
    timestamp_pattern: Option<Pattern>,
}

#[derive(Debug, Clone, Copy)]
enum Origin {
    Filename,
    Line,
}

/// Records together with the text that they point into.
pub(super) struct Fields<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub records: &'a Records,
    /// The line of each span, where a record has several.
    pub field_lines: Option<&'a [u64]>,
    /// Which field of a record holds each declared column, if not the one in the same position, and if any does.
    pub order: Option<&'a [Option<usize>]>,
    /// The character that is doubled in [`Span::ESCAPED`] fields.
    pub quote: char,
}

struct BadValue {
    row: usize,
    message: String,
}

impl Converter {
    pub fn new(options: &mut Options, example: &str) -> Result<Self> {
        let columns = match options.declared.clone() {
            Some(declared) => Ok(declared),
            None => parse_columns(&options.required_text("columns", example)?),
        };
        let mut origins = Vec::new();
        for (name, origin) in [("filename", Origin::Filename), ("line", Origin::Line)] {
            origins.extend(options.flag(name)?.unwrap_or(false).then_some(origin));
        }
        let converter = Self {
            columns: columns.map_err(|error| options.error(error.context("option columns")))?,
            origins,
            date_pattern: options.text("dateformat")?.map(Pattern::new).transpose()?,
            timestamp_pattern: options.text("timestampformat")?.map(Pattern::new).transpose()?,
        };
        let schema = converter.schema();
        let mut names = schema.fields().iter().map(|field| field.name()).enumerate();
        match names.find(|(position, name)| schema.index_of(name).is_ok_and(|first| first != *position)) {
            Some((_, name)) => Err(options.error(format!("two columns are named {name}"))),
            None => Ok(converter),
        }
    }

    pub fn schema(&self) -> SchemaRef {
        let declared =
            self.columns.iter().map(|c| Field::new(fold_case(&c.name), c.arrow_type(), c.nullable));
        let origins = self.origins.iter().map(|origin| match origin {
            Origin::Filename => Field::new("filename", DataType::Utf8View, false),
            Origin::Line => Field::new("line", DataType::Int64, false),
        });
        Arc::new(Schema::new(declared.chain(origins).collect::<Vec<_>>()))
    }

    /// Checks every column, requested or not, so that whether a file is accepted does not depend on the query.
    pub fn convert(&self, fields: &Fields, request: &Request) -> Result<RecordBatch> {
        let mut arrays = Vec::with_capacity(self.columns.len() + self.origins.len());
        let mut first_bad: Option<(usize, BadValue)> = None;
        for (position, column) in self.columns.iter().enumerate() {
            let Some(field) =
                fields.order.map_or(Some(position), |order| order[position]).filter(|_| !column.is_empty)
            else {
                arrays.push(new_null_array(&column.arrow_type(), fields.records.len()));
                continue;
            };
            match self.convert_column(column, fields, field, request.columns.contains(&position)) {
                Ok(array) => arrays.push(array),
                Err(bad) if first_bad.as_ref().is_none_or(|(_, first)| bad.row < first.row) => {
                    first_bad = Some((position, bad));
                }
                Err(_) => {}
            }
        }
        let lines = &fields.records.lines;
        if let Some((position, bad)) = first_bad {
            let line =
                fields.field_lines.map_or(lines[bad.row], |all| all[bad.row * self.columns.len() + position]);
            return Err(Error::input(fields.path, line, Some(&self.columns[position].name), bad.message));
        }
        let array = |&position: &usize| -> ArrayRef {
            match position.checked_sub(self.columns.len()).map(|extra| self.origins[extra]) {
                None => arrays[position].clone(),
                Some(Origin::Filename) => Arc::new(repeat(fields.path, lines.len())),
                Some(Origin::Line) => {
                    Arc::new(Int64Array::from_iter_values(lines.iter().map(|&line| line as i64)))
                }
            }
        };
        request.batch(request.columns.iter().map(array).collect(), lines.len())
    }

    fn convert_column(
        &self,
        column: &FileColumn,
        fields: &Fields,
        field: usize,
        wanted: bool,
    ) -> Result<ArrayRef, BadValue> {
        let pattern = match column.data_type {
            ColumnType::Date => self.date_pattern.as_ref(),
            ColumnType::Timestamp | ColumnType::TimestampUtc => self.timestamp_pattern.as_ref(),
            _ => None,
        };
        let cells = Cells { column, fields, field, pattern };
        match (&column.data_type, pattern) {
            (ColumnType::Boolean, _) => {
                let (flags, nulls) = cells.parse(values::boolean)?;
                Ok(Arc::new(BooleanArray::new(flags.into(), nulls)))
            }
            (ColumnType::Int8, _) => cells.primitive::<arrow::Int8Type>(values::integer),
            (ColumnType::Int16, _) => cells.primitive::<arrow::Int16Type>(values::integer),
            (ColumnType::Int32, _) => cells.primitive::<arrow::Int32Type>(values::integer),
            (ColumnType::Int64, _) => cells.primitive::<arrow::Int64Type>(values::integer),
            (ColumnType::Uint8, _) => cells.primitive::<arrow::UInt8Type>(values::integer),
            (ColumnType::Uint16, _) => cells.primitive::<arrow::UInt16Type>(values::integer),
            (ColumnType::Uint32, _) => cells.primitive::<arrow::UInt32Type>(values::integer),
            (ColumnType::Uint64, _) => cells.primitive::<arrow::UInt64Type>(values::integer),
            (ColumnType::Float32, _) => cells.primitive::<arrow::Float32Type>(values::float),
            (ColumnType::Float64, _) => cells.primitive::<arrow::Float64Type>(values::float),
            (&ColumnType::Decimal { precision, scale }, _) => {
                cells.primitive::<arrow::Decimal128Type>(|text| values::decimal(text, precision, scale))
            }
            (ColumnType::Date, None) => cells.primitive::<arrow::Date32Type>(temporal::date),
            (ColumnType::Date, Some(pattern)) => {
                cells.primitive::<arrow::Date32Type>(|text| pattern.date(text))
            }
            (ColumnType::Time, _) => cells.primitive::<arrow::Time64MicrosecondType>(temporal::time),
            (ColumnType::Timestamp, None) => {
                cells.primitive::<arrow::TimestampMicrosecondType>(temporal::timestamp)
            }
            (ColumnType::TimestampUtc, None) => {
                cells.primitive::<arrow::TimestampMicrosecondType>(temporal::timestamp_utc)
            }
            (kind, Some(pattern)) => {
                let zoned = *kind == ColumnType::TimestampUtc;
                cells.primitive::<arrow::TimestampMicrosecondType>(|text| pattern.timestamp(text, zoned))
            }
            _ => cells.text(wanted),
        }
    }
}

/// Every row refers to one copy of the text.
fn repeat(text: &str, rows: usize) -> StringViewArray {
    let mut builder = StringViewBuilder::with_capacity(rows).with_fixed_block_size(text.len().max(1) as u32);
    // It fails only past 4 GiB, which no path is.
    let _ = builder.try_append_value_n(text, rows);
    builder.finish()
}

/// One column of a batch of records.
struct Cells<'a> {
    column: &'a FileColumn,
    fields: &'a Fields<'a>,
    field: usize,
    pattern: Option<&'a Pattern>,
}

impl Cells<'_> {
    fn primitive<T: ArrowPrimitiveType>(
        &self,
        parse: impl Fn(&[u8]) -> Result<T::Native, Problem>,
    ) -> Result<ArrayRef, BadValue> {
        let (values, nulls) = self.parse(parse)?;
        Ok(Arc::new(
            PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(self.column.data_type.to_arrow()),
        ))
    }

    fn parse<T: Default + Clone>(
        &self,
        parse: impl Fn(&[u8]) -> Result<T, Problem>,
    ) -> Result<(Vec<T>, Option<NullBuffer>), BadValue> {
        let bytes = self.fields.text.as_bytes();
        let spans = self.fields.records.column(self.field);
        let mut values = vec![T::default(); spans.len()];
        let mut nulls = NullBufferBuilder::new(spans.len());
        for (row, (span, value)) in spans.zip(&mut values).enumerate() {
            let text = &bytes[span.range()];
            if let Ok(parsed) = parse(text) {
                *value = parsed;
                continue;
            }
            // Spaces and NULLs are left to this second try, which keeps the usual case short.
            let trimmed = text.trim_ascii();
            if trimmed.is_empty() {
                self.check_nullable(row)?;
                nulls.append_n_non_nulls(row - nulls.len());
                nulls.append_null();
            } else {
                *value = parse(trimmed).map_err(|problem| self.bad_value(row, span, problem))?;
            }
        }
        nulls.append_n_non_nulls(values.len() - nulls.len());
        Ok((values, nulls.finish()))
    }

    /// The array is left empty unless it is `wanted`.
    fn text(&self, wanted: bool) -> Result<ArrayRef, BadValue> {
        let spans = self.fields.records.column(self.field);
        let mut builder = StringViewBuilder::with_capacity(if wanted { spans.len() } else { 0 });
        let restricted = self.column.allowed.is_some() || self.column.data_type != ColumnType::Text;
        for (row, span) in spans.enumerate() {
            if span.is_null() {
                self.check_nullable(row)?;
                if wanted {
                    builder.append_null();
                }
            } else if wanted || restricted {
                let text = span.text(self.fields.text, self.fields.quote);
                if restricted {
                    self.check_text(&text).map_err(|message| BadValue { row, message })?;
                }
                if wanted {
                    builder.append_value(&text);
                }
            }
        }
        Ok(Arc::new(builder.finish()))
    }

    fn check_text(&self, text: &str) -> Result<(), String> {
        match (&self.column.allowed, &self.column.data_type) {
            (Some(allowed), _) if !allowed.iter().any(|value| value == text) => {
                Err(format!("{} is not one of {}", quote(text), allowed.join(", ")))
            }
            (_, kind @ ColumnType::BoundedText(limit)) if text.chars().count() as u64 > *limit => {
                Err(format!("{} is too long for {kind}", quote(text)))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn check_nullable(&self, row: usize) -> Result<(), BadValue> {
        if self.column.nullable {
            return Ok(());
        }
        Err(BadValue { row, message: "the value is empty or missing, and the column is NOT NULL".into() })
    }

    #[cold]
    fn bad_value(&self, row: usize, span: Span, problem: Problem) -> BadValue {
        let (value, kind) = (quote(&span.text(self.fields.text, self.fields.quote)), &self.column.data_type);
        let form = match (self.pattern, kind) {
            (Some(pattern), _) => format!(" of the form {}", pattern.text),
            (None, ColumnType::Date) => " of the form YYYY-MM-DD".into(),
            (None, ColumnType::Time) => " of the form HH:MM:SS".into(),
            (None, ColumnType::Timestamp | ColumnType::TimestampUtc) => {
                " of the form YYYY-MM-DD HH:MM:SS".into()
            }
            _ => String::new(),
        };
        let message = match problem {
            Problem::Malformed => format!("{value} is not a valid {kind}{form}"),
            Problem::OutOfRange => format!("{value} is out of range for {kind}"),
            Problem::TooPrecise => format!("{value} has more digits than {kind} can keep"),
        };
        BadValue { row, message }
    }
}
