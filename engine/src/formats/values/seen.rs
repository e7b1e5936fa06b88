//! The type that all of a column's values fit.

use super::{parse, temporal};
use crate::common::ColumnType;

/// The most that it takes to write a double.
const DOUBLE_DIGITS: usize = 17;
/// A double holds every integer of so many.
const EXACT_DIGITS: usize = 15;

/// What a column's values have ruled out so far.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Seen {
    /// Even a blank one.
    any_text: bool,
    any: bool,
    not_boolean: bool,
    not_number: bool,
    not_integer: bool,
    not_date: bool,
    not_time: bool,
    not_timestamp: bool,
    not_zoned: bool,
    whole_digits: usize,
    places: usize,
    /// Some number has more significant digits than a double tells apart.
    is_long: bool,
    /// Some value is not written as its type would show it.
    is_odd: bool,
    /// Some value is a date without a time.
    has_day: bool,
}

impl Seen {
    pub fn with(mut self, value: &str) -> Self {
        let text = value.as_bytes().trim_ascii();
        self.any_text = true;
        if text.is_empty() {
            return self;
        }
        let is_first = !std::mem::replace(&mut self.any, true);
        self.not_boolean =
            self.not_boolean || !(text.eq_ignore_ascii_case(b"true") || text.eq_ignore_ascii_case(b"false"));
        self.not_date = self.not_date || temporal::date(text).is_err();
        self.not_time = self.not_time || temporal::time(text).is_err();
        self.not_timestamp = self.not_timestamp || temporal::timestamp(text).is_err();
        self.not_zoned =
            self.not_zoned || temporal::timestamp(text).is_ok() || temporal::timestamp_utc(text).is_err();
        self.has_day |= !self.not_date;
        self.is_odd |= text.len() != value.len()
            || !self.not_boolean && text != b"true" && text != b"false"
            || !self.not_time && text.len() != "08:30:00".len()
            || self.not_date
                && !self.not_timestamp
                && !matches!(text.get(10..), Some([b' ', _, _, _, _, _, _, _, _]));
        if !self.not_number {
            let mut halves = text.strip_prefix(b"-").unwrap_or(text).splitn(2, |&byte| byte == b'.');
            let whole = halves.next().unwrap_or_default();
            let fraction = halves.next();
            let is_digits = |digits: &[u8]| !digits.is_empty() && digits.iter().all(u8::is_ascii_digit);
            self.not_number =
                !is_digits(whole) || !fraction.is_none_or(is_digits) || (whole.len() > 1 && whole[0] == b'0');
            self.not_integer = self.not_integer || parse::integer::<i64>(text).is_err();
            let significant = || {
                text.iter()
                    .position(|it| matches!(it, b'1'..=b'9'))
                    .zip(text.iter().rposition(|it| matches!(it, b'1'..=b'9')))
            };
            self.is_long |= text.len() > DOUBLE_DIGITS
                && significant().is_some_and(|(first, last)| {
                    text[first..=last].iter().filter(|it| it.is_ascii_digit()).count() > DOUBLE_DIGITS
                });
            let is_lost_integer =
                || parse::integer::<i64>(text).is_ok_and(|it| it as f64 as i128 != i128::from(it));
            self.is_long |= text.len() > EXACT_DIGITS && is_lost_integer();
            self.is_odd |= !is_first && self.places != fraction.map_or(0, <[u8]>::len)
                || text[0] == b'-' && !text.iter().any(|it| matches!(it, b'1'..=b'9'));
            self.whole_digits = self.whole_digits.max(whole.len());
            self.places = self.places.max(fraction.map_or(0, <[u8]>::len));
        }
        self
    }

    /// For the values of both.
    pub fn merge(self, other: Self) -> Self {
        Self {
            any_text: self.any_text || other.any_text,
            any: self.any || other.any,
            not_boolean: self.not_boolean || other.not_boolean,
            not_number: self.not_number || other.not_number,
            not_integer: self.not_integer || other.not_integer,
            not_date: self.not_date || other.not_date,
            not_time: self.not_time || other.not_time,
            not_timestamp: self.not_timestamp || other.not_timestamp,
            not_zoned: self.not_zoned || other.not_zoned,
            whole_digits: self.whole_digits.max(other.whole_digits),
            places: self.places.max(other.places),
            is_long: self.is_long || other.is_long,
            has_day: self.has_day || other.has_day,
            is_odd: self.is_odd || other.is_odd || self.any && other.any && self.places != other.places,
        }
    }

    /// For values that were given in another form than the file has, if they `are`.
    pub fn rewritten(self, are: bool) -> Self {
        Self { is_odd: self.is_odd || are, ..self }
    }

    /// Whether the text of some value cannot be had back from its type, as `1.5` from `1.50`.
    pub fn is_respelt(&self) -> bool {
        match self.column_type() {
            ColumnType::Text => false,
            ColumnType::Timestamp => self.is_odd || self.has_day,
            ColumnType::TimestampUtc => true,
            _ => self.is_odd,
        }
    }

    /// For numbers among which are NaN or infinities: a double, unless it would lose a digit.
    pub fn type_beside_words(&self) -> ColumnType {
        let is_long_integer = !self.not_integer && self.whole_digits > EXACT_DIGITS;
        if self.is_long || is_long_integer { ColumnType::Text } else { ColumnType::Float64 }
    }

    pub fn is_empty(&self) -> bool {
        !self.any_text
    }

    pub fn is_blank(&self) -> bool {
        !self.any
    }

    /// Whether the values are numbers, even if no type holds them exactly.
    pub fn is_numeral(&self) -> bool {
        self.any && !self.not_number
    }

    /// For numbers that may have been floats: a double if no decimal holds them all, unless it would lose a digit.
    pub fn type_of_floats(&self) -> ColumnType {
        match self.column_type() {
            ColumnType::Text if self.is_numeral() && !self.is_long => ColumnType::Float64,
            exact => exact,
        }
    }

    pub fn has_type(&self) -> bool {
        self.column_type() != ColumnType::Text
    }

    pub fn column_type(&self) -> ColumnType {
        let digits = self.whole_digits + self.places;
        match self {
            Self { any: false, .. } => ColumnType::Text,
            Self { not_boolean: false, .. } => ColumnType::Boolean,
            Self { not_number: false, not_integer: false, .. } => ColumnType::Int64,
            Self { not_number: false, .. } if digits <= 38 => ColumnType::Decimal {
                precision: if digits <= 18 { 18 } else { 38 },
                scale: self.places as u8,
            },
            Self { not_date: false, .. } => ColumnType::Date,
            Self { not_time: false, .. } => ColumnType::Time,
            Self { not_timestamp: false, .. } => ColumnType::Timestamp,
            Self { not_zoned: false, .. } => ColumnType::TimestampUtc,
            _ => ColumnType::Text,
        }
    }
}
