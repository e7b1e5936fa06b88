//! `read_csv`: fields between delimiters, optionally quoted as in RFC 4180.
//!
//! A reader that starts in the middle of a file first passes over all that comes before. That costs
//! little where there are no quotes, and is the only way to know both its line and whether a line
//! end lies within quotes.

use std::ops::Range;

use datafusion::arrow::array::RecordBatch;

use super::blocks::{Block, Blocks, Taken, after_line_end, count_line_ends};
use super::convert::{Converter, Fields};
use super::file_source::Format;
use super::options::Options;
use super::records::{Records, Span, quote};
use super::specials::Specials;
use crate::error::{Error, Result};
use crate::scan::{BATCH_ROWS, Request};
use crate::storage::fold_case;

#[derive(Debug)]
pub(super) struct Delimited {
    converter: Converter,
    delimiter: u8,
    quote: Option<u8>,
    /// `None` takes the first record for a header if it holds the declared names.
    header: Option<bool>,
    /// The header may have no field but the declared ones.
    exact_header: bool,
    may_lack_columns: bool,
    skip: usize,
    null_text: Option<String>,
    quoted_nulls: bool,
}

pub(super) struct Cursor {
    path: String,
    blocks: Blocks,
    end: u64,
    records: Records,
    header: Option<Header>,
}

struct Header {
    names: Vec<String>,
    /// The field of each declared column.
    order: Vec<Option<usize>>,
}

/// What one call to [`Delimited::split`] should do.
struct Job<'a> {
    path: &'a str,
    max_records: usize,
    /// The names of a record's fields, if their number is to be checked.
    fields: Option<&'a [&'a str]>,
}

impl Format for Delimited {
    const COLUMNS_EXAMPLE: &str = "id INT, name VARCHAR";
    const LEAST_SHARE: u64 = 512 * 1024;
    type Cursor = Cursor;

    fn new(options: &mut Options, converter: Converter) -> Result<Self> {
        if let Some(column) = converter.columns.iter().find(|column| !column.place.is_empty()) {
            return Err(options.error(column.error(format!("unexpected {}", column.place.join(" ")))));
        }
        let (delimiter, quote) = (options.character("delim", ",")?, options.character("quote", "\"")?);
        let Some(delimiter) = delimiter.filter(|_| delimiter != quote) else {
            return Err(options.error("option delim must be one character, other than the quote"));
        };
        Ok(Self {
            converter,
            delimiter,
            quote,
            header: options.flag("header")?,
            exact_header: options.declared.is_some(),
            may_lack_columns: options.may_lack_columns,
            skip: options.count("skip")?.unwrap_or(0),
            null_text: options.text("nullstr")?,
            quoted_nulls: options.flag("allow_quoted_nulls")?.unwrap_or(false),
        })
    }

    fn converter(&self) -> &Converter {
        &self.converter
    }

    fn bytes_per_row(&self) -> u64 {
        10 * self.converter.columns.len() as u64
    }

    fn open(&self, path: &str, range: Range<u64>) -> Result<Cursor> {
        let open = || -> Result<Blocks> {
            let mut blocks = Blocks::open(path)?;
            blocks.skip_lines(self.skip)?;
            Ok(blocks)
        };
        let mut blocks = open()?;
        let mut header = None;
        if self.header != Some(false) {
            header = self.read_header(path, &mut blocks)?;
            if header.is_none() {
                blocks = open()?;
            }
        }
        let mut records = Records::default();
        let mut pass_over = |block: &Block| match self.quote {
            Some(quote) if memchr::memchr(quote, block.text.as_bytes()).is_some() => Ok((
                self.split(block, &Job { path, max_records: usize::MAX, fields: None }, &mut records)?,
                (),
            )),
            _ => Ok((block.take_lines(), ())),
        };
        while blocks.next(range.start, &mut pass_over)?.is_some() {}
        Ok(Cursor { path: path.into(), blocks, end: range.end, records, header })
    }

