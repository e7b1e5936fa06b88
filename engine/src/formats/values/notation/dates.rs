//! Dates and times in other forms than ISO 8601's.

use std::fmt::Write;

use super::{Notation, Order};
use crate::formats::values::parse::Problem;
use crate::formats::values::temporal;

/// A date in three parts, and the time that follows it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Written<'a> {
    year: u32,
    /// Day and month, or the reverse if they `may_swap`.
    numbers: [u32; 2],
    may_swap: bool,
    /// Its century would be a guess.
    pub has_short_year: bool,
    time: &'a str,
}

impl<'a> Written<'a> {
    /// Takes `31/1/2024`, `1-31-2024`, `31.01.2024`, `2024/01/31`, `31 Jan 2024`, `31-Jan-24` and `January 31, 2024`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (first, gap, rest) = next_part(text);
        let (second, second_gap, rest) = next_part(rest);
        let (third, time) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let time = if time.is_empty() { time } else { time.strip_prefix([' ', 'T', ','])?.trim_start() };
        let small = |part: &str| part.parse().ok().filter(|_| part.len() <= 2);
        let has_even_gaps = gap == second_gap && ["/", "-", ".", ". "].contains(&gap);
        let (year, numbers, may_swap) = match (month(first), month(second)) {
            (Some(month), None) => (third, [small(second)?, month], false),
            (None, Some(month)) if first.len() == 4 => (first, [small(third)?, month], false),
            (None, Some(month)) => (third, [small(first)?, month], false),
            _ if !has_even_gaps => return None,
            _ if first.len() == 4 => (first, [small(third)?, small(second)?], false),
            // 1.2.24 is more likely a version.
            _ if third.len() == 2 && gap != "/" && first.len() + second.len() < 4 => return None,
            _ => (third, [small(first)?, small(second)?], true),
        };
        let has_short_year = year.len() == 2;
        let year = year.parse().ok().filter(|_| has_short_year || year.len() == 4)?;
        Some(Self { year, numbers, may_swap, has_short_year, time })
    }

    /// Whether the order changes the date.
    pub fn needs_order(&self) -> bool {
        self.may_swap && self.numbers[0] != self.numbers[1]
    }

    /// Writes it as in ISO 8601. False if there is no such day or time.
    pub fn respell(&self, order: Order, plain: &mut String) -> bool {
        let [mut day, mut month] = self.numbers;
        if self.may_swap && order == Order::MonthFirst {
            (day, month) = (month, day);
        }
        plain.clear();
        let _ = write!(plain, "{:04}-{month:02}-{day:02}", self.year);
        if !self.time.is_empty() {
            plain.push(' ');
            if append_time(self.time, plain).is_none() {
                return false;
            }
        }
        temporal::timestamp(plain.as_bytes()) != Err(Problem::Malformed)
    }

    /// For each of [`Order::BOTH`], whether it is a date in that order.
    pub fn fitting_orders(&self, scratch: &mut String) -> [bool; 2] {
        Order::BOTH.map(|order| self.respell(order, scratch))
    }
}

/// For each of [`Order::BOTH`], whether the text is a date in that order.
pub(crate) fn fitting_orders(text: &str, scratch: &mut String) -> [bool; 2] {
    Written::parse(text).map_or([false; 2], |date| date.fitting_orders(scratch))
}

/// Writes a date or timestamp as in ISO 8601, by a file's notation. Midnight is left out.
pub(crate) fn respell_by(notation: &dyn Notation, text: &str, plain: &mut String) -> Result<(), Problem> {
    if text.len() == "YYYYMMDD".len() && text.bytes().all(|byte| byte.is_ascii_digit()) {
        *plain = [&text[..4], &text[4..6], &text[6..]].join("-");
        // A year outside these is more likely a day and a month.
        return if ("1900".."2200").contains(&text) { Ok(()) } else { Err(Problem::Malformed) };
    }
    let written = Written::parse(text).ok_or(Problem::Malformed)?;
    let fitting = written.fitting_orders(plain);
    let order = match (fitting, written.needs_order().then(|| notation.order()).flatten()) {
        ([false, false], _) => return Err(Problem::Malformed),
        _ if written.has_short_year => return Err(Problem::ShortYear),
        (_, Some(order)) => order,
        (_, None) if written.needs_order() => return Err(Problem::AmbiguousDate),
        (_, None) => Order::DayFirst,
    };
    if !written.respell(order, plain) {
        return Err(Problem::OtherOrder);
    }
    if plain[10..].bytes().all(|byte| b" 0:.".contains(&byte)) {
        plain.truncate(10);
    }
    Ok(())
}

