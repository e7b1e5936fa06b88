//! Reads a text file block by block, and keeps count of its lines.
//!
//! A line ends with LF, CR LF or a lone CR.

use std::ops::Range;
use std::sync::Arc;

use super::file::{Text, TextFile};
use crate::common::{BATCH_ROWS, Error, Result};
use crate::formats::records::Span;

pub(crate) const GARBLED: &str = "it has bytes that are not valid UTF-8, shown as ?";
const FIRST_BLOCK_BYTES: usize = 256 * 1024;
const MAX_BLOCK_BYTES: usize = 2 * 1024 * 1024;
/// Keeps an unclosed quote from pulling a whole file into memory.
pub(crate) const MAX_RECORD_BYTES: usize = 64 * 1024 * 1024;
const _: () = assert!(4 * MAX_RECORD_BYTES < Span::MAX_TEXT);

/// Whole lines from the start of a record on.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub text: &'a str,
    /// Its position in the file's whole text.
    pub offset: u64,
    /// The positions at which a `?` stands for an invalid byte.
    pub garbled: &'a [usize],
    pub first_line: u64,
    /// Nothing follows the text, so a record that is still open at its end will stay so.
    pub is_last: bool,
    /// Records that start here or later belong to another reader.
    pub limit: usize,
}

/// How much of a block was made into records.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Taken {
    pub bytes: usize,
    pub lines: u64,
}

pub(crate) struct Blocks {
    file: Arc<TextFile>,
    text: Text,
    buffer: Vec<u8>,
    /// `None` if an invalid byte is an error.
    garbled: Option<Vec<usize>>,
    /// The position and the line at which the buffer starts.
    offset: u64,
    line: u64,
    at_end: bool,
    block_bytes: usize,
}

impl Blocks {
    pub fn open(file: &Arc<TextFile>, is_lenient: bool) -> Result<Self> {
        Ok(Self {
            file: file.clone(),
            text: file.open()?,
            buffer: Vec::new(),
            garbled: is_lenient.then(Vec::new),
            offset: 0,
            line: 1,
            at_end: false,
            block_bytes: FIRST_BLOCK_BYTES,
        })
    }

    /// Hands `take` the next block, and a longer one as long as it takes nothing.
    /// `None` once no record starts before the position `end`.
    pub fn next<T>(
        &mut self,
        end: u64,
        mut take: impl FnMut(&Block) -> Result<(Taken, T)>,
    ) -> Result<Option<T>> {
        loop {
            if self.offset >= end || !self.fill()? {
                return Ok(None);
            }
            let limit = usize::try_from(end - self.offset).unwrap_or(usize::MAX);
            let text = self.valid_lines()?;
            let garbled = self.garbled.as_deref().unwrap_or_default();
            let offset = self.offset;
            let first_line = self.line;
            let is_last = self.at_end;
            let block = Block { text, offset, garbled, first_line, is_last, limit };
            let (taken, result) = take(&block)?;
            if taken.bytes > 0 {
                self.advance(taken);
                return Ok(Some(result));
            }
            if self.at_end || self.buffer.len() >= MAX_RECORD_BYTES {
                let message = format!(
                    "the record is longer than the limit of {} MiB; is a quote not closed?",
                    MAX_RECORD_BYTES >> 20
                );
                return Err(Error::input(&self.file.path, self.line, None, message));
            }
            self.block_bytes = 2 * self.buffer.len();
        }
    }

    /// Passes over the records that start before the position `start`.
    pub fn skip_to(&mut self, start: u64, pass_over: impl Fn(&Block) -> Result<Taken>) -> Result<()> {
        if start <= self.offset {
            return Ok(());
        }
        let file = self.file.clone();
        let mut known = file.record_starts.lock();
        if let Some((&offset, &line)) = known.range(self.offset + 1..=start).next_back() {
            self.jump(offset, line)?;
        }
        while self.next(start, |block| Ok((pass_over(block)?, ())))?.is_some() {
            known.extend(self.text.is_plain().then_some((self.offset, self.line)));
        }
        Ok(())
    }

    fn jump(&mut self, offset: u64, line: u64) -> Result<()> {
        self.text.seek(offset).map_err(|cause| self.text.error(line, cause))?;
        self.buffer.clear();
        self.garbled.iter_mut().for_each(Vec::clear);
        (self.offset, self.line, self.at_end) = (offset, line, false);
        Ok(())
    }

