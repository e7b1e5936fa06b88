//! Integers and decimals of up to sixteen bytes.

use std::ops::RangeInclusive;

use multiversion::multiversion;

use super::{Tile, UNREAD, Values, are_digits, has_all, pairs};
use crate::formats::values::parse::ZEROS;

const WORD: u64 = 8;

/// Reads those that have exactly `scale` places, in units of the last. Returns whether that was all of them.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq", "x86_64+avx2"))]
pub(crate) fn read_numbers(
    tile: &Tile<2>,
    scale: u8,
    range: &RangeInclusive<i64>,
    numbers: &mut Values,
) -> bool {
    let [highs, lows] = &tile.words;
    let (least, greatest, scale) = (*range.start(), *range.end(), u64::from(scale));
    let fitting = |number: i64| if (least <= number) & (number <= greatest) { number } else { UNREAD };
    if scale >= WORD {
        numbers.fill(UNREAD);
    } else if tile.lengths.iter().fold(false, |any, &length| any | (length > WORD)) {
        for (row, found) in numbers.iter_mut().enumerate() {
            *found = fitting(number::<2>(highs[row], lows[row], tile.lengths[row], scale));
        }
    } else {
        for (row, found) in numbers.iter_mut().enumerate() {
            *found = fitting(number::<1>(0, lows[row], tile.lengths[row], scale));
        }
    }
    has_all(numbers)
}

#[inline(always)]
fn number<const WORDS: u64>(high: u64, low: u64, length: u64, scale: u64) -> i64 {
    let unused_bits = |bytes: u64| bytes.wrapping_mul(8).wrapping_neg() % 64;
    let is_long = |bytes: u64| (WORDS > 1) & (bytes > WORD);
    let negative = if is_long(length) { high } else { low } >> unused_bits(length) & 0xFF == u64::from(b'-');
    let has_point = (scale == 0) | (low >> (56 - 8 * scale) & 0xFF == u64::from(b'.'));
    // The digits before the point move up into its place.
    let (whole_bytes, point_bits) = if scale == 0 { (0, 0) } else { (u64::MAX >> (8 * scale), 8) };
    let (high, low) = (high << point_bits, low & !whole_bytes | (low << 8 | high >> 56) & whole_bytes);
    let count = length.wrapping_sub(u64::from(negative) + point_bits / 8);
    let first_digits = u64::MAX << unused_bits(count);
    let (high_digits, low_digits) = if is_long(count) { (first_digits, u64::MAX) } else { (0, first_digits) };
    let (high, low) = ((high ^ ZEROS) & high_digits, (low ^ ZEROS) & low_digits);
    let value = word_value(high).wrapping_mul(100_000_000).wrapping_add(word_value(low)) as i64;
    let fits = (length > scale) & (length <= WORDS * WORD) & (count > 0);
    match fits & has_point & are_digits(high) & are_digits(low) {
        true if negative => value.wrapping_neg(),
        true => value,
        false => UNREAD,
    }
}

#[inline(always)]
fn word_value(word: u64) -> u64 {
    let pairs = pairs(word) & 0x00FF_00FF_00FF_00FF;
    let fours = pairs.wrapping_mul(100).wrapping_add(pairs >> 16);
    (fours & 0xFFFF) * 10_000 + (fours >> 32 & 0xFFFF)
}
