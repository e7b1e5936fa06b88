//! What a reader must know of the text before its start: how many lines it has, and where a quote may have been left open.
//!
//! Each stretch of a file is tallied by itself, so that machines can share the work.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::lines::count_line_ends;
use crate::common::check_interrupt;

const CHUNK_BYTES: u64 = 512 * 1024;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub line_ends: u64,
    /// The last that can open a field or close one. Two side by side cannot.
    pub last_quote: Option<u64>,
}

impl Tally {
    pub(super) fn of(stream: impl Read, range: Range<u64>, quote: Option<u8>) -> io::Result<Self> {
        let mut all = Self::default();
        Self::by_chunks(stream, range, quote, |_, tally| all = all.then(tally))?;
        Ok(all)
    }

    /// `stream` starts where the range does. A CR LF counts where its LF is.
    pub(super) fn by_chunks(
        mut stream: impl Read,
        range: Range<u64>,
        quote: Option<u8>,
        mut note: impl FnMut(Range<u64>, Self),
    ) -> io::Result<()> {
        let (mut position, mut chunk) = (range.start, Vec::with_capacity(CHUNK_BYTES as usize + 1));
        while position < range.end {
            check_interrupt().map_err(io::Error::other)?;
            let length = CHUNK_BYTES.min(range.end - position) as usize;
            // One byte more tells a lone CR from half of a CR LF.
            (&mut stream).take((length + 1 - chunk.len()) as u64).read_to_end(&mut chunk)?;
            let (own, next) = chunk.split_at_checked(length).ok_or(io::ErrorKind::UnexpectedEof)?;
            let last_quote = quote.and_then(|quote| last_unpaired(own, quote)).map(|at| position + at as u64);
            let line_ends = count_line_ends(&chunk) - count_line_ends(next);
            note(position..position + length as u64, Self { line_ends, last_quote });
            chunk.drain(..length);
            position += length as u64;
        }
        Ok(())
    }

    fn then(self, next: Self) -> Self {
        Self { line_ends: self.line_ends + next.line_ends, last_quote: next.last_quote.or(self.last_quote) }
    }
}

pub(super) fn last_unpaired(mut bytes: &[u8], quote: u8) -> Option<usize> {
    loop {
        let last = memchr::memrchr(quote, bytes)?;
        match bytes[..last].strip_suffix(&[quote]) {
            Some(before) => bytes = before,
            None => return Some(last),
        }
    }
}

/// For some positions of a file, the tally of all that is before.
#[derive(Debug, Default)]
pub(super) struct Tallies(BTreeMap<u64, Tally>);

impl Tallies {
    /// The stretches come in order. After a gap they are of no use.
    pub fn of<'a>(stretches: impl Iterator<Item = &'a (Range<u64>, Tally)>) -> Self {
        let mut all = Self::default();
        stretches.for_each(|(range, tally)| all.add(range.clone(), *tally));
        all
    }

    pub fn add(&mut self, range: Range<u64>, tally: Tally) {
        let (known, before) = self.latest(range.start);
        self.0.extend((known == range.start).then(|| (range.end, before.then(tally))));
    }

    /// The last that is known, up to a position.
    pub fn latest(&self, position: u64) -> (u64, Tally) {
        self.0.range(..=position).next_back().map(|(&at, &tally)| (at, tally)).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tally_is_the_same_wherever_the_text_is_cut() {
        let text = b"a\r\n\"\"\"b\rc\"\n\r\n,\"\",\n.";
        let of = |range: Range<u64>| Tally::of(&text[range.start as usize..], range, Some(b'"')).unwrap();
        let end = text.len() as u64 - 1;
        assert_eq!(of(0..end), Tally { line_ends: 5, last_quote: Some(9) });
        for cut in 0..=end {
            let both = of(0..cut).then(of(cut..end));
            // A pair that is cut in two counts, which costs only time.
            assert_eq!(both, Tally { line_ends: 5, last_quote: Some(if cut == 15 { 15 } else { 9 }) });
        }
    }
}
