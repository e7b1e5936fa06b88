//! The commonest forms of numbers, dates and timestamps, read several at a time.
//!
//! The caller has fetched their text. What remains has no load and no branch, so the compiler makes vector code of it.

mod moments;
mod numbers;

pub(crate) use moments::{read_dates, read_timestamps};
pub(crate) use numbers::read_numbers;

pub(crate) const TILE_ROWS: usize = 128;
/// In the place of a value that is left to the strict parsers.
pub(crate) const UNREAD: i64 = i64::MIN;

/// For each value, the words that end with it, and its length.
pub(crate) struct Tile<const WORDS: usize> {
    pub words: [[u64; TILE_ROWS]; WORDS],
    pub lengths: [u64; TILE_ROWS],
}

impl<const WORDS: usize> Tile<WORDS> {
    /// No form is empty. As a call, this is a branch that is always predicted, and not a choice for each word.
    #[cold]
    #[inline(never)]
    pub fn clear(&mut self, row: usize) {
        self.lengths[row] = 0;
    }
}

pub(crate) type Values = [i64; TILE_ROWS];

/// Of a word from whose bytes `'0'` has been taken.
#[inline(always)]
fn are_digits(word: u64) -> bool {
    (word.wrapping_add(0x7676_7676_7676_7676) | word) & 0x8080_8080_8080_8080 == 0
}

/// In each byte of such a word, the number of two digits that starts there.
#[inline(always)]
fn pairs(word: u64) -> u64 {
    word.wrapping_mul(10).wrapping_add(word >> 8)
}

#[inline(always)]
fn has_all(values: &Values) -> bool {
    values.iter().fold(true, |all, &value| all & (value != UNREAD))
}