    fn next_batch(&self, cursor: &mut Cursor, request: &Request) -> Result<Option<RecordBatch>> {
        let Cursor { path, blocks, end, records, header } = cursor;
        let names: Vec<&str> = match &*header {
            Some(header) => header.names.iter().map(String::as_str).collect(),
            None => self.converter.columns.iter().map(|column| column.name.as_str()).collect(),
        };
        let order = header.as_ref().map(|header| &header.order[..]);
        blocks.next(*end, |block| {
            let taken =
                self.split(block, &Job { path, max_records: BATCH_ROWS, fields: Some(&names) }, records)?;
            if let Some(null_text) = &self.null_text {
                let is_null =
                    |span: &&mut Span| !span.has(Span::PRESENT) && block.text[span.range()] == *null_text;
                records.spans.iter_mut().filter(is_null).for_each(|span| *span = Span::default());
            }
            let quote = self.quote.map_or('"', char::from);
            let fields = Fields { path, text: block.text, records, field_lines: None, order, quote };
            Ok((taken, self.converter.convert(&fields, request)?))
        })
    }
}

/// The first record's fields, trimmed. `options` need not declare columns.
pub(super) fn first_record(mut options: Options, path: &str) -> Result<Vec<String>> {
    options.declared = Some(Vec::new());
    let converter = Converter::new(&mut options, "")?;
    let format = Delimited::new(&mut options, converter)?;
    let mut blocks = Blocks::open(path)?;
    blocks.skip_lines(format.skip)?;
    Ok(format.next_record(path, &mut blocks)?.map(|(_, fields)| fields).unwrap_or_default())
}

impl Delimited {
    /// Its line and its trimmed fields.
    fn next_record(&self, path: &str, blocks: &mut Blocks) -> Result<Option<(u64, Vec<String>)>> {
        let mut records = Records::default();
        let quote = self.quote.map_or('"', char::from);
        while let Some(fields) = blocks.next(u64::MAX, |block| {
            let taken = self.split(block, &Job { path, max_records: 1, fields: None }, &mut records)?;
            Ok((
                taken,
                records.spans.iter().map(|span| span.text(block.text, quote).trim().to_owned()).collect(),
            ))
        })? {
            if let Some(&line) = records.lines.first() {
                return Ok(Some((line, fields)));
            }
        }
        Ok(None)
    }

    fn read_header(&self, path: &str, blocks: &mut Blocks) -> Result<Option<Header>> {
        let Some((line, names)) = self.next_record(path, blocks)? else { return Ok(None) };
        let columns = &self.converter.columns;
        let folded: Vec<_> = names.iter().map(|name| fold_case(name)).collect();
        let named = columns.iter().filter(|column| folded.contains(&fold_case(&column.name))).count();
        if self.header.is_none() && 2 * named <= columns.len() {
            return Ok(None);
        }
        // A header that has none of the names says nothing against the declared order.
        if named == 0 && names.len() == columns.len() {
            return Ok(Some(Header { order: (0..names.len()).map(Some).collect(), names }));
        }
        let mut order = Vec::new();
        for column in columns {
            let mut matches = (0..names.len()).filter(|&field| folded[field] == fold_case(&column.name));
            let problem = match (matches.next(), matches.next()) {
                (field, None) if field.is_some() || self.may_lack_columns => {
                    order.push(field);
                    continue;
                }
                (None, _) => format!("the header {} lacks it", quote(&names.join(", "))),
                (Some(_), _) => "the header has it twice".into(),
            };
            return Err(Error::input(path, line, Some(&column.name), problem));
        }
        match (0..names.len()).find(|field| self.exact_header && !order.contains(&Some(*field))) {
            Some(surplus) => {
                Err(Error::input(path, line, Some(&names[surplus]), "there is no column for it"))
            }
            None => Ok(Some(Header { names, order })),
        }
    }

