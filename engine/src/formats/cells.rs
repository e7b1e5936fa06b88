//! Turns one field of a batch of records into an Arrow array.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BinaryArray, BooleanArray, NullBufferBuilder, PrimitiveArray};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{self as arrow, ArrowPrimitiveType};

use super::columns::FileColumn;
use super::records::{Fault, Quoting, Records, Span, quote};
use super::text_column::TextColumn;
use super::values::notation::{dates, numbers};
use super::values::{Mark, Marking, Notation, Pattern, Problem, Settled, parse, temporal};
use super::worksheet::{Worksheet, is_error, is_typed};
use crate::common::{ColumnType, as_sql, parse_interval};

/// Records together with the text that they point into.
pub(super) struct Fields<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub records: &'a Records,
    /// The line of each span, where a record has several.
    pub field_lines: Option<&'a [u64]>,
    /// Which field of a record holds each declared column, if not the one in the same position, and if any does.
    pub order: Option<&'a [Option<usize>]>,
    pub quoting: Quoting,
    /// Without one, only the plain forms of numbers and dates are read.
    pub notation: Option<&'a dyn Notation>,
    pub worksheet: Option<&'a Worksheet>,
}

/// One column's values from a format that has no records of plain fields.
#[derive(Default)]
pub(super) struct Texts {
    text: String,
    records: Records,
}

impl Texts {
    /// A fault in the value is given to `row`.
    pub fn push(&mut self, value: Option<&str>, row: usize) {
        let start = self.text.len();
        self.text.push_str(value.unwrap_or_default());
        self.records
            .spans
            .push(value.map_or(Span::default(), |_| Span::new(start, self.text.len()).with(Span::PRESENT)));
        self.records.lines.push(row as u64);
    }

    pub fn truncate(&mut self, values: usize) {
        self.records.spans.truncate(values);
        self.records.lines.truncate(values);
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.records.spans.iter().map(|span| &self.text[span.range()])
    }

    pub fn convert(
        &self,
        column: &FileColumn,
        notation: &dyn Notation,
        pattern: Option<&Pattern>,
        faults: &mut Vec<Fault>,
    ) -> ArrayRef {
        let text = &*self.text;
        let records = &self.records;
        let quoting = Quoting::default();
        let known = faults.len();
        let fields = &Fields {
            path: "",
            text,
            records,
            field_lines: None,
            order: None,
            quoting,
            notation: Some(notation),
            worksheet: None,
        };
        let values = Cells { column, fields, field: 0, pattern, faults }.convert(true);
        faults[known..].iter_mut().for_each(|fault| fault.row = fault.line as usize);
        values
    }
}

/// A bad value becomes NULL, and adds to the faults.
pub(super) struct Cells<'a> {
    pub column: &'a FileColumn,
    pub fields: &'a Fields<'a>,
    pub field: usize,
    pub pattern: Option<&'a Pattern>,
    pub faults: &'a mut Vec<Fault>,
}