    /// Passes over lines, whatever they hold.
    pub fn skip_lines(&mut self, count: usize) -> Result<()> {
        let end_line = self.line.saturating_add(count as u64);
        if let Some(sheet) = &self.file.worksheet {
            let offset =
                sheet.row_starts.get(end_line as usize - 1).map_or(self.file.size, |&start| start.into());
            return self.jump(offset, end_line);
        }
        while self.line < end_line {
            let wanted = (end_line - self.line) as usize;
            let take = |block: &Block| {
                let last = lines(block.text).take(wanted).enumerate().last();
                Ok((
                    last.map_or(Taken::default(), |(n, line)| Taken {
                        bytes: line.next,
                        lines: n as u64 + 1,
                    }),
                    (),
                ))
            };
            if self.next(u64::MAX, take)?.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// False if nothing is left.
    fn fill(&mut self) -> Result<bool> {
        while self.buffer.len() < self.block_bytes && !self.at_end {
            let wanted = self.block_bytes - self.buffer.len();
            let appended = self.text.append(&mut self.buffer, wanted);
            self.at_end = appended
                .map_err(|cause| self.text.error(self.line + count_line_ends(&self.buffer), cause))?;
        }
        // DOS ends a text file with Ctrl-Z.
        self.buffer.pop_if(|last| self.at_end && *last == 0x1A);
        let end = self.end_of_lines();
        if let Some(garbled) = &mut self.garbled {
            let mut start = 0;
            while let Err(problem) = simdutf8::compat::from_utf8(&self.buffer[start..end]) {
                start += problem.valid_up_to();
                self.buffer[start] = b'?';
                garbled.push(start);
            }
        }
        Ok(!self.buffer.is_empty())
    }

    fn end_of_lines(&self) -> usize {
        if self.at_end {
            return self.buffer.len();
        }
        // A CR at the very end may be half of a CR LF.
        let certain = self.buffer.strip_suffix(b"\r").unwrap_or(&self.buffer);
        memchr::memrchr2(b'\n', b'\r', certain).map_or(0, |last| last + 1)
    }

    fn valid_lines(&self) -> Result<&str> {
        let bytes = &self.buffer[..self.end_of_lines()];
        simdutf8::compat::from_utf8(bytes).map_err(|problem| {
            let (valid, rest) = bytes.split_at(problem.valid_up_to());
            let message = format!(
                "byte 0x{:02X} is not valid UTF-8; save the file as UTF-8, or give the option encoding",
                rest[0]
            );
            Error::input(&self.file.path, self.line + count_line_ends(valid), None, message)
        })
    }

    fn advance(&mut self, taken: Taken) {
        self.buffer.drain(..taken.bytes);
        self.offset += taken.bytes as u64;
        self.line += taken.lines;
        if let Some(garbled) = &mut self.garbled {
            *garbled = garbled.iter().filter_map(|at| at.checked_sub(taken.bytes)).collect();
        }
        // Sized to hold a little more than one batch of lines like these.
        let line_bytes = taken.bytes / (taken.lines as usize).max(1) + 1;
        self.block_bytes =
            line_bytes.saturating_mul(BATCH_ROWS + 64).clamp(FIRST_BLOCK_BYTES, MAX_BLOCK_BYTES);
    }
}

impl Block<'_> {
    pub fn is_garbled(&self, range: &Range<usize>) -> bool {
        let first = self.garbled.partition_point(|&at| at < range.start);
        self.garbled.get(first).is_some_and(|&at| at < range.end)
    }

    /// Takes every line that starts before the limit.
    pub fn take_lines(&self) -> Taken {
        let bytes = self.text.as_bytes();
        let before_limit = self.limit.saturating_sub(1).min(bytes.len());
        let end = memchr::memchr2(b'\n', b'\r', &bytes[before_limit..])
            .map_or(bytes.len(), |found| after_line_end(bytes, before_limit + found));
        Taken { bytes: end, lines: count_line_ends(&bytes[..end]) }
    }
}

pub(crate) struct Line {
    pub start: usize,
    /// Without the line end.
    pub end: usize,
    pub next: usize,
}

pub(crate) fn lines(text: &str) -> impl Iterator<Item = Line> {
    let bytes = text.as_bytes();
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next;
        let rest = bytes.get(start..).filter(|rest| !rest.is_empty())?;
        let end = start + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        next = after_line_end(bytes, end);
        Some(Line { start, end, next })
    })
}

/// Where the next line starts, given where one ends.
#[inline]
pub(crate) fn after_line_end(bytes: &[u8], end: usize) -> usize {
    if bytes[end..].starts_with(b"\r\n") { end + 2 } else { bytes.len().min(end + 1) }
}

pub(crate) fn count_line_ends(bytes: &[u8]) -> u64 {
    let Some((last, all_but_last)) = bytes.split_last() else { return 0 };
    // Byte-wide sums over short runs are what the compiler turns into vector code.
    let count = |(run, following): (&[u8], &[u8])| {
        let ends =
            run.iter().zip(following).map(|(&a, &b)| u8::from((a == b'\n') | ((a == b'\r') & (b != b'\n'))));
        u64::from(ends.fold(0, u8::wrapping_add))
    };
    all_but_last.chunks(192).zip(bytes[1..].chunks(192)).map(count).sum::<u64>()
        + u64::from(matches!(last, b'\n' | b'\r'))
}