/// Appends `8:30`, `08:30:15,5` or `8:30 PM` with the hour in two digits, from 0 to 23.
pub(crate) fn append_time(text: &str, plain: &mut String) -> Option<()> {
    let (clock, half) = text.split_at(text.find(|it: char| it.is_ascii_alphabetic()).unwrap_or(text.len()));
    let (hour, rest) = clock.trim_end().split_once(':')?;
    let hour: u32 = hour.parse().ok().filter(|_| hour.len() <= 2 && !hour.starts_with('+'))?;
    let hour = match &*half.replace('.', "").to_ascii_lowercase() {
        "" => hour,
        "am" if (1..=12).contains(&hour) => hour % 12,
        "pm" if (1..=12).contains(&hour) => hour % 12 + 12,
        _ => return None,
    };
    write!(plain, "{hour:02}:{}", rest.replace(',', ".")).ok()
}

/// A word or number, the punctuation after it, and the rest.
fn next_part(text: &str) -> (&str, &str, &str) {
    let (part, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_alphanumeric).count());
    let (gap, rest) = rest.split_at(rest.bytes().take(2).take_while(|byte| b" ,./-".contains(byte)).count());
    (part, gap, rest)
}

fn month(word: &str) -> Option<u32> {
    let word = if word.eq_ignore_ascii_case("sept") { "sep" } else { word };
    word.parse::<chrono::Month>().ok().map(|month| month.number_from_month())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::values::notation::PlainNumbers;

    #[test]
    fn a_date_is_read_only_if_it_can_mean_one_day() {
        let day_first = Some(Order::DayFirst);
        let month_first = Some(Order::MonthFirst);
        let cases = [
            ("31/01/2024", day_first, Ok("2024-01-31")),
            ("1/31/2024 8:05 PM", month_first, Ok("2024-01-31 20:05")),
            ("1/31/2024 12:00:00 AM", month_first, Ok("2024-01-31")),
            ("31.01.2024, 08:05:09,5", day_first, Ok("2024-01-31 08:05:09.5")),
            ("2024/1/2", None, Ok("2024-01-02")),
            ("2 Jan 2024", month_first, Ok("2024-01-02")),
            ("02-JAN-2024", None, Ok("2024-01-02")),
            ("September 2, 2024", None, Ok("2024-09-02")),
            ("20240102", None, Ok("2024-01-02")),
            ("03/03/2024", None, Ok("2024-03-03")),
            ("01/02/2024", None, Err(Problem::AmbiguousDate)),
            ("01.02.2024", None, Err(Problem::AmbiguousDate)),
            ("31/01/2024", month_first, Err(Problem::OtherOrder)),
            ("31-Jan-24", None, Err(Problem::ShortYear)),
            ("01020304", None, Err(Problem::Malformed)),
            ("31/02/2024", None, Err(Problem::Malformed)),
            ("31/01-2024", None, Err(Problem::Malformed)),
            ("31/01/2024 13:00 PM", None, Err(Problem::Malformed)),
            ("31/01/2024 10:00+01:00", None, Err(Problem::Malformed)),
            ("1.2.24", None, Err(Problem::Malformed)),
        ];
        for (text, order, expected) in cases {
            let mut plain = String::new();
            let read = respell_by(&PlainNumbers(|| order), text, &mut plain);
            assert_eq!(read.map(|()| &*plain), expected, "{text}");
        }
    }
}
