//! Finds a place in the middle of a file at which a record is certain to start.
//!
//! A line's start is one, unless a quoted field spans it. Such a field must go on to a closing quote with a delimiter or a line end
//! behind it, since a record with any other is cut off after its first line. In most files the next few bytes rule that out.

use std::io;

use super::file::Text;
use crate::formats::lines::{after_line_end, count_line_ends};
use crate::formats::tallies::last_unpaired;

/// How far before its start a reader looks at first, and at most.
pub(crate) const WINDOW_BYTES: u64 = 64 * 1024;
const MOST_WINDOW_BYTES: u64 = 16 * 1024 * 1024;

/// What can keep a line end from ending a record.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Signs {
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub delimiter: u8,
}

pub(super) enum Landing {
    At {
        position: u64,
        line: u64,
    },
    /// It depends on what the quote at this position does, which is far back.
    AfterQuote(u64),
    Nowhere,
}

/// Looks shortly before `target`. A record starts at `here`, and all before `read` has been read.
pub(super) fn find(text: &Text, signs: Signs, [here, read, target]: [u64; 3]) -> io::Result<Landing> {
    let mut length = WINDOW_BYTES;
    while let Some(start) =
        target.checked_sub(length).filter(|&start| start > read && length <= MOST_WINDOW_BYTES)
    {
        let Some(window) = text.plain_bytes(start..target)? else { break };
        length *= 16;
        let Some(first) = signs.next_line(&window, 0) else { continue };
        let is_unquoted = signs.quote.is_none_or(|quote| last_unpaired(&window, quote).is_none());
        let Some(found) = signs.first_outside_quotes(&window, first).or(is_unquoted.then_some(first)) else {
            continue;
        };
        let before = text.tally_before(start, signs.quote)?;
        return Ok(match before.last_quote.filter(|&quote| is_unquoted && quote >= here) {
            Some(quote) => Landing::AfterQuote(quote),
            None => Landing::At {
                position: start + found as u64,
                line: before.line_ends + count_line_ends(&window[..found]) + 1,
            },
        });
    }
    Ok(Landing::Nowhere)
}

impl Signs {
    /// The first line that starts after `from`, and not at the window's end, where a CR may be half of a CR LF.
    fn next_line(&self, window: &[u8], from: usize) -> Option<usize> {
        let may_be_escaped =
            |end: usize| self.escape.is_some_and(|it| window[..end].last().is_none_or(|&last| last == it));
        let mut ends = memchr::memchr2_iter(b'\n', b'\r', &window[from..]).map(|at| from + at);
        Some(after_line_end(window, ends.find(|&end| !may_be_escaped(end))?))
            .filter(|&next| next < window.len())
    }

    /// The first line from `line` on that no quoted field can span.
    fn first_outside_quotes(&self, window: &[u8], mut line: usize) -> Option<usize> {
        let quote = self.quote?;
        let escape = self.escape.unwrap_or(quote);
        let mut from = line;
        loop {
            let found = from + memchr::memchr2(quote, escape, &window[from..])?;
            let next = *window.get(found + 1)?;
            from = found + 1;
            if window[found] == escape && (next == quote || next == escape) {
                from += 1;
            } else if window[found] == quote {
                if ![self.delimiter, b'\n', b'\r', b' ', 0x1A].contains(&next) {
                    return Some(line);
                }
                line = self.next_line(window, found)?;
                from = line;
            }
        }
    }
}