impl Cells<'_> {
    /// An array of text is left empty unless it is `wanted`.
    pub fn convert(&mut self, wanted: bool) -> ArrayRef {
        let known = self.faults.len();
        if self.column.refuses_codes {
            self.refuse_codes();
        }
        let values = self.values(wanted);
        if self.fields.worksheet.is_some() {
            // The fault of a cell with an error takes the place of any other.
            let spans: Vec<_> = self.fields.records.column(self.field).collect();
            let own = self.faults.split_off(known);
            self.faults.extend(own.into_iter().filter(|fault| !is_error(spans[fault.row], self.fields.text)));
            self.refuse_errors();
        }
        values
    }

    pub fn refuse_errors(&mut self) {
        let Fields { text, records, worksheet: Some(sheet), .. } = self.fields else { return };
        for (row, span) in records.column(self.field).enumerate().filter(|(_, span)| is_error(*span, text)) {
            self.add_fault(row, sheet.describe_error(&text[span.range()], records.lines[row], self.field));
        }
    }

    fn values(&mut self, wanted: bool) -> ArrayRef {
        match (&self.column.data_type, self.pattern) {
            (ColumnType::Boolean, _) => {
                let (flags, nulls) = self.parse(parse::boolean);
                Arc::new(BooleanArray::new(flags.into(), nulls))
            }
            (ColumnType::Binary, _) => {
                let (bytes, nulls) = self.parse(parse::hexadecimal);
                let (offsets, bytes, _) = BinaryArray::from_iter_values(bytes).into_parts();
                Arc::new(BinaryArray::new(offsets, bytes, nulls))
            }
            (ColumnType::Int8, _) => self.primitive::<arrow::Int8Type>(parse::integer),
            (ColumnType::Int16, _) => self.primitive::<arrow::Int16Type>(parse::integer),
            (ColumnType::Int32, _) => self.primitive::<arrow::Int32Type>(parse::integer),
            (ColumnType::Int64, _) => self.primitive::<arrow::Int64Type>(parse::integer),
            (ColumnType::Uint8, _) => self.primitive::<arrow::UInt8Type>(parse::integer),
            (ColumnType::Uint16, _) => self.primitive::<arrow::UInt16Type>(parse::integer),
            (ColumnType::Uint32, _) => self.primitive::<arrow::UInt32Type>(parse::integer),
            (ColumnType::Uint64, _) => self.primitive::<arrow::UInt64Type>(parse::integer),
            (ColumnType::Float32, _) => self.primitive::<arrow::Float32Type>(parse::float),
            (ColumnType::Float64, _) => self.primitive::<arrow::Float64Type>(parse::float),
            (&ColumnType::Decimal { precision, scale }, _) => {
                self.primitive::<arrow::Decimal128Type>(|text| parse::decimal(text, precision, scale))
            }
            (ColumnType::Date, None) => self.primitive::<arrow::Date32Type>(temporal::date),
            (ColumnType::Date, Some(pattern)) => {
                self.primitive::<arrow::Date32Type>(|text| pattern.date(text))
            }
            (ColumnType::Time, _) => self.primitive::<arrow::Time64MicrosecondType>(temporal::time),
            (ColumnType::Interval, _) => self.primitive::<arrow::IntervalMonthDayNanoType>(|text| {
                str::from_utf8(text).ok().and_then(parse_interval).ok_or(Problem::Malformed)
            }),
            (ColumnType::Timestamp, None) => {
                self.primitive::<arrow::TimestampMicrosecondType>(temporal::timestamp)
            }
            (ColumnType::TimestampUtc, None) => {
                self.primitive::<arrow::TimestampMicrosecondType>(temporal::timestamp_utc)
            }
            (kind, Some(pattern)) => {
                let zoned = *kind == ColumnType::TimestampUtc;
                self.primitive::<arrow::TimestampMicrosecondType>(|text| pattern.timestamp(text, zoned))
            }
            _ => self.text(wanted),
        }
    }

    fn refuse_codes(&mut self) {
        let Fields { text, records, .. } = self.fields;
        let name = &self.column.name;
        for (row, span) in records.column(self.field).enumerate() {
            let value = text[span.range()].trim();
            if matches!(value.as_bytes(), [b'0', b'0'..=b'9', ..]) {
                let message = format!(
                    "{} would lose its zero, as {} was guessed from an earlier file; declare the type with ALTER TABLE ... \
                     ALTER COLUMN {} TYPE",
                    quote(value),
                    self.column.data_type,
                    as_sql(name)
                );
                self.faults.push(Fault { row, line: records.lines[row], field: Some(name.clone()), message });
            }
        }
    }

    fn primitive<T: ArrowPrimitiveType>(
        &mut self,
        parse: impl Fn(&[u8]) -> Result<T::Native, Problem>,
    ) -> ArrayRef {
        let (values, nulls) = self.parse(parse);
        Arc::new(
            PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(self.column.data_type.to_arrow()),
        )
    }

    fn parse<T: Default + Clone>(
        &mut self,
        parse: impl Fn(&[u8]) -> Result<T, Problem>,
    ) -> (Vec<T>, Option<NullBuffer>) {
        let fields = self.fields;
        let doubts = self.doubts();
        let bytes = fields.text.as_bytes();
        let spans = fields.records.column(self.field);
        let mut values = vec![T::default(); spans.len()];
        let mut nulls = NullBufferBuilder::new(spans.len());
        let mut plain = String::new();
        let is_doubted = |text: &[u8]| doubts.is_some_and(|doubts| doubts(text));
        for (row, (span, value)) in spans.zip(&mut values).enumerate() {
            let text = &bytes[span.range()];
            let unpadded = if text.first() == Some(&b' ') { text.trim_ascii() } else { text };
            if let Some(Ok(parsed)) = (!unpadded.is_empty()).then(|| parse(unpadded))
                && !is_doubted(unpadded)
            {
                *value = parsed;
                continue;
            }
            // NULLs and other notations are left to this second try, which keeps the usual case short.
            if text.is_empty() && span.has(Span::PRESENT) && self.column.data_type == ColumnType::Binary {
                continue;
            } else if text.is_empty() {
                self.check_nullable(row);
            } else if let Some(parsed) = self.parse_again(row, span, &parse, &is_doubted, &mut plain) {
                *value = parsed;
                continue;
            }
            nulls.append_n_non_nulls(row - nulls.len());
            nulls.append_null();
        }
        nulls.append_n_non_nulls(values.len() - nulls.len());
        (values, nulls.finish())
    }

    /// Picks out the plain numbers that may mean something else in this file.
    fn doubts(&self) -> Option<fn(&[u8]) -> bool> {
        let notation = self.fields.notation.filter(|_| self.column.data_type.to_arrow().is_numeric())?;
        match notation.settled_marking() {
            Some(Marking::Known(Mark::Point) | Marking::Usual) => None,
            Some(Marking::Known(Mark::Comma)) => Some(|text| text.contains(&b'.')),
            Some(Marking::Open) | None => Some(numbers::may_have_thousands),
        }
    }

    #[inline(never)]
    fn parse_again<T>(
        &mut self,
        row: usize,
        span: Span,
        parse: &dyn Fn(&[u8]) -> Result<T, Problem>,
        is_doubted: &dyn Fn(&[u8]) -> bool,
        plain: &mut String,
    ) -> Option<T> {
        let text = self.fields.text[span.range()].trim();
        if text.is_empty() {
            self.check_nullable(row);
            return None;
        }
        let is_plain = self.fields.worksheet.is_some() && is_typed(span);
        let takes_dates = matches!(
            self.column.data_type,
            ColumnType::Date | ColumnType::Timestamp | ColumnType::TimestampUtc
        );
        let date =
            self.fields.worksheet.filter(|_| is_plain && takes_dates).and_then(|it| it.date_of_serial(text));
        let text = date.as_deref().unwrap_or(text);
        let notation = if is_plain { Some(&Settled::PLAIN as _) } else { self.fields.notation };
        let parsed = match parse(text.as_bytes()) {
            Ok(parsed) if is_plain || !is_doubted(text.as_bytes()) => return Some(parsed),
            first => match (self.respell(text, notation, plain), first) {
                (Ok(()), _) => parse(plain.as_bytes()),
                (Err(Problem::Malformed), Err(problem)) | (Err(problem), _) => Err(problem),
            },
        };
        parsed.map_err(|problem| self.add_fault(row, self.describe(span, problem))).ok()
    }

    fn respell(
        &self,
        text: &str,
        notation: Option<&dyn Notation>,
        plain: &mut String,
    ) -> Result<(), Problem> {
        let notation = notation.filter(|_| self.pattern.is_none()).ok_or(Problem::Malformed)?;
        match &self.column.data_type {
            ColumnType::Boolean | ColumnType::Binary | ColumnType::Interval => Err(Problem::Malformed),
            ColumnType::Date | ColumnType::Timestamp | ColumnType::TimestampUtc => {
                dates::respell_by(notation, text, plain)
            }
            ColumnType::Time => {
                plain.clear();
                dates::append_time(text, plain).ok_or(Problem::Malformed)
            }
            number => numbers::respell_by(notation, text, number.to_arrow().is_integer(), plain),
        }
    }

    fn text(&mut self, wanted: bool) -> ArrayRef {
        let fields = self.fields;
        let spans = fields.records.column(self.field);
        let mut builder = TextColumn::new(if wanted { spans.len() } else { 0 });
        // No shorter text can be at fault.
        let safe_bytes = match (&self.column.allowed, &self.column.data_type) {
            (Some(_), _) => None,
            (None, ColumnType::BoundedText(limit)) => Some(*limit as usize),
            _ => Some(usize::MAX),
        };
        for (row, span) in spans.enumerate() {
            if span.is_null() {
                self.check_nullable(row);
                wanted.then(|| builder.push_null());
                continue;
            }
            if safe_bytes.is_none_or(|most| span.range().len() > most)
                && let Err(message) = self.check_text(&span.text(fields.text, fields.quoting))
            {
                self.add_fault(row, message);
            }
            if wanted && span.has(Span::ESCAPED) {
                let text = span.text(fields.text, fields.quoting);
                builder.push(&text, 0..text.len());
            } else if wanted {
                builder.push(fields.text, span.range());
            }
        }
        Arc::new(builder.finish())
    }

    fn check_text(&self, text: &str) -> Result<(), String> {
        match (&self.column.allowed, &self.column.data_type) {
            (Some(allowed), _) if !allowed.iter().any(|value| value == text) => {
                Err(format!("{} is not one of {}", quote(text), allowed.join(", ")))
            }
            (_, kind @ ColumnType::BoundedText(limit))
                if text.len() as u64 > *limit && text.chars().count() as u64 > *limit =>
            {
                Err(format!("{} is too long for {kind}", quote(text)))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn check_nullable(&mut self, row: usize) {
        if !self.column.nullable {
            self.add_fault(row, "the value is empty or missing, and the column is NOT NULL".into());
        }
    }

    #[cold]
    fn add_fault(&mut self, row: usize, message: String) {
        let Fields { records, field_lines, .. } = self.fields;
        let line = field_lines.map_or(records.lines[row], |all| all[row * records.width() + self.field]);
        self.faults.push(Fault { row, line, field: Some(self.column.name.clone()), message });
    }

    fn describe(&self, span: Span, problem: Problem) -> String {
        let text = span.text(self.fields.text, self.fields.quoting);
        let kind = &self.column.data_type;
        let advice = if self.fields.notation.is_some() { "; another needs the option" } else { "" };
        let option = |name| if advice.is_empty() { String::new() } else { format!("{advice} {name}") };
        let form = match (self.pattern, kind) {
            (Some(pattern), _) => format!(" of the form {}", pattern.text),
            (None, ColumnType::Date) => format!(" of the form YYYY-MM-DD{}", option("dateformat")),
            (None, ColumnType::Binary) => " in hexadecimal digits".into(),
            (None, ColumnType::Interval) => ", such as 1 day 2 hours or 02:30:00".into(),
            (None, ColumnType::Time) => " of the form HH:MM:SS".into(),
            (None, ColumnType::Timestamp | ColumnType::TimestampUtc) => {
                format!(" of the form YYYY-MM-DD HH:MM:SS{}", option("timestampformat"))
            }
            _ => match self.fields.notation.and_then(|notation| notation.settled_marking()) {
                Some(Marking::Known(mark))
                    if numbers::fitting_marks(text.trim(), &mut String::new()) != [false; 2] =>
                {
                    format!(", since the file's decimal_separator is '{}'", mark.character())
                }
                _ => String::new(),
            },
        };
        let way_out = match problem {
            // Only delimited text has an order of fields, and that option.
            Problem::Malformed if self.fields.order.is_some() && parse::means_null(text.trim()) => {
                format!("; nullstr => '{}' reads it as NULL", text.trim())
            }
            Problem::Malformed if text.contains(['$', '€', '£', '¥', '%']) => {
                "; read the column as VARCHAR, and replace() the sign".into()
            }
            Problem::TooPrecise if text.contains(':') => "; read the column as VARCHAR, and CAST it".into(),
            Problem::TooPrecise if self.fields.worksheet.is_some() => {
                "; if a formula has left those digits, read the column as DOUBLE, and round() it".into()
            }
            _ => String::new(),
        };
        problem.describe(&text, kind, &form) + &way_out
    }
}
