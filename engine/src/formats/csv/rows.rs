//! The data rows of one file, block by block.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::dialect::Dialect;
use super::expected::Expected;
use super::layout::Layout;
use super::sample::Kind;
use super::split::Record;
use crate::catalog::FieldNames;
use crate::common::{BATCH_ROWS, Result, fold_case};
use crate::formats::lines::after_line_end;
use crate::formats::notes::MISCOUNT;
use crate::formats::records::{Fault, Records, Span, quote};
use crate::formats::text::{Block, Blocks, FENCE, GARBLED, Taken, TextFile};
use crate::formats::values::{Marking, Order};
use serde::{Deserialize, Serialize};

const TOTALS: [&str; 7] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal"];

/// A file whose layout is known.
#[derive(Debug)]
pub(super) struct Sheet {
    pub file: Arc<TextFile>,
    pub layout: Layout,
    dialect: Arc<Dialect>,
    keeps_bad_rows: bool,
    /// How many of the first fields identify a row. A delimiter too many or too few after them cannot move them.
    leading_keys: usize,
    footer: OnceLock<Result<Footer>>,
    pub marking: OnceLock<Marking>,
    pub order: OnceLock<Option<Order>>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Footer {
    start: u64,
    /// False if that position holds only for a reader that has decoded all before it.
    is_plain: bool,
}

pub(super) struct Rows {
    end: u64,
    sheet: Arc<Sheet>,
    blocks: Blocks,
    records: Records,
}

impl Sheet {
    pub fn open(
        file: &Arc<TextFile>,
        dialect: &Arc<Dialect>,
        expected: Option<&Expected>,
        keeps_bad_rows: bool,
    ) -> Result<Arc<Self>> {
        let layout = Layout::find(file, dialect, expected, keeps_bad_rows)?;
        if keeps_bad_rows {
            let fields = FieldNames { delimiter: layout.syntax.delimiter, names: layout.names.clone() };
            file.findings.note_fields(&file.path, fields);
        }
        let file = file.clone();
        let dialect = dialect.clone();
        let (footer, marking, order) = Default::default();
        let leading_keys =
            layout.names.iter().take_while(|name| dialect.keys.contains(&fold_case(name))).count();
        Ok(Arc::new(Self { file, layout, dialect, keeps_bad_rows, leading_keys, footer, marking, order }))
    }

    /// It takes a pass over the file, unless another process has made that.
    pub fn footer(&self, known: Option<Footer>) -> Result<Option<Footer>> {
        let find =
            |rows| self.footer.get_or_init(|| known.map_or_else(|| self.find_footer(rows), Ok)).clone();
        self.dialect.footer.filter(|&rows| rows > 0).map(find).transpose()
    }

    /// The records that start within `range`.
    pub fn rows(self: &Arc<Self>, range: Range<u64>) -> Result<Rows> {
        let (mut blocks, syntax) = (self.blocks(range)?, self.layout.syntax);
        let footer = self.footer(None)?;
        blocks.skip_to_share(footer.is_none_or(|it| it.is_plain).then(|| syntax.signs()), |block| {
            syntax.pass_over(block)
        })?;
        Ok(Rows {
            sheet: self.clone(),
            end: footer.map_or(u64::MAX, |it| it.start),
            blocks,
            records: Records::default(),
        })
    }

    /// What holds of the decimal mark if no number shows it.
    pub fn default_marking(&self) -> Marking {
        if self.layout.may_have_decimal_commas { Marking::Open } else { Marking::Usual }
    }

    fn blocks(&self, share: Range<u64>) -> Result<Blocks> {
        let mut blocks = Blocks::open_share(&self.file, self.keeps_bad_rows, share)?;
        blocks.skip_lines((self.layout.first_data_line - 1) as usize)?;
        Ok(blocks)
    }

    fn find_footer(&self, rows: usize) -> Result<Footer> {
        let mut blocks = self.blocks(0..u64::MAX)?;
        let mut starts = VecDeque::new();
        let mut note_starts = |block: &Block| {
            let taken = self.layout.syntax.split(block, &mut Vec::new(), |record, spans| {
                if record.fault.is_some() || !self.are_empty(block.text, spans) {
                    starts.push_back(block.offset + record.text.start as u64);
                    starts.drain(..starts.len().saturating_sub(rows));
                }
                spans.clear();
                Ok(true)
            });
            Ok((taken?, ()))
        };
        while blocks.next(u64::MAX, &mut note_starts)?.is_some() {}
        Ok(Footer { start: starts.front().copied().unwrap_or(0), is_plain: blocks.is_plain() })
    }

    #[inline]
    fn are_empty(&self, text: &str, spans: &[Span]) -> bool {
        let is_text = |span: &Span| span.has(Span::PRESENT) && !self.layout.quoted_nulls;
        spans.iter().all(|span| !is_text(span) && text.as_bytes()[span.range()].trim_ascii().is_empty())
    }

