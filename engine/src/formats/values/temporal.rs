//! Dates, times and timestamps from text.

use chrono::format::{Item, Parsed, StrftimeItems};
use chrono::{DateTime, NaiveDate, NaiveDateTime, Timelike};

use super::parse::{Problem, ZEROS, append_digits, digit_pairs};
use crate::common::{Error, Result};

const MICROS_PER_SECOND: i64 = 1_000_000;
pub(super) const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;

/// Days since 1970, from `YYYY-MM-DD`.
#[inline]
pub(crate) fn date(text: &[u8]) -> Result<i32, Problem> {
    match text {
        &[a, b, c, d, b'-', e, f, b'-', g, h] => {
            let [century, year, month, day] = pairs([a, b, c, d, e, f, g, h])?;
            days(100 * century + year, month, day)
        }
        [b'+' | b'-', ..] => far_date(text).ok_or(Problem::Malformed),
        _ => Err(Problem::Malformed),
    }
}

/// ISO 8601 gives a sign to a year that does not fit four digits.
#[cold]
fn far_date(text: &[u8]) -> Option<i32> {
    let date: NaiveDate = str::from_utf8(text).ok()?.parse().ok()?;
    (date.to_string().as_bytes() == text).then(|| date.to_epoch_days())
}

/// Microseconds since midnight, from `HH:MM[:SS[.fraction]]`.
#[inline]
pub(crate) fn time(text: &[u8]) -> Result<i64, Problem> {
    let (second, fraction) = match text {
        [_, _, b':', _, _] => (0, 0),
        &[a, b, b':', c, d, b':', e, f] => {
            let [hour, minute, second, _] = pairs([a, b, c, d, e, f, b'0', b'0'])?;
            return micros(hour, minute, second);
        }
        [_, _, b':', _, _, b':', _, _, b'.', digits @ ..] => (number(&text[6..8])?, fraction(digits)?),
        _ => return Err(Problem::Malformed),
    };
    Ok(micros(number(&text[..2])?, number(&text[3..5])?, second)? + fraction)
}

/// Microseconds since 1970, from a date and an optional time after a space or a `T`.
#[inline]
pub(crate) fn timestamp(text: &[u8]) -> Result<i64, Problem> {
    let date_length = match text {
        [b'+' | b'-', ..] => text.iter().take_while(|byte| !b" T".contains(byte)).count(),
        _ => 10,
    };
    let (day, time_of_day) = match text.split_at_checked(date_length) {
        Some((day, [])) => (day, 0),
        Some((day, [b' ' | b'T', rest @ ..])) => (day, time(rest)?),
        _ => return Err(Problem::Malformed),
    };
    Ok(i64::from(date(day)?) * MICROS_PER_DAY + time_of_day)
}

/// The same with an optional offset, which is applied. Without one the time is UTC.
pub(crate) fn timestamp_utc(text: &[u8]) -> Result<i64, Problem> {
    timestamp(text).or_else(|problem| {
        if let Some(local) = text.strip_suffix(b" UTC").or(text.strip_suffix(b" GMT")) {
            return timestamp(local);
        }
        let text = str::from_utf8(text).map_err(|_| problem)?.replacen(' ', "T", 1);
        exact_micros(
            DateTime::parse_from_str(&text, "%Y-%m-%dT%H:%M:%S%.f%#z").map_err(|_| problem)?.naive_utc(),
        )
    })
}

#[inline]
fn pairs(digits: [u8; 8]) -> Result<[u32; 4], Problem> {
    let pairs = digit_pairs(u64::from_le_bytes(digits) ^ ZEROS)?;
    Ok([0, 16, 32, 48].map(|shift| (pairs >> shift) as u32 & 0xFF))
}

#[inline]
fn number(digits: &[u8]) -> Result<u32, Problem> {
    Ok(append_digits(0, digits)? as u32)
}

