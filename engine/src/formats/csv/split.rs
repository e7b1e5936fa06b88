//! Finds records and their fields: between delimiters, optionally quoted as in RFC 4180.

use std::ops::Range;

use super::specials::Specials;
use crate::common::Result;
use crate::formats::lines::{after_line_end, count_line_ends};
use crate::formats::records::{Quoting, Span, quote};
use crate::formats::text::{Block, Signs, Taken};

#[derive(Debug, Clone, Copy)]
pub(super) struct Syntax {
    pub delimiter: u8,
    pub quote: Option<u8>,
    /// Makes plain text of a quote, a delimiter or a line end after it. Otherwise a quote within quotes is doubled.
    pub escape: Option<u8>,
    /// Spaces may stand around a field, and so around its quotes.
    pub trims: bool,
    /// Each record is a row, and so counts as one line.
    pub is_worksheet: bool,
}

pub(super) struct Record {
    /// Without the line end.
    pub text: Range<usize>,
    pub line: u64,
    pub next_line: u64,
    pub first_span: usize,
    /// What is wrong with the field after its last span. The record then ends with its first line, so that one
    /// stray quote cannot swallow good rows.
    pub fault: Option<String>,
}

impl Syntax {
    pub fn quoting(&self) -> Quoting {
        let quote = self.quote.map_or('"', char::from);
        Quoting { quote, escape: self.escape.map_or(quote, char::from), delimiter: self.delimiter.into() }
    }

    pub fn signs(&self) -> Signs {
        Signs { quote: self.quote, escape: self.escape, delimiter: self.delimiter }
    }

    /// Adds each record's fields to `spans`, and then asks `found` whether to go on.
    #[inline]
    pub fn split(
        &self,
        block: &Block,
        spans: &mut Vec<Span>,
        found: impl FnMut(Record, &mut Vec<Span>) -> Result<bool>,
    ) -> Result<Taken> {
        self.split_after(Taken::default(), block, spans, found)
    }

    /// The same, for the records after those that are `taken`.
    #[inline]
    pub fn split_after(
        &self,
        mut taken: Taken,
        block: &Block,
        spans: &mut Vec<Span>,
        mut found: impl FnMut(Record, &mut Vec<Span>) -> Result<bool>,
    ) -> Result<Taken> {
        let bytes = block.text.as_bytes();
        let mut specials = Specials::new(bytes, [self.delimiter, b'\n', b'\r', self.quote.unwrap_or(b'\n')]);
        specials.seek(taken.bytes);
        while taken.bytes < bytes.len().min(block.limit) {
            let start = taken.bytes;
            let line = block.first_line + taken.lines;
            let first_span = spans.len();
            let (end, inner_lines, fault) = match self.split_record(block, start, &mut specials, spans) {
                Ok(Some((end, inner_lines))) => (end, inner_lines, None),
                Ok(None) => {
                    spans.truncate(first_span);
                    break;
                }
                Err(fault) => {
                    let end =
                        memchr::memchr2(b'\n', b'\r', &bytes[start..]).map_or(bytes.len(), |at| start + at);
                    specials.seek(end + 1);
                    (end, 0, Some(fault))
                }
            };
            let inner_lines = if self.is_worksheet { 0 } else { inner_lines };
            taken = Taken { bytes: after_line_end(bytes, end), lines: taken.lines + inner_lines + 1 };
            let next_line = block.first_line + taken.lines;
            if !found(Record { text: start..end, line, next_line, first_span, fault }, spans)? {
                break;
            }
        }
        Ok(taken)
    }

