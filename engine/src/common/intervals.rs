//! Intervals as text, and as a struct of their parts.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, IntervalMonthDayNanoArray, StructArray};
use datafusion::arrow::compute::kernels::cast_utils::parse_interval_month_day_nano;
use datafusion::arrow::datatypes::{
    Field, Int32Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType,
};

use super::error::Result;
use super::types::INTERVAL_PARTS;

/// Reads `1 day 2 hours`, and `1 day 02:00:00` as PostgreSQL and DuckDB write it. Each number needs a unit.
pub(crate) fn parse_interval(text: &str) -> Option<IntervalMonthDayNano> {
    let text = text.trim();
    if let Some((sign @ ("" | "-"), designated)) = text.split_once('P') {
        return parse_interval(&with_units(sign, designated)?);
    }
    let (rest, clock) = text.rsplit_once(' ').unwrap_or(("", text));
    if !clock.contains(':') {
        return parse_interval_month_day_nano(text).ok().filter(|_| text.ends_with(char::is_alphabetic));
    }
    let sign = if clock.starts_with('-') { "-" } else { "" };
    let parts: Vec<_> = clock.strip_prefix(['-', '+']).unwrap_or(clock).split(':').collect();
    let is_clock =
        parts.len() <= 3 && parts.iter().all(|part| part.starts_with(|it: char| it.is_ascii_digit()));
    let units = parts
        .iter()
        .zip(["hours", "minutes", "seconds"])
        .map(|(count, unit)| format!("{sign}{count} {unit}"));
    parse_interval(&format!("{rest} {}", units.collect::<Vec<_>>().join(" "))).filter(|_| is_clock)
}

/// Spells out what follows the `P` of ISO 8601, in which a difference of timestamps is written to a file.
fn with_units(sign: &str, designated: &str) -> Option<String> {
    let (date, time) = designated.split_once('T').unwrap_or((designated, ""));
    let parts =
        |text, is_time| str::split_inclusive(text, char::is_alphabetic).map(move |part| (part, is_time));
    let spelt = parts(date, false).chain(parts(time, true)).map(|(part, is_time)| {
        let (count, letter) = part.split_at_checked(part.len() - 1)?;
        let unit = match (letter, is_time) {
            ("Y", false) => "years",
            ("M", false) => "months",
            ("W", false) => "weeks",
            ("D", false) => "days",
            ("H", true) => "hours",
            ("M", true) => "minutes",
            ("S", true) => "seconds",
            _ => return None,
        };
        Some(format!("{sign}{count} {unit}"))
    });
    Some(spelt.collect::<Option<Vec<_>>>()?.join(" "))
}

/// The struct is that of `ColumnType::in_parquet`.
pub(super) fn into_parts(intervals: &dyn Array) -> Result<ArrayRef> {
    let intervals = intervals.as_primitive::<IntervalMonthDayNanoType>();
    let parts: [ArrayRef; 3] = [
        Arc::new(intervals.unary::<_, Int32Type>(|it| it.months)),
        Arc::new(intervals.unary::<_, Int32Type>(|it| it.days)),
        Arc::new(intervals.unary::<_, Int64Type>(|it| it.nanoseconds)),
    ];
    let field = |(name, part): (&str, &ArrayRef)| Field::new(name, part.data_type().clone(), true);
    let fields = INTERVAL_PARTS.into_iter().zip(&parts).map(field).collect();
    Ok(Arc::new(StructArray::try_new(fields, parts.into(), intervals.nulls().cloned())?))
}

pub(super) fn from_parts(parts: &StructArray) -> ArrayRef {
    let [months, days] = [0, 1].map(|part| parts.column(part).as_primitive::<Int32Type>());
    let nanoseconds = parts.column(2).as_primitive::<Int64Type>();
    let interval = |row: usize| {
        let is_known = parts.is_valid(row) && parts.columns().iter().all(|part| part.is_valid(row));
        is_known
            .then(|| IntervalMonthDayNano::new(months.value(row), days.value(row), nanoseconds.value(row)))
    };
    Arc::new((0..parts.len()).map(interval).collect::<IntervalMonthDayNanoArray>())
}
