//! Finds the bytes that matter to a delimited file, 64 at a time.
//!
//! They stand a few bytes apart, where a call to `memchr` for each would cost more than the search.

use wide::u8x16;

const WINDOW: usize = 64;

/// The positions of four byte values in a text, in order.
pub(super) struct Specials<'a> {
    text: &'a [u8],
    needles: [u8; 4],
    window_start: usize,
    /// One bit for each match in the window that has not been returned yet.
    matches: u64,
}

impl<'a> Specials<'a> {
    pub fn new(text: &'a [u8], needles: [u8; 4]) -> Self {
        let mut specials = Self { text, needles, window_start: 0, matches: 0 };
        specials.seek(0);
        specials
    }

    /// Goes on from `position`.
    #[inline]
    pub fn seek(&mut self, position: usize) {
        self.window_start = position;
        let rest = self.text.get(position..).unwrap_or_default();
        self.matches = match rest.first_chunk::<WINDOW>() {
            Some(window) => self.search(window),
            None => {
                rest.iter().rev().fold(0, |bits, byte| bits << 1 | u64::from(self.needles.contains(byte)))
            }
        };
    }

    #[inline]
    fn search(&self, window: &[u8; WINDOW]) -> u64 {
        let [a, b, c, d] = self.needles.map(u8x16::splat);
        window.as_chunks::<16>().0.iter().enumerate().fold(0, |bits, (index, &chunk)| {
            let chunk = u8x16::from_array(chunk);
            let found = chunk.simd_eq(a) | chunk.simd_eq(b) | chunk.simd_eq(c) | chunk.simd_eq(d);
            bits | u64::from(found.to_bitmask()) << (16 * index)
        })
    }
}

impl Iterator for Specials<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.matches == 0 {
            if self.window_start + WINDOW >= self.text.len() {
                return None;
            }
            self.seek(self.window_start + WINDOW);
        }
        let position = self.window_start + self.matches.trailing_zeros() as usize;
        self.matches &= self.matches - 1;
        Some(position)
    }
}
