//! A reusable buffer that spells values as the source files do.

use std::ops::RangeInclusive;

use crate::calendar::{Day, Moment};
use crate::random::{Rng, wide_product};

pub(crate) const LETTERS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
pub(crate) const LETTERS_AND_SPACE: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz ";
pub(crate) const UPPER_CASE: &[u8] = LETTERS.split_at(26).0;
pub(crate) const LOWER_CASE: &[u8] = LETTERS.split_at(26).1;

#[derive(Default)]
pub(crate) struct Text {
    bytes: Vec<u8>,
    rows: u64,
}

impl Text {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.rows = 0;
    }

    /// What was written since the length was `start`.
    pub fn since(&mut self, start: usize) -> &mut [u8] {
        &mut self.bytes[start..]
    }

    /// Ends a line that is only part of a row.
    pub fn end_line(&mut self) -> &mut Self {
        self.str("\r\n")
    }

    pub fn end_row(&mut self) {
        self.end_line();
        self.rows += 1;
    }

    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub fn str(&mut self, text: &str) -> &mut Self {
        self.raw(text.as_bytes())
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) -> &mut Self {
        self.bytes.push(byte);
        self
    }

    pub fn bar(&mut self) -> &mut Self {
        self.byte(b'|')
    }

    pub fn comma(&mut self) -> &mut Self {
        self.byte(b',')
    }

    /// Writes a value that can be NULL, which is no text at all.
    pub fn optional<T>(
        &mut self,
        value: Option<T>,
        write: impl FnOnce(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        match value {
            Some(value) => write(self, value),
            None => self,
        }
    }

    pub fn int(&mut self, value: impl itoa::Integer) -> &mut Self {
        self.str(itoa::Buffer::new().format(value))
    }

    /// The last `WIDTH` digits of `value`, with leading zeros.
    #[inline]
    pub fn digits<const WIDTH: usize>(&mut self, mut value: u32) -> &mut Self {
        let mut digits = [0; WIDTH];
        for digit in digits.iter_mut().rev() {
            *digit = b'0' + (value % 10) as u8;
            value /= 10;
        }
        self.raw(&digits)
    }

    pub fn cents(&mut self, cents: u64) -> &mut Self {
        let [tens, ones] = pair((cents % 100) as u32);
        self.int(cents / 100).raw(&[b'.', tens, ones])
    }

    /// `YYYY-MM-DD`
    pub fn date(&mut self, day: Day) -> &mut Self {
        let [[c0, c1], [y0, y1], [m0, m1], [d0, d1]] = date_pairs(day);
        self.raw(&[c0, c1, y0, y1, b'-', m0, m1, b'-', d0, d1])
    }

    /// `YYYYMMDD`
    pub fn compact_date(&mut self, day: Day) -> &mut Self {
        self.raw(date_pairs(day).as_flattened())
    }

    /// `HH:MM:SS`
    pub fn time(&mut self, second: u32) -> &mut Self {
        let [[h0, h1], [m0, m1], [s0, s1]] = time_pairs(second);
        self.raw(&[h0, h1, b':', m0, m1, b':', s0, s1])
    }

    /// `HHMMSS`
    pub fn compact_time(&mut self, second: u32) -> &mut Self {
        self.raw(time_pairs(second).as_flattened())
    }

    /// `YYYY-MM-DD HH:MM:SS`
    pub fn timestamp(&mut self, moment: Moment) -> &mut Self {
        self.date(moment.day()).byte(b' ').time(moment.second_of_day())
    }

    /// A security's number in base 26, padded with `A` to 15 letters.
    pub fn symbol(&mut self, mut security: u32) -> &mut Self {
        let mut symbol = [b'A'; 15];
        // Five letters count over 11 million securities.
        for letter in symbol[10..].iter_mut().rev() {
            *letter += (security % 26) as u8;
            security /= 26;
        }
        self.raw(&symbol)
    }

    pub fn random(&mut self, rng: &mut Rng, alphabet: &[u8], length: RangeInclusive<u64>) -> &mut Self {
        let end = self.len() + rng.int(length) as usize;
        while self.len() < end {
            let mut bits = rng.bits();
            self.raw(&[(); 8].map(|()| {
                let (letter, rest) = wide_product(bits, alphabet.len() as u64);
                bits = rest;
                alphabet[letter as usize]
            }));
        }
        self.bytes.truncate(end);
        self
    }

    /// A fixed-width field, padded on the right.
    pub fn left_aligned(&mut self, width: usize, write: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let end = self.len() + width;
        write(self).bytes.resize(end, b' ');
        self
    }

    /// A fixed-width field, padded on the left.
    pub fn right_aligned(&mut self, width: usize, write: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let start = self.len();
        let length = write(self).len() - start;
        self.bytes.resize(start + width, b' ');
        let field = self.since(start);
        field.copy_within(..length, width - length);
        field[..width - length].fill(b' ');
        self
    }

    /// The two columns that start a row in an update batch.
    pub fn change(&mut self, is_insert: bool, sequence: u64) -> &mut Self {
        self.str(if is_insert { "I|" } else { "U|" }).int(sequence).bar()
    }
}

/// The two digits of a number below 100.
fn pair(number: u32) -> [u8; 2] {
    [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]
}

fn date_pairs(day: Day) -> [[u8; 2]; 4] {
    let (year, month, day) = day.civil();
    [pair(year / 100), pair(year % 100), pair(month), pair(day)]
}

fn time_pairs(second: u32) -> [[u8; 2]; 3] {
    [pair(second / 3600), pair(second / 60 % 60), pair(second % 60)]
}