    fn split(&self, block: &Block, records: &mut Records) -> Result<Taken> {
        records.clear();
        let Self { layout, dialect, .. } = self;
        let mut block = *block;
        // In a file of one column, a blank line is a NULL. At the end of the file it is nothing.
        if layout.width == 1 && !dialect.keeps_empty_rows {
            match block.text.trim_ascii_end().len() {
                0 if block.is_last => return Ok(block.take_lines()),
                filled => block.limit = block.limit.min(filled),
            }
        }
        let header = layout.header.as_ref().and_then(|header| header.repeatable.as_deref());
        let (regular, mut last) = self.split_regular(&block, header, records);
        let rest = Block { limit: if records.len() < BATCH_ROWS { block.limit } else { 0 }, ..block };
        let Records { spans, lines, raw, faults } = records;
        let mut has_told = false;
        let taken = layout.syntax.split_after(regular, &rest, spans, |mut record, spans| {
            let count = spans.len() - record.first_span;
            let may_be_nothing = if count == 1 { layout.width > 1 } else { !dialect.keeps_empty_rows };
            let is_header =
                header.is_some_and(|it| block.text[record.text.clone()].trim_start_matches('\u{FEFF}') == it);
            let is_fence = count == 1 && layout.width > 1 && block.text[record.text.clone()].starts_with(FENCE);
            if is_header || is_fence {
                let why = if is_header { "repeats the header" } else { "is a fence of Markdown" };
                self.file.notice(format!("line {} {why}, and is passed over", record.line));
            }
            if is_header
                || is_fence
                || may_be_nothing
                    && record.fault.is_none()
                    && self.are_empty(block.text, &spans[record.first_span..])
            {
                if !is_header && count > 1 && !std::mem::replace(&mut has_told, true) {
                    self.file.notice("rows of bare delimiters are passed over; keep_empty_rows => true reads them as NULLs");
                }
                spans.truncate(record.first_span);
                return Ok(true);
            }
            let is_regular = count == layout.width && count == layout.names.len() && record.fault.is_none();
            if !is_regular || !block.garbled.is_empty() || !layout.spacers.is_empty() {
                if let Some((field, message)) = self.find_fault(&block, &mut record, spans) {
                    faults.push(Fault { row: lines.len(), line: record.line, field, message });
                    // The end of the file may have cut a key short.
                    let has_keys =
                        count + usize::from(record.text.end < block.text.len()) > self.leading_keys;
                    let may_be_two = self.may_be_two(block.text, &spans[record.first_span..]);
                    let lacks_key = self.lacks_key(block.text, &spans[record.first_span..]);
                    let is_legible = has_keys && !lacks_key && !may_be_two && !block.is_garbled(&record.text);
                    spans.truncate(record.first_span + if is_legible { self.leading_keys } else { 0 });
                }
                spans.resize(record.first_span + layout.width, Span::default());
            }
            lines.push(record.line);
            if self.keeps_bad_rows {
                raw.push(Span::new(record.text.start, record.text.end));
            }
            last = record.text;
            Ok(lines.len() < BATCH_ROWS)
        })?;
        if dialect.detects && dialect.footer.is_none() && self.ends_with_total(&block, &last, records) {
            if !block.is_last {
                // It waits for a block that shows what follows the empty rows.
                return self.split(&Block { limit: last.start, ..block }, records);
            }
            self.refuse_total(&block.text[last], records);
        }
        self.tidy(block.text, &mut records.spans);
        Ok(taken)
    }

    /// Takes the first records, as long as they are plainly data. Also gives the text of the last.
    fn split_regular(
        &self,
        block: &Block,
        header: Option<&str>,
        records: &mut Records,
    ) -> (Taken, Range<usize>) {
        let Layout { syntax, width, names, spacers, .. } = &self.layout;
        if *width == 0 || *width != names.len() || !block.garbled.is_empty() || !spacers.is_empty() {
            return Default::default();
        }
        let text = block.text.as_bytes();
        let is_data = |record: Range<usize>, first: Span| {
            let is_filled = |byte: &u8| !byte.is_ascii_whitespace() && *byte != syntax.delimiter;
            (text[first.range()].first().is_some_and(is_filled) || text[record.clone()].iter().any(is_filled))
                && header.is_none_or(|header| !text[record].ends_with(header.as_bytes()))
        };
        let bytes = syntax.split_regular(block, *width, &mut records.spans, is_data);
        let mut texts =
            records.spans.chunks_exact(*width).map(|it| it[0].range().start..it[width - 1].range().end);
        let lines = texts.len() as u64;
        records.lines.extend(block.first_line..block.first_line + lines);
        if self.keeps_bad_rows {
            records.raw.extend(texts.clone().map(|text| Span::new(text.start, text.end)));
        }
        (Taken { bytes, lines }, texts.next_back().unwrap_or_default())
    }

    fn lacks_key(&self, text: &str, spans: &[Span]) -> bool {
        let fields = spans.iter().map(|span| &text[span.range()]);
        self.layout
            .shapes
            .as_ref()
            .is_some_and(|shapes| shapes.lacks_leading_field(fields, self.leading_keys))
    }

