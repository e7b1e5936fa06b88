//! Finds a JSON file's records: objects that follow each other, or that stand in an array.
//!
//! Each is cut out before it is parsed, so that one that is damaged does not take the others with it.

use std::io::BufRead;
use std::sync::Arc;

use super::syntax::spell_out_words;
use crate::common::{Error, Result};
use crate::formats::text::{FENCE, MAX_RECORD_BYTES, TextFile, TextReader};

pub(super) struct Records {
    pub file: Arc<TextFile>,
    text: TextReader,
    line: u64,
    place: Place,
    record: Vec<u8>,
}

pub(super) struct Record<'a> {
    pub line: u64,
    pub text: &'a [u8],
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    ArrayStart,
    AfterElement,
    AfterComma,
}

/// How far the end of an object has been looked for.
#[derive(Default)]
struct Extent {
    brackets: Vec<u8>,
    in_text: bool,
    is_escaped: bool,
    /// The last byte, and the last that is neither blank nor within a text.
    previous: u8,
    last_sign: u8,
    /// A line has ended within a text.
    is_cut: bool,
    has_words: bool,
}

impl Extent {
    /// How many of these bytes are the object's, if it ends among them. A damaged one ends before the next line that
    /// starts an object.
    fn find_end(&mut self, bytes: &[u8]) -> Option<usize> {
        for (position, &byte) in bytes.iter().enumerate() {
            let starts_object = byte == b'{' && self.previous == b'\n';
            self.previous = byte;
            if starts_object && (self.is_cut || self.last_sign != b':' && self.brackets.last() == Some(&b'{'))
            {
                return Some(position);
            } else if self.in_text || self.is_cut {
                self.is_cut |= byte == b'\n';
                self.in_text = byte != b'"' || self.is_escaped;
                self.is_escaped = byte == b'\\' && !self.is_escaped;
                continue;
            }
            match byte {
                b'"' => self.in_text = true,
                b'{' | b'[' => self.brackets.push(byte),
                b'}' | b']' if self.brackets.pop().is_none() || self.brackets.is_empty() => {
                    return Some(position + 1);
                }
                b'N' | b'I' => self.has_words = true,
                _ if byte.is_ascii_whitespace() => continue,
                _ => {}
            }
            self.last_sign = byte;
        }
        None
    }
}

/// Whether a line holds nothing but a comment, or Markdown's fence with the name of a language.
fn is_remark(line: &[u8]) -> bool {
    let block = line.strip_prefix(b"/*").and_then(|inner| Some((memchr::memmem::find(inner, b"*/")?, inner)));
    line.starts_with(b"//")
        || block.is_some_and(|(end, inner)| &inner[end..] == b"*/")
        || line.strip_prefix(FENCE.as_bytes()).is_some_and(|name| name.iter().all(u8::is_ascii_alphanumeric))
}

impl Records {
    pub fn open(file: &Arc<TextFile>) -> Result<Self> {
        Ok(Self {
            file: file.clone(),
            text: file.open()?.into_reader(),
            line: 1,
            place: Place::Outside,
            record: Vec::new(),
        })
    }

    pub fn next(&mut self) -> Result<Option<Record<'_>>> {
        loop {
            self.take(|bytes| bytes.iter().position(|byte| !byte.is_ascii_whitespace()))?;
            let line = self.line;
            let first = self.text.fill_buf().ok().and_then(|bytes| bytes.first().copied());
            let next_place = match (first, self.place) {
                (None, Place::Outside) => return Ok(None),
                (Some(b'['), Place::Outside) => Place::ArrayStart,
                (Some(b']'), Place::ArrayStart | Place::AfterElement | Place::AfterComma) => Place::Outside,
                (Some(b'/' | b'`'), _) => {
                    self.take(|bytes| memchr::memchr(b'\n', bytes))?;
                    if !is_remark(self.record.trim_ascii()) {
                        return Ok(Some(Record { line, text: self.record.trim_ascii() }));
                    }
                    self.file.notice(format!("line {line} is a comment or a fence, and is passed over"));
                    continue;
                }
                (Some(b','), Place::AfterElement) => Place::AfterComma,
                (None, _) => return Err(self.error("it is not valid JSON: the array is not closed")),
                (_, Place::AfterElement) | (Some(b','), Place::ArrayStart | Place::AfterComma) => {
                    return Err(
                        self.error("it is not valid JSON: the array lacks a comma, or has one too many")
                    );
                }
                (Some(first), _) => {
                    self.take_value(first)?;
                    if self.record.trim_ascii() != b"null" {
                        return Ok(Some(Record { line, text: self.record.trim_ascii() }));
                    }
                    self.file.notice("a null in the place of a record is passed over");
                    continue;
                }
            };
            self.text.consume(1);
            self.place = next_place;
        }
    }

    fn take_value(&mut self, first: u8) -> Result<()> {
        let ends: &[u8] = if self.place == Place::Outside { b"\n" } else { b"\n,]" };
        if self.place != Place::Outside {
            self.place = Place::AfterElement;
        }
        if !b"{[".contains(&first) {
            return self.take(|bytes| bytes.iter().position(|byte| ends.contains(byte)));
        }
        let mut extent = Extent::default();
        self.take(|bytes| extent.find_end(bytes))?;
        if extent.has_words {
            self.record = spell_out_words(&self.record);
        }
        Ok(())
    }

    /// Makes the record of all bytes up to the end that `find_end` gives, or to that of the file.
    fn take(&mut self, mut find_end: impl FnMut(&[u8]) -> Option<usize>) -> Result<()> {
        self.record.clear();
        let first_line = self.line;
        loop {
            let bytes = self
                .text
                .fill_buf()
                .map_err(|cause| Error::input(&self.file.path, self.line, None, cause))?;
            let end = find_end(bytes);
            let taken = end.unwrap_or(bytes.len());
            self.record.extend(&bytes[..taken]);
            self.line += memchr::memchr_iter(b'\n', &bytes[..taken]).count() as u64;
            self.text.consume(taken);
            if self.record.len() > MAX_RECORD_BYTES {
                let message =
                    format!("the record is longer than the limit of {} MiB", MAX_RECORD_BYTES >> 20);
                return Err(Error::input(&self.file.path, first_line, None, message));
            } else if end.is_some() || taken == 0 {
                return Ok(());
            }
        }
    }

    fn error(&self, message: &str) -> Error {
        Error::input(&self.file.path, self.line, None, message)
    }
}
