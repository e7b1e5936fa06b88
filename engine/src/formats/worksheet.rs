//! A worksheet as delimited text. `excel` writes it, and `csv` reads it.
//!
//! Each row is one record, whose line is its number. A field in quotes was text. Any other had a type, and is in the
//! plain form, or is an error that starts with `#`.

use std::fmt;

use bytes::Bytes;
use calamine::{ExcelDateTime, ExcelDateTimeType};

use super::records::Span;

/// Stands for a formula whose result was never stored.
pub(super) const UNCOMPUTED: &str = "#UNCOMPUTED";
/// That of 10000-01-01.
const END_OF_SERIALS: f64 = 2_958_466.0;
const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;

pub(super) struct Worksheet {
    pub text: Bytes,
    /// Then the end of the text. Line ends do not tell, since a cell may have some.
    pub row_starts: Vec<u32>,
    /// The column of the first field, counted from 0.
    pub first_column: u32,
    pub counts_from_1904: bool,
}

impl fmt::Debug for Worksheet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Worksheet").finish_non_exhaustive()
    }
}

pub(super) fn is_typed(field: Span) -> bool {
    !field.has(Span::PRESENT)
}

pub(super) fn is_error(field: Span, text: &str) -> bool {
    is_typed(field) && text[field.range()].starts_with('#')
}

impl Worksheet {
    /// The date that a number stands for in a cell that has lost its format. One of four digits is more likely a year,
    /// and one of six a month such as 202401. But 9999-12-31 is common.
    pub fn date_of_serial(&self, number: &str) -> Option<String> {
        let last_day = END_OF_SERIALS - if self.counts_from_1904 { 1463.0 } else { 1.0 };
        let is_likely = |days: &f64| (10_000.0..100_000.0).contains(days) || days.floor() == last_day;
        let days = number.parse().ok().filter(is_likely)?;
        let moment = moment(&ExcelDateTime::new(days, ExcelDateTimeType::DateTime, self.counts_from_1904));
        Some(moment.strip_suffix(" 00:00:00").unwrap_or(&moment).into())
    }

    pub fn describe_error(&self, error: &str, line: u64, field: usize) -> String {
        let cell = cell_name(line - 1, self.first_column + field as u32);
        match error {
            UNCOMPUTED => format!(
                "cell {cell} has a formula without its result; open the workbook in a spreadsheet, and save it"
            ),
            _ => format!("cell {cell} holds the error {error}; nullstr => '{error}' reads it as NULL"),
        }
    }
}

/// Both count from 0.
pub(super) fn cell_name(row: u64, column: u32) -> String {
    let places = std::iter::successors(Some(column), |rest| (rest / 26).checked_sub(1));
    let letters: Vec<_> = places.map(|rest| char::from(b'A' + (rest % 26) as u8)).collect();
    format!("{}{}", letters.iter().rev().collect::<String>(), row + 1)
}

/// A date, a time or a duration, in the plain form.
pub(super) fn moment(serial: &ExcelDateTime) -> String {
    let days = serial.as_f64();
    let clock = |hour: u64, minute: u64, second: u64, millisecond: u64| match millisecond {
        0 => format!("{hour:02}:{minute:02}:{second:02}"),
        _ => format!("{hour:02}:{minute:02}:{second:02}.{millisecond:03}"),
    };
    if serial.is_duration() || (0.0..1.0).contains(&days) {
        let ticks = (days.abs() * MILLISECONDS_PER_DAY).round() as u64;
        let sign = if days < 0.0 { "-" } else { "" };
        return sign.to_owned()
            + &clock(ticks / 3_600_000, ticks / 60_000 % 60, ticks / 1000 % 60, ticks % 1000);
    } else if !(0.0..END_OF_SERIALS).contains(&days) {
        // A spreadsheet fills the cell with this sign too.
        return "#####".into();
    }
    let (year, month, day, hour, minute, second, millisecond) = serial.to_ymd_hms_milli();
    format!(
        "{year:04}-{month:02}-{day:02} {}",
        clock(hour.into(), minute.into(), second.into(), millisecond.into())
    )
}