    /// Takes the records that start before the block's limit, without looking into them.
    pub fn pass_over(&self, block: &Block) -> Result<Taken> {
        if [self.quote, self.escape]
            .iter()
            .flatten()
            .all(|&sign| memchr::memchr(sign, block.text.as_bytes()).is_none())
        {
            return Ok(block.take_lines());
        }
        self.split(block, &mut Vec::new(), |_, spans| {
            spans.clear();
            Ok(true)
        })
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
            if self.escape.is_some() && self.is_escaped(bytes.get(start..found).unwrap_or_default()) {
                inner_lines +=
                    u64::from(byte == b'\n' || byte == b'\r' && bytes.get(found + 1) != Some(&b'\n'));
                if found + 1 == bytes.len() && !block.is_last {
                    return Ok(None);
                }
            } else if byte == self.delimiter {
                spans.push(self.unquoted(bytes, start, found));
                start = found + 1;
            } else if Some(byte) != self.quote {
                // The LF of the previous record's CR LF lies before the start.
                if found >= start {
                    spans.push(self.unquoted(bytes, start, found));
                    return Ok(Some((found, inner_lines)));
                }
            } else if found == start
                || self.trims && bytes[start..found].iter().rev().all(|&byte| byte == b' ')
            {
                let Some((span, after)) = self.quoted_field(block, found)? else { return Ok(None) };
                spans.push(span);
                inner_lines += count_line_ends(&bytes[found..after]);
                start = after + 1;
                specials.seek(start);
                if bytes.get(after) != Some(&self.delimiter) {
                    return Ok(Some((after, inner_lines)));
                }
            }
        }
        spans.push(self.unquoted(bytes, start, bytes.len()));
        Ok(Some((bytes.len(), inner_lines)))
    }

    /// Whether the byte after this part of a field is plain text.
    #[cold]
    fn is_escaped(&self, before: &[u8]) -> bool {
        before.iter().rev().take_while(|&&byte| Some(byte) == self.escape).count() % 2 == 1
    }

    #[inline]
    fn unquoted(&self, bytes: &[u8], start: usize, end: usize) -> Span {
        match self.escape {
            Some(escape) if bytes[start..end].contains(&escape) => Span::new(start, end).with(Span::ESCAPED),
            _ => Span::new(start, end),
        }
    }

    /// The field whose opening quote is at `start`, and the position of what ends it.
    fn quoted_field(&self, block: &Block, start: usize) -> Result<Option<(Span, usize)>, String> {
        let bytes = block.text.as_bytes();
        let mark = bytes[start];
        let mut flags = Span::PRESENT;
        let mut after = start + 1;
        let escape = self.escape.unwrap_or(mark);
        while let Some(found) = memchr::memchr2(mark, escape, &bytes[after..]) {
            after += found + 1;
            let next = bytes.get(after).copied();
            if bytes[after - 1] == escape && (next == Some(mark) || next == Some(escape)) {
                flags |= Span::ESCAPED;
                after += 1;
            } else if bytes[after - 1] == mark {
                let is_padding = |&&byte: &&u8| self.trims && byte == b' ' && byte != self.delimiter;
                let end = after + bytes[after..].iter().take_while(is_padding).count();
                if bytes
                    .get(end)
                    .is_some_and(|&next| next != self.delimiter && next != b'\n' && next != b'\r')
                {
                    return Err(self.goes_on(block.text, start, after));
                }
                return Ok(Some((Span::new(start + 1, after - 1).with(flags), end)));
            }
        }
        if block.is_last {
            return Err(format!("the quote that opens {} is never closed", quote(&block.text[start..])));
        }
        Ok(None)
    }

    #[cold]
    fn goes_on(&self, text: &str, start: usize, after: usize) -> String {
        let rest = text[after..].split([char::from(self.delimiter), '\n', '\r']).next().unwrap_or_default();
        let advice = match (text[..after - 1].ends_with('\\'), rest.trim().is_empty()) {
            (true, _) => r"if a backslash escapes quotes, set escape => '\'",
            (_, true) => "if spaces around fields mean nothing, set trim => true",
            _ if rest.starts_with(" \"") => "if spaces stand between the fields, set delim => ' '",
            _ => "if quotes are plain text, set quote => ''",
        };
        format!("{} goes on after its closing quote; {advice}", quote(&text[start..after + rest.len()]))
    }
}