#[inline(always)]
fn days(year: u32, month: u32, day: u32) -> Result<i32, Problem> {
    const DAYS_BEFORE_MONTH: [u32; 13] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
    // Chrono's calls are not inlined, and would take longer than the rest of reading a date.
    let is_leap = year.is_multiple_of(4) & (!year.is_multiple_of(100) | year.is_multiple_of(400));
    let days_up_to = |month: u32| DAYS_BEFORE_MONTH[month as usize] + u32::from(is_leap & (month >= 2));
    if !(1..=12).contains(&month) || day == 0 || days_up_to(month - 1) + day > days_up_to(month) {
        return Err(Problem::Malformed);
    }
    let days_before =
        |year: u32| (365 * year + year.div_ceil(4) - year.div_ceil(100) + year.div_ceil(400)) as i32;
    Ok(days_before(year) - days_before(1970) + (days_up_to(month - 1) + day - 1) as i32)
}

#[inline]
fn micros(hour: u32, minute: u32, second: u32) -> Result<i64, Problem> {
    if hour > 23 || minute > 59 || second > 59 {
        return Err(Problem::Malformed);
    }
    Ok(i64::from(hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND)
}

fn fraction(digits: &[u8]) -> Result<i64, Problem> {
    if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
        return Err(Problem::Malformed);
    }
    let (kept, surplus) = digits.split_at(digits.len().min(6));
    if surplus.iter().any(|&digit| digit != b'0') {
        return Err(Problem::TooPrecise);
    }
    Ok(i64::from(number(kept)?) * 10_i64.pow(6 - kept.len() as u32))
}

fn exact_micros(moment: NaiveDateTime) -> Result<i64, Problem> {
    if !moment.nanosecond().is_multiple_of(1000) {
        return Err(Problem::TooPrecise);
    }
    Ok(moment.and_utc().timestamp_micros())
}

/// In other systems `%f` is a fraction of a second. To chrono it is a count of nanoseconds.
pub(crate) fn with_fractions(pattern: &str) -> String {
    let pieces = pattern.split("%%").map(|piece| piece.replace(".%f", "%.f").replace("%f", "%6f"));
    pieces.collect::<Vec<_>>().join("%%")
}

/// A `strftime` pattern, such as `%d.%m.%Y`.
#[derive(Debug)]
pub(crate) struct Pattern {
    pub text: String,
    items: Vec<Item<'static>>,
    layout: Option<Layout>,
}

impl Pattern {
    pub fn new(text: String) -> Result<Self> {
        let items = StrftimeItems::new(&with_fractions(&text)).parse_to_owned();
        let items = items.map_err(|_| Error::sql(format!("{text:?} is not a strftime pattern")))?;
        Ok(Self { layout: Layout::new(&text), items, text })
    }

    pub fn date(&self, text: &[u8]) -> Result<i32, Problem> {
        let moment = self.timestamp(text, false)?;
        if moment % MICROS_PER_DAY == 0 {
            Ok((moment / MICROS_PER_DAY) as i32)
        } else {
            Err(Problem::TooPrecise)
        }
    }

    /// `None` if the text would not give the moment back.
    pub fn spell(&self, moment: NaiveDateTime) -> Option<String> {
        let mut text = String::new();
        moment.format_with_items(self.items.iter()).write_to(&mut text).ok()?;
        (self.timestamp(text.as_bytes(), false) == exact_micros(moment)).then_some(text)
    }

    /// An offset in the text is applied if the column is `zoned`, and refused if it is not.
    #[inline]
    pub fn timestamp(&self, text: &[u8], zoned: bool) -> Result<i64, Problem> {
        match self.layout.as_ref().and_then(|layout| layout.read(text)) {
            Some(moment) => Ok(moment),
            None => exact_micros(self.parse(text, zoned).ok_or(Problem::Malformed)?),
        }
    }

    fn parse(&self, text: &[u8], zoned: bool) -> Option<NaiveDateTime> {
        let mut parsed = Parsed::new();
        chrono::format::parse(&mut parsed, str::from_utf8(text).ok()?, self.items.iter()).ok()?;
        // Chrono takes a year of any width, and so would read 24 as the year 24.
        if parsed.year().is_some_and(|year| year < 1000) {
            return None;
        }
        if parsed.hour_mod_12().is_none() && parsed.timestamp().is_none() {
            parsed.set_hour(0).and_then(|()| parsed.set_minute(0)).ok()?;
        }
        match parsed.offset() {
            Some(_) if zoned => Some(parsed.to_datetime().ok()?.naive_utc()),
            Some(_) => None,
            None => parsed.to_naive_datetime_with_offset(0).ok(),
        }
    }
}

