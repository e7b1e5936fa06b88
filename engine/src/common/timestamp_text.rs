//! The spellings of a timestamp that a cast takes beyond Arrow's.

use std::borrow::Cow;

use chrono::{DateTime, NaiveDate};

const WITHOUT_SECONDS: usize = "2024-03-04 13:12".len();

/// Any other text stays as it is.
pub(super) fn spelt_in_full(text: &str) -> Cow<'_, str> {
    match text.split_at_checked(WITHOUT_SECONDS) {
        Some((start, zone))
            if start.as_bytes()[13] == b':'
                && !zone.starts_with(|it: char| it == ':' || it.is_ascii_digit()) =>
        {
            format!("{start}:00{zone}").into()
        }
        _ => epoch(text).map_or(text.into(), |at| at.to_rfc3339().into()),
    }
}

/// Seconds from 1973 to 2286. Fewer digits may be a date, and so may `2024030112`.
fn epoch(text: &str) -> Option<DateTime<chrono::Utc>> {
    let is_number = (9..=10).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_date =
        || ["19", "20"].contains(&&text[..2]) && NaiveDate::parse_from_str(&text[..8], "%Y%m%d").is_ok();
    DateTime::from_timestamp(text.parse().ok().filter(|_| is_number && !is_date())?, 0)
}