    /// A lost line end joins a record's last field with the next one's first.
    fn may_be_two(&self, text: &str, spans: &[Span]) -> bool {
        let ends_in_digit =
            |field: usize| text[spans[field].range()].ends_with(|it: char| it.is_ascii_digit());
        let width = self.layout.width.max(1);
        spans.len() + 1 >= 2 * width && (!ends_in_digit(0) || (width - 1..spans.len() - 1).any(ends_in_digit))
    }

    /// The field at fault, if it is one, and why.
    fn find_fault(
        &self,
        block: &Block,
        record: &mut Record,
        all: &[Span],
    ) -> Option<(Option<String>, String)> {
        let Layout { names, width, .. } = &self.layout;
        let spans = &all[record.first_span..];
        let next_name = || names.get(spans.len()).cloned();
        if block.is_garbled(&record.text) {
            return Some((None, GARBLED.into()));
        } else if let Some(fault) = record.fault.take() {
            return Some((next_name(), fault));
        }
        let value_at = |field: usize| spans.get(field).map_or("", |span| block.text[span.range()].trim());
        if let Some(&field) = self.layout.spacers.iter().find(|&&field| !value_at(field).is_empty()) {
            return Some((
                Some(names[field].clone()),
                format!("there is no column for {}", quote(value_at(field))),
            ));
        }
        let counts = |expected: usize| {
            format!(
                "expected {expected} {MISCOUNT} {} in {}",
                spans.len(),
                quote(&block.text[record.text.clone()])
            )
        };
        let filled_extra =
            spans.iter().skip(names.len()).find(|span| !block.text[span.range()].trim().is_empty());
        // An empty field too many is no safer: a stray delimiter would have moved the values before it.
        if let Some(extra) = filled_extra.or(spans.get(*width).filter(|_| !self.dialect.pads)) {
            let value = quote(&block.text[extra.range()]);
            let last = names.last().map_or("", String::as_str);
            let counts = counts(if filled_extra.is_some() { names.len() } else { *width });
            let advice = match self.layout.header.is_some() && record.line == self.layout.first_data_line {
                true => format!(
                    "; if the header lacks a name, give skip => {} and header => false",
                    record.line - 1
                ),
                false => String::new(),
            };
            return Some((None, format!("extra field {value} after {last}; {counts}{advice}")));
        }
        let advice = match self.dialect.detects {
            true => "; null_padding => true fills short rows, and footer => n leaves out the last n",
            false => "",
        };
        (spans.len() < *width && !self.dialect.pads)
            .then(|| (next_name(), format!("the field is missing; {}{advice}", counts(*width))))
    }

    fn ends_with_total(&self, block: &Block, last: &Range<usize>, records: &Records) -> bool {
        let Some(row) = records.len().checked_sub(1).filter(|_| self.layout.header.is_some()) else {
            return false;
        };
        let first_span = row * self.layout.width;
        let values = records.spans[first_span..].iter().map(|span| block.text[span.range()].trim());
        let mut values = values.filter(|value| !value.is_empty()).peekable();
        let is_nothing = |byte: u8| byte.is_ascii_whitespace() || byte == self.layout.syntax.delimiter;
        values.next().is_some_and(|label| TOTALS.contains(&label.to_lowercase().trim_end_matches(':')))
            && values.peek().is_some()
            && values.all(|value| Kind::of(value) == Kind::Number)
            && records.lines[row] > self.layout.first_data_line
            && block.text[after_line_end(block.text.as_bytes(), last.end)..].bytes().all(is_nothing)
    }

    /// A row of totals would count everything twice.
    fn refuse_total(&self, text: &str, records: &mut Records) {
        let row = records.len() - 1;
        let message = format!(
            "{} looks like a total; footer => 1 leaves it out, and footer => 0 reads it",
            quote(text)
        );
        records.faults.push(Fault { row, line: records.lines[row], field: None, message });
        records.spans[row * self.layout.width..].fill(Span::default());
    }

    fn tidy(&self, text: &str, spans: &mut [Span]) {
        let Layout { syntax, quoted_nulls, .. } = &self.layout;
        let null_texts = &self.dialect.null_texts;
        if *quoted_nulls {
            spans.iter_mut().for_each(|span| *span = span.with_empty_as_null());
        }
        for span in spans.iter_mut().take_while(|_| syntax.trims || !null_texts.is_empty()) {
            if syntax.trims && !span.has(Span::PRESENT) {
                let start = span.range().start;
                let value = &text[span.range()];
                let start = start + value.len() - value.trim_start().len();
                let trimmed = Span::new(start, start + value.trim().len());
                *span = if span.has(Span::ESCAPED) { trimmed.with(Span::ESCAPED) } else { trimmed };
            }
            if (*quoted_nulls || !span.has(Span::PRESENT))
                && null_texts.iter().any(|null| text[span.range()] == *null)
            {
                *span = Span::default();
            }
        }
    }
}

impl Rows {
    /// Hands `read` the next records, and the text that they point into.
    pub fn next<T>(&mut self, mut read: impl FnMut(&str, &Records) -> Result<T>) -> Result<Option<T>> {
        let Self { sheet, end, blocks, records } = self;
        blocks.next(*end, |block| Ok((sheet.split(block, records)?, read(block.text, records)?)))
    }
}
