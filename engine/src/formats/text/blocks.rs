//! Reads a text file block by block, and keeps count of its lines.

use std::ops::Range;
use std::sync::Arc;

use super::file::{Text, TextFile};
use super::landing::{self, Landing, Signs};
use crate::common::{BATCH_ROWS, Error, Result};
use crate::formats::lines::{after_line_end, count_line_ends, lines};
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
    /// Its position in the file's whole text, if the reader has started at the top.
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
    /// The reader's records start from the first on, and before the second.
    bounds: [Bound; 2],
}

/// Readers share a file by its stored bytes, of which decoding may make more or fewer.
#[derive(Clone, Copy)]
enum Bound {
    Ahead(u64),
    InText(u64),
}

impl Bound {
    fn ahead(self) -> Option<u64> {
        if let Self::Ahead(position) = self { Some(position) } else { None }
    }

    fn in_text(self) -> u64 {
        if let Self::InText(position) = self { position } else { u64::MAX }
    }
}

impl Blocks {
    pub fn open(file: &Arc<TextFile>, is_lenient: bool) -> Result<Self> {
        Self::open_share(file, is_lenient, 0..u64::MAX)
    }

    /// It stands at the top until [`Self::skip_to_share`].
    pub fn open_share(file: &Arc<TextFile>, is_lenient: bool, share: Range<u64>) -> Result<Self> {
        Ok(Self {
            file: file.clone(),
            text: file.open_until(share.end.saturating_add(FIRST_BLOCK_BYTES as u64))?,
            bounds: [share.start, share.end].map(Bound::Ahead),
            buffer: Vec::new(),
            garbled: is_lenient.then(Vec::new),
            offset: 0,
            line: 1,
            at_end: false,
            block_bytes: FIRST_BLOCK_BYTES,
        })
    }

    /// Hands `take` the next block, and a longer one as long as it takes nothing.
    /// `None` once no record of the share starts before the position `end`.
    pub fn next<T>(&mut self, end: u64, take: impl FnMut(&Block) -> Result<(Taken, T)>) -> Result<Option<T>> {
        self.next_before(|blocks| end.min(blocks.bounds[1].in_text()), take)
    }

    fn next_before<T>(
        &mut self,
        end: impl Fn(&Self) -> u64,
        mut take: impl FnMut(&Block) -> Result<(Taken, T)>,
    ) -> Result<Option<T>> {
        loop {
            // Filling may find the end.
            if self.offset >= end(self) || !self.fill()? || self.offset >= end(self) {
                return Ok(None);
            }
            let limit = usize::try_from(end(self) - self.offset).unwrap_or(usize::MAX);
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

    /// Leaves out the records before the share, most of them unread. Without `signs` it reads them all.
    pub fn skip_to_share(
        &mut self,
        signs: Option<Signs>,
        pass_over: impl Fn(&Block) -> Result<Taken>,
    ) -> Result<()> {
        let pass_to = |blocks: &mut Self, position: u64| -> Result<()> {
            let end = |blocks: &Self| position.min(blocks.bounds[0].in_text());
            while blocks.next_before(end, |block| Ok((pass_over(block)?, ())))?.is_some() {}
            Ok(())
        };
        if let Some((start, signs)) = self.bounds[0].ahead().zip(signs)
            && let Some(quote) = self.approach(start, signs)?
        {
            self.approach(quote + 2, signs)?;
            pass_to(self, quote + 1)?;
            self.approach(start, signs)?;
        }
        pass_to(self, u64::MAX)
    }

    /// Jumps to a record shortly before `target` if it can. Otherwise it may give the position of a quote that is in the way.
    fn approach(&mut self, target: u64, signs: Signs) -> Result<Option<u64>> {
        let found = landing::find(&self.text, signs, [self.offset, self.text.position(), target]);
        match found.map_err(|cause| self.text.error(self.line, cause))? {
            Landing::At { position, line } => self.jump(position, line).map(|()| None),
            Landing::AfterQuote(quote) => Ok(Some(quote)),
            Landing::Nowhere => Ok(None),
        }
    }

    /// Whether positions in the text are still those of the stored bytes.
    pub fn is_plain(&self) -> bool {
        self.text.is_plain()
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
            if self.next_before(|_| u64::MAX, take)?.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// False if nothing is left.
    fn fill(&mut self) -> Result<bool> {
        while self.buffer.len() < self.block_bytes && !self.at_end {
            let to_bounds = self
                .bounds
                .iter()
                .filter_map(|bound| Some(bound.ahead()?.saturating_sub(self.text.position())));
            let wanted = to_bounds.fold((self.block_bytes - self.buffer.len()) as u64, u64::min);
            let appended = self.text.append(&mut self.buffer, wanted as usize);
            self.at_end = appended
                .map_err(|cause| self.text.error(self.line + count_line_ends(&self.buffer), cause))?;
            for bound in &mut self.bounds {
                if let Some(past) = bound.ahead().and_then(|ahead| self.text.position().checked_sub(ahead)) {
                    *bound = Bound::InText((self.offset + self.buffer.len() as u64).saturating_sub(past));
                }
            }
        }
        // DOS ends a text file with Ctrl-Z.
        while self.buffer.pop_if(|last| self.at_end && *last == 0x1A).is_some() {}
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
        let to_end = self.bounds[1].ahead().map_or(0, |end| end.saturating_sub(self.offset));
        let wanted = to_end.min(line_bytes.saturating_mul(BATCH_ROWS + 64) as u64);
        self.block_bytes = (wanted as usize).clamp(FIRST_BLOCK_BYTES, MAX_BLOCK_BYTES);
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
