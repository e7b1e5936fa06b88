//! The commonest forms of numbers and dates, read eight bytes at a time from the text around them.
//!
//! With the neighbouring bytes masked off, one path serves every length. `None` leaves a value to the strict parsers.

use std::ops::Range;

use super::parse::{ZEROS, digit_pairs, word_value};
use super::temporal::{MICROS_PER_DAY, days, micros};

const WORD: usize = 8;

#[inline(always)]
fn word_at(text: &[u8], start: usize) -> Option<u64> {
    text.get(start..)?.first_chunk().copied().map(u64::from_le_bytes)
}

#[inline(always)]
fn word_before(text: &[u8], end: usize) -> Option<u64> {
    word_at(text, end.wrapping_sub(WORD))
}

/// The value of a word's last one to eight bytes.
#[inline(always)]
fn last_digits(word: u64, count: usize) -> Option<u64> {
    word_value((word ^ ZEROS) & u64::MAX << (8 * (WORD - count))).ok()
}

/// Of `length` bytes from `start` on: an optional minus, and digits. The last eight are `low`, and the others end at `rest`.
#[inline(always)]
fn signed(text: &[u8], start: usize, length: usize, low: u64, rest: usize) -> Option<i64> {
    let negative = *text.get(start)? == b'-';
    let value = match length.wrapping_sub(negative.into()) {
        digits @ 1..=8 => last_digits(low, digits)?,
        digits @ 9..=16 => {
            last_digits(word_before(text, rest)?, digits - WORD)? * 100_000_000 + last_digits(low, WORD)?
        }
        _ => return None,
    } as i64;
    Some(std::hint::select_unpredictable(negative, -value, value))
}

#[inline(always)]
pub(crate) fn integer<T: TryFrom<i64>>(text: &[u8], Range { start, end }: Range<usize>) -> Option<T> {
    signed(text, start, end - start, word_before(text, end)?, end.wrapping_sub(WORD))?.try_into().ok()
}

/// Reads those that have exactly the type's places, in units of the last.
pub(crate) fn decimal(precision: u8, scale: u8) -> impl Fn(&[u8], Range<usize>) -> Option<i128> {
    let scale = usize::from(scale);
    let limit = 10_u64.saturating_pow(precision.into());
    let whole_bytes = u64::MAX >> (8 * scale.min(WORD - 1));
    #[inline(always)]
    move |text, Range { start, end }| {
        let value = if scale == 0 {
            integer(text, start..end)?
        } else {
            if scale >= WORD || end - start <= scale || *text.get(end - scale - 1)? != b'.' {
                return None;
            }
            let low = word_before(text, end)? & !whole_bytes | word_before(text, end - 1)? & whole_bytes;
            signed(text, start, end - start - 1, low, end.wrapping_sub(WORD + 1))?
        };
        (value.unsigned_abs() < limit).then_some(value.into())
    }
}

/// Rows often come by date, so it remembers the last.
pub(crate) struct Dates {
    /// The first and the last eight bytes of `YYYY-MM-DD`.
    text: [u64; 2],
    day: i32,
}

impl Dates {
    pub fn new() -> Self {
        Self { text: [*b"1970-01-", *b"70-01-01"].map(u64::from_le_bytes), day: 0 }
    }

    #[inline(always)]
    pub fn date(&mut self, text: &[u8], range: Range<usize>) -> Option<i32> {
        if range.len() != "YYYY-MM-DD".len() {
            return None;
        }
        let (head, tail) = (word_at(text, range.start)?, word_before(text, range.end)?);
        if (head ^ self.text[0]) | (tail ^ self.text[1]) != 0 {
            if head & 0xFF00_00FF_0000_0000 != u64::from_le_bytes(*b"\0\0\0\0-\0\0-") {
                return None;
            }
            let digits = head & 0xFFFF_FFFF | head >> 8 & 0xFFFF_0000_0000 | tail & 0xFFFF << 48;
            let pairs = digit_pairs(digits ^ ZEROS).ok()?;
            let pair = |shift: u32| (pairs >> shift) as u32 & 0xFF;
            *self =
                Self { text: [head, tail], day: days(100 * pair(0) + pair(16), pair(32), pair(48)).ok()? };
        }
        Some(self.day)
    }

    #[inline(always)]
    pub fn timestamp(&mut self, text: &[u8], Range { start, end }: Range<usize>) -> Option<i64> {
        if end - start != "YYYY-MM-DD HH:MM:SS".len() || !matches!(text.get(start + 10)?, b' ' | b'T') {
            return None;
        }
        let digits = word_before(text, end)? ^ u64::from_le_bytes(*b"00:00:00");
        if digits & 0x0000_FF00_00FF_0000 != 0 || digit_pairs(digits).is_err() {
            return None;
        }
        let pair = |shift: u32| ((digits * 10 + (digits >> 8)) >> shift) as u32 & 0xFF;
        let time = micros(pair(0), pair(24), pair(48)).ok()?;
        Some(i64::from(self.date(text, start..start + 10)?) * MICROS_PER_DAY + time)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::{parse, temporal};
    use super::*;

    /// Among neighbours that could be taken for a part of it.
    fn read<T>(value: &str, mut read: impl FnMut(&[u8], Range<usize>) -> Option<T>) -> Option<T> {
        read(format!("91-7.3-8.21{value}-4.5").as_bytes(), 11..11 + value.len())
    }

    #[test]
    fn the_usual_forms_need_no_other_parser() {
        assert_eq!(read("-1234567890123456", integer), Some(-1_234_567_890_123_456_i64));
        assert_eq!(read("7", integer), Some(7_i8));
        assert_eq!(read("-0.05", decimal(8, 2)), Some(-5));
        assert_eq!(read("123456789012.3456", decimal(38, 4)), Some(1_234_567_890_123_456));
        assert_eq!(
            read("1970-01-02T00:01:01", |text, at| Dates::new().timestamp(text, at)),
            Some(86_461_000_000)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]

        #[test]
        fn numbers_are_those_of_the_strict_parsers(
            text in "-?[0-9]{0,12}[-.,/:é]?[0-9]{0,8}",
            precision in 8..20_u8,
            scale in 0..=8_u8,
        ) {
            let bytes = text.as_bytes();
            prop_assert!(read(&text, integer::<i32>).is_none_or(|it| parse::integer(bytes) == Ok(it)));
            prop_assert!(read(&text, integer::<u64>).is_none_or(|it| parse::integer(bytes) == Ok(it)));
            let quick = read(&text, decimal(precision, scale));
            prop_assert!(quick.is_none_or(|it| parse::decimal(bytes, precision, scale) == Ok(it)));
        }

        #[test]
        fn moments_are_those_of_the_strict_parsers(
            texts in prop::collection::vec("[0-9]{3}[0-3]-[01][0-3]-[0-3][019][ T][0-2][0-4]:[056][09]:[056][09]", 1..4),
            stray in (0..40_usize, "[-:/ 5a]"),
        ) {
            let mut dates = Dates::new();
            for mut text in [&texts[..], &texts].concat() {
                if stray.0 < text.len() {
                    text.replace_range(stray.0..=stray.0, &stray.1);
                }
                let quick = read(&text, |text, at| dates.timestamp(text, at));
                prop_assert_eq!(quick, temporal::timestamp(text.as_bytes()).ok());
            }
        }
    }
}
