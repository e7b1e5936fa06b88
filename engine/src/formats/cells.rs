//! Turns one field of a batch of records into an Arrow array.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BinaryArray, BooleanArray, NullBufferBuilder, PrimitiveArray};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{self as arrow, ArrowNativeType, ArrowNativeTypeOp, ArrowPrimitiveType};

use super::columns::FileColumn;
use super::quick::{Quick, Read};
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
                let (flags, nulls) =
                    self.parse(self.quick().one_by_one(|text| parse::boolean(text).ok()), parse::boolean);
                Arc::new(BooleanArray::new(flags.into(), nulls))
            }
            (ColumnType::Binary, _) => {
                let (bytes, nulls) = self.parse(self.quick().one_by_one(|_| None), parse::hexadecimal);
                let (offsets, bytes, _) = BinaryArray::from_iter_values(bytes).into_parts();
                Arc::new(BinaryArray::new(offsets, bytes, nulls))
            }
            (ColumnType::Int8, _) => self.integers::<arrow::Int8Type>(),
            (ColumnType::Int16, _) => self.integers::<arrow::Int16Type>(),
            (ColumnType::Int32, _) => self.integers::<arrow::Int32Type>(),
            (ColumnType::Int64, _) => self.integers::<arrow::Int64Type>(),
            (ColumnType::Uint8, _) => self.integers::<arrow::UInt8Type>(),
            (ColumnType::Uint16, _) => self.integers::<arrow::UInt16Type>(),
            (ColumnType::Uint32, _) => self.integers::<arrow::UInt32Type>(),
            (ColumnType::Uint64, _) => self.integers::<arrow::UInt64Type>(),
            (ColumnType::Float32, _) => self.primitive::<arrow::Float32Type>(parse::float),
            (ColumnType::Float64, _) => self.primitive::<arrow::Float64Type>(parse::float),
            (&ColumnType::Decimal { precision, scale }, _) => {
                let strict = |text: &[u8]| parse::decimal(text, precision, scale);
                let greatest = 10_i64.saturating_pow(precision.into()) - 1;
                let read = self.quick().numbers(scale, -greatest..=greatest);
                self.array::<arrow::Decimal128Type>(read, strict)
            }
            (ColumnType::Date, None) => self.array::<arrow::Date32Type>(self.quick().dates(), temporal::date),
            (ColumnType::Date, Some(pattern)) => {
                self.primitive::<arrow::Date32Type>(|text| pattern.date(text))
            }
            (ColumnType::Time, _) => self.primitive::<arrow::Time64MicrosecondType>(temporal::time),
            (ColumnType::Interval, _) => self.primitive::<arrow::IntervalMonthDayNanoType>(|text| {
                str::from_utf8(text).ok().and_then(parse_interval).ok_or(Problem::Malformed)
            }),
            (kind @ (ColumnType::Timestamp | ColumnType::TimestampUtc), None) => {
                let strict = if *kind == ColumnType::Timestamp {
                    temporal::timestamp
                } else {
                    temporal::timestamp_utc
                };
                self.array::<arrow::TimestampMicrosecondType>(self.quick().timestamps(), strict)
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

    fn integers<T: ArrowPrimitiveType<Native: TryFrom<i64> + TryFrom<i128>>>(&mut self) -> ArrayRef {
        let [least, greatest] = [T::Native::MIN_TOTAL_ORDER, T::Native::MAX_TOTAL_ORDER]
            .map(|it| it.to_i64().unwrap_or(i64::MAX));
        self.array::<T>(self.quick().numbers(0, least..=greatest), parse::integer)
    }

    fn primitive<T: ArrowPrimitiveType>(
        &mut self,
        parse: impl Fn(&[u8]) -> Result<T::Native, Problem>,
    ) -> ArrayRef {
        self.array::<T>(self.quick().one_by_one(|_| None), parse)
    }

    fn quick(&self) -> Quick<'_> {
        Quick { text: self.fields.text.as_bytes(), records: self.fields.records, field: self.field }
    }

    fn array<T: ArrowPrimitiveType>(
        &mut self,
        read: Read<T::Native>,
        parse: impl Fn(&[u8]) -> Result<T::Native, Problem>,
    ) -> ArrayRef {
        let (values, nulls) = self.parse(read, parse);
        Arc::new(
            PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(self.column.data_type.to_arrow()),
        )
    }

    fn parse<T: Default + Clone>(
        &mut self,
        Read { mut values, mut left }: Read<T>,
        parse: impl Fn(&[u8]) -> Result<T, Problem>,
    ) -> (Vec<T>, Option<NullBuffer>) {
        let Fields { text, records, .. } = self.fields;
        let doubts = self.doubts();
        // Only a point can be in doubt.
        let is_safe = doubts.is_none() || self.column.data_type.to_arrow().is_integer();
        let is_doubted = |text: &[u8]| doubts.is_some_and(|doubts| doubts(text));
        if !is_safe {
            let spans = records.column(self.field).enumerate();
            left.extend(
                spans.filter(|(_, span)| is_doubted(&text.as_bytes()[span.range()])).map(|(row, _)| row),
            );
            left.sort_unstable();
            left.dedup();
        }
        let mut nulls = NullBufferBuilder::new(values.len());
        let mut plain = String::new();
        let width = records.width();
        for row in left {
            let span = records.spans[row * width + self.field];
            let text = &text.as_bytes()[span.range()];
            let unpadded = if text.first() == Some(&b' ') { text.trim_ascii() } else { text };
            if let Some(Ok(parsed)) = (!unpadded.is_empty()).then(|| parse(unpadded))
                && !is_doubted(unpadded)
            {
                values[row] = parsed;
                continue;
            }
            // NULLs and other notations are left to this last try, which keeps the usual case short.
            if text.is_empty() && span.has(Span::PRESENT) && self.column.data_type == ColumnType::Binary {
                continue;
            } else if text.is_empty() {
                self.check_nullable(row);
            } else if let Some(parsed) = self.parse_again(row, span, &parse, &is_doubted, &mut plain) {
                values[row] = parsed;
                continue;
            }
            values[row] = T::default();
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
        // No shorter text can be at fault.
        let safe_bytes = match (&self.column.allowed, &self.column.data_type) {
            (None, ColumnType::BoundedText(limit)) => *limit as usize,
            _ => usize::MAX,
        };
        let allowed = self.column.allowed.as_deref();
        if wanted || allowed.is_some() {
            if let Some(texts) = TextColumn::of_all(fields.text, spans.clone(), safe_bytes)
                && (self.column.nullable || !texts.has_nulls())
                && allowed.is_none_or(|allowed| texts.has_only(allowed))
            {
                return Arc::new(texts.finish());
            }
        } else {
            let needs_a_look =
                |span: Span| span.is_null() & !self.column.nullable | (span.range().len() > safe_bytes);
            if !spans.clone().fold(false, |any, span| any | needs_a_look(span)) {
                return Arc::new(TextColumn::new(0).finish());
            }
        }
        let mut builder = TextColumn::new(if wanted { spans.len() } else { 0 });
        for (row, span) in spans.enumerate() {
            if span.is_null() {
                self.check_nullable(row);
                wanted.then(|| builder.push_null());
                continue;
            }
            if (allowed.is_some() || span.range().len() > safe_bytes)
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
