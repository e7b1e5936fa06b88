//! `YYYY-MM-DD`, and the same with `HH:MM:SS`. Each function returns whether it has read all values.

use multiversion::multiversion;

use super::{Tile, UNREAD, Values, are_digits, has_all, pairs};
use crate::common::MICROS_PER_DAY;

/// From 1 March 400 years before the year 0.
const DAYS_TO_1970: i32 = 865_565;

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq", "x86_64+avx2"))]
pub(crate) fn read_dates(tile: &Tile<2>, values: &mut Values) -> bool {
    for (row, value) in values.iter_mut().enumerate() {
        let (day, is_day) = day(tile.words[0][row] >> 48, tile.words[1][row]);
        *value = if is_day & (tile.lengths[row] == "YYYY-MM-DD".len() as u64) { day } else { UNREAD };
    }
    has_all(values)
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq", "x86_64+avx2"))]
pub(crate) fn read_timestamps(tile: &Tile<3>, values: &mut Values) -> bool {
    for (row, value) in values.iter_mut().enumerate() {
        let (first, middle, last) = (tile.words[0][row], tile.words[1][row], tile.words[2][row]);
        let (day, is_day) = day(first >> 40 & 0xFFFF, first >> 56 | middle << 8);
        let ([hour, minute, second], has_form) = three_pairs(last, *b"00:00:00");
        let is_time = has_form & (hour < 24) & (minute < 60) & (second < 60);
        let is_parted = (middle >> 56 == u64::from(b' ')) | (middle >> 56 == u64::from(b'T'));
        let fits = tile.lengths[row] == "YYYY-MM-DD HH:MM:SS".len() as u64;
        let micros = day * MICROS_PER_DAY + i64::from(hour * 3600 + minute * 60 + second) * 1_000_000;
        *value = if is_day & is_time & is_parted & fits { micros } else { UNREAD };
    }
    has_all(values)
}

/// With whether the word has that form.
#[inline(always)]
fn three_pairs(word: u64, form: [u8; 8]) -> ([u32; 3], bool) {
    let digits = word ^ u64::from_le_bytes(form);
    let pair = |shift: u32| (pairs(digits) >> shift) as u32 & 0xFF;
    ([pair(0), pair(24), pair(48)], (digits & 0x0000_FF00_00FF_0000 == 0) & are_digits(digits))
}

/// Days since 1970, of the two bytes of a century and `YY-MM-DD`, and whether there is such a day.
#[inline(always)]
fn day(century: u64, rest: u64) -> (i64, bool) {
    let century_digits = century ^ 0x3030;
    let century = pairs(century_digits) as u32 & 0xFF;
    let ([year, month, day], has_form) = three_pairs(rest, *b"00-00-00");
    let is_leap = if year == 0 { century } else { year }.is_multiple_of(4);
    let last_day = if month == 2 { 28 + u32::from(is_leap) } else { 30 + ((month ^ month >> 3) & 1) };
    let exists = (month > 0) & (month <= 12) & (day > 0) & (day <= last_day);
    // In years that start with March, the leap day comes last.
    let is_early = u32::from(month <= 2);
    let (years, months) = (400 + 100 * century + year - is_early, month + 12 * is_early - 3);
    let days = 365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day - 1;
    ((days as i32 - DAYS_TO_1970).into(), are_digits(century_digits) & has_form & exists)
}