    /// Finds the fields of the block's first records.
    fn split(&self, block: &Block, job: &Job, records: &mut Records) -> Result<Taken> {
        records.clear();
        let bytes = block.text.as_bytes();
        let mut specials = Specials::new(bytes, [self.delimiter, b'\n', b'\r', self.quote.unwrap_or(b'\n')]);
        // In a file of one column, a blank line is a NULL. Elsewhere it is nothing.
        let keep_blank = job.fields.is_some_and(|fields| fields.len() == 1);
        let mut taken = Taken::default();
        while taken.bytes < bytes.len().min(block.limit) && records.len() < job.max_records {
            let line = block.first_line + taken.lines;
            let first_span = records.spans.len();
            let found = self.split_record(block, taken.bytes, &mut specials, &mut records.spans);
            let found = found.map_err(|message| {
                let field =
                    job.fields.and_then(|fields| fields.get(records.spans.len() - first_span).copied());
                Error::input(job.path, line, field, message)
            })?;
            let Some((end, inner_lines)) = found else {
                records.spans.truncate(first_span);
                break;
            };
            let count = records.spans.len() - first_span;
            let text = &bytes[taken.bytes..end];
            if count == 1 && !keep_blank && text.trim_ascii().is_empty() {
                records.spans.truncate(first_span);
            } else if let Some(fields) = job.fields.filter(|fields| fields.len() != count) {
                return Err(wrong_width(
                    job.path,
                    line,
                    block.text,
                    taken.bytes..end,
                    &records.spans[first_span..],
                    fields,
                ));
            } else {
                records.lines.push(line);
            }
            taken = Taken { bytes: after_line_end(bytes, end), lines: taken.lines + inner_lines + 1 };
        }
        Ok(taken)
    }

    /// Returns where the record ends and how many line ends its quotes hold, or `None` if it outlasts the block.
    #[inline]
    fn split_record(
        &self,
        block: &Block,
        mut start: usize,
        specials: &mut Specials,
        spans: &mut Vec<Span>,
    ) -> Result<Option<(usize, u64)>, String> {
        let bytes = block.text.as_bytes();
        let mut inner_lines = 0;
        while let Some(found) = specials.next() {
            let byte = bytes[found];
            if byte == self.delimiter {
                spans.push(Span::new(start, found));
                start = found + 1;
            } else if Some(byte) != self.quote {
                // The LF of the previous record's CR LF lies before the start.
                if found >= start {
                    spans.push(Span::new(start, found));
                    return Ok(Some((found, inner_lines)));
                }
            } else if found == start {
                let Some((span, after)) = self.quoted_field(block, start)? else { return Ok(None) };
                spans.push(span);
                inner_lines += count_line_ends(&bytes[start..after]);
                start = after + 1;
                specials.seek(start);
                if bytes.get(after) != Some(&self.delimiter) {
                    return Ok(Some((after, inner_lines)));
                }
            }
        }
        spans.push(Span::new(start, bytes.len()));
        Ok(Some((bytes.len(), inner_lines)))
    }

    /// The field whose opening quote is at `start`, and the position after its closing quote.
    fn quoted_field(&self, block: &Block, start: usize) -> Result<Option<(Span, usize)>, String> {
        let bytes = block.text.as_bytes();
        let mut flags = if self.quoted_nulls { 0 } else { Span::PRESENT };
        let mut after = start + 1;
        while let Some(found) = memchr::memchr(bytes[start], &bytes[after..]) {
            after += found + 1;
            match bytes.get(after) {
                Some(&next) if next == bytes[start] => {
                    flags |= Span::ESCAPED;
                    after += 1;
                }
                Some(&next) if next != self.delimiter && next != b'\n' && next != b'\r' => {
                    let rest = block.text[after..].split([char::from(self.delimiter), '\n', '\r']).next();
                    let value = quote(&block.text[start..after + rest.map_or(0, str::len)]);
                    return Err(format!(
                        "{value} goes on after its closing quote; if quotes are plain text, set quote => ''"
                    ));
                }
                _ => return Ok(Some((Span::new(start + 1, after - 1).with(flags), after))),
            }
        }
        if block.is_last {
            return Err(format!("the quote that opens {} is never closed", quote(&block.text[start..])));
        }
        Ok(None)
    }
}

#[cold]
fn wrong_width(
    path: &str,
    line: u64,
    text: &str,
    record: Range<usize>,
    spans: &[Span],
    fields: &[&str],
) -> Error {
    let counts =
        format!("expected {} fields, found {} in {}", fields.len(), spans.len(), quote(&text[record]));
    match spans.get(fields.len()) {
        Some(extra) => {
            let (value, last) = (quote(&text[extra.range()]), fields.last().unwrap_or(&""));
            Error::input(path, line, None, format!("extra field {value} after {last}; {counts}"))
        }
        None => Error::input(
            path,
            line,
            fields.get(spans.len()).copied(),
            format!("the field is missing; {counts}"),
        ),
    }
}