/// A pattern made only of numbers at full width and punctuation, which needs no general parser.
#[derive(Debug)]
struct Layout {
    width: usize,
    punctuation: Vec<(usize, u8)>,
    /// Where the two digits stand of century, year, month, day, hour, minute and second.
    pairs: [Option<usize>; 7],
}

impl Layout {
    fn new(pattern: &str) -> Option<Self> {
        let mut layout = Self { width: 0, punctuation: Vec::new(), pairs: [None; 7] };
        let mut bytes = pattern.bytes();
        while let Some(byte) = bytes.next() {
            let start = layout.width;
            if byte == b'%' {
                let letter = bytes.next()?;
                layout.width += if letter == b'Y' { 4 } else { 2 };
                layout.pairs[1 + b"YmdHMS".iter().position(|&known| known == letter)?] =
                    Some(layout.width - 2);
                if letter == b'Y' {
                    layout.pairs[0] = Some(start);
                }
            } else {
                layout.width += 1;
                layout.punctuation.push((start, byte));
            }
        }
        layout.pairs[0].map(|_| layout)
    }

    #[inline]
    fn read(&self, text: &[u8]) -> Option<i64> {
        if text.len() != self.width || self.punctuation.iter().any(|&(position, byte)| text[position] != byte)
        {
            return None;
        }
        let numbers = |starts: &[Option<usize>]| {
            let mut digits = [b'0'; 8];
            for (pair, start) in digits.as_chunks_mut::<2>().0.iter_mut().zip(starts) {
                *pair = start.map_or(*pair, |start| [text[start], text[start + 1]]);
            }
            pairs(digits).ok()
        };
        let ([century, year, month, day], [hour, minute, second, _]) =
            (numbers(&self.pairs[..4])?, numbers(&self.pairs[4..])?);
        let day = days(100 * century + year, month, day).ok()?;
        Some(i64::from(day) * MICROS_PER_DAY + micros(hour, minute, second).ok()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn iso_values() {
        assert_eq!(date(b"1970-01-02"), Ok(1));
        assert_eq!(date(b"9999-12-31"), Ok(2_932_896));
        assert_eq!(date(b"2023-02-29"), Err(Problem::Malformed));
        assert_eq!(timestamp(b"1969-12-31T23:59:59.5"), Ok(-500_000));
        assert_eq!(timestamp(b"1970-01-01 24:00:00"), Err(Problem::Malformed));
        assert_eq!(timestamp(b"1970-01-01 00:00:00.0000001"), Err(Problem::TooPrecise));
        assert_eq!(timestamp(b"1970-01-01 02:00:00+02:00"), Err(Problem::Malformed));
        assert_eq!(timestamp_utc(b"1970-01-01 02:00:00+02:00"), Ok(0));
        assert_eq!(timestamp_utc(b"1970-01-01T00:00:01Z"), Ok(1_000_000));
    }

    #[test]
    fn patterns() {
        let pattern = |text: &str| Pattern::new(text.into()).unwrap();
        assert_eq!(
            pattern("%Y%m%d-%H%M%S").timestamp(b"19700102-000001", false),
            Ok(MICROS_PER_DAY + 1_000_000)
        );
        assert_eq!(pattern("%d.%m.%Y").date(b"2.1.1970"), Ok(1));
        assert_eq!(pattern("%d.%m.%Y").date(b"02.01.70"), Err(Problem::Malformed));
        assert_eq!(pattern("%d %b %Y").date(b"03 Jan 1970"), Ok(2));
        assert_eq!(pattern("%Y%m%d").date(b"19701301"), Err(Problem::Malformed));
    }

    #[test]
    fn days_agree_with_the_calendar() {
        for (year, month, day) in
            (0..=2401).flat_map(|y| (0..=13).flat_map(move |m| [0, 1, 28, 29, 30, 31, 32].map(|d| (y, m, d))))
        {
            let expected =
                chrono::NaiveDate::from_ymd_opt(year as i32, month, day).map(|date| date.to_epoch_days());
            assert_eq!(days(year, month, day).ok(), expected, "{year}-{month}-{day}");
        }
    }
}
