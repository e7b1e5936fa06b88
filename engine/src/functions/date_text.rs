//! Reading and writing dates and times by a pattern.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::format::{Item, Parsed, StrftimeItems};
use datafusion::arrow::array::timezone::Tz;
use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringBuilder, TimestampMicrosecondArray};
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::common::{Result, exec_datafusion_err};
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs};

use super::date_patterns::{Case, Piece, pieces};
use crate::common::{DURATION, OnFailure, TIMESTAMP, cast, moment, type_name};
use crate::formats::with_fractions;

/// The patterns of a call, each a column of text.
pub(super) struct Patterns<'a> {
    columns: &'a [ArrayRef],
    parsed: HashMap<&'a str, Vec<Item<'static>>>,
}

impl<'a> Patterns<'a> {
    pub fn new(columns: &'a [ArrayRef]) -> Result<Self> {
        let mut parsed = HashMap::new();
        for pattern in columns.iter().flat_map(|column| column.as_string_view().iter().flatten()) {
            if !parsed.contains_key(pattern) {
                let strftime: String = pieces(pattern)?.into_iter().map(|piece| piece.strftime).collect();
                parsed.insert(pattern, items_to_read(&strftime));
            }
        }
        Ok(Self { columns, parsed })
    }

    fn of_row(&self, row: usize) -> impl Iterator<Item = &'a str> {
        self.columns
            .iter()
            .filter(move |column| column.is_valid(row))
            .map(move |column| column.as_string_view().value(row))
    }

    /// By the first of the row's patterns that fits.
    pub fn read(&self, text: &str, row: usize) -> Option<i64> {
        self.of_row(row).find_map(|pattern| parse(text, self.parsed.get(pattern)?))
    }
}

/// `to_date` and `to_timestamp` with patterns.
pub(super) fn read(args: &ScalarFunctionArgs) -> Result<ColumnarValue> {
    let columns = ColumnarValue::values_to_arrays(&args.args)?;
    let patterns = Patterns::new(&columns[1..])?;
    let read = |(row, text): (usize, Option<&str>)| {
        let (Some(text), Some(first)) = (text, patterns.of_row(row).next()) else { return Ok(None) };
        let noun = || type_name(args.return_type()).to_lowercase();
        let unread = || exec_datafusion_err!("{text:?} is not a {} in the format {first:?}", noun());
        patterns.read(text, row).map(Some).ok_or_else(unread)
    };
    let moments = columns[0].as_string_view().iter().enumerate().map(read);
    let moments = moments.collect::<Result<TimestampMicrosecondArray>>()?;
    Ok(ColumnarValue::Array(cast(&moments, args.return_type(), OnFailure::Error)?))
}

/// No text fits those of a bad pattern, nor of one with a zone's name, which chrono would pass over.
pub(super) fn items_to_read(strftime: &str) -> Vec<Item<'static>> {
    let items = StrftimeItems::new(&with_fractions(strftime)).parse_to_owned().ok();
    items.filter(|_| !strftime.contains("%Z")).unwrap_or_else(|| vec![Item::Error])
}

/// In microseconds. A period, such as a month or an hour, stands for its start.
pub(super) fn parse(text: &str, items: &[Item]) -> Option<i64> {
    let mut parts = Parsed::new();
    chrono::format::parse(&mut parts, text, items.iter()).ok()?;
    // It takes a year of any width, and so would read 24 as the year 24.
    if parts.year().is_some_and(|year| (0..1000).contains(&year) && !text.contains(&format!("{year:04}"))) {
        return None;
    }
    if parts.timestamp().is_none() {
        if parts.to_naive_date().is_err() && parts.day().is_none() && parts.weekday().is_none() {
            _ = parts.set_month(parts.quarter().map_or(1, |quarter| 3 * i64::from(quarter) - 2));
            _ = parts.set_day(1);
        }
        if parts.hour_mod_12().is_none() && parts.minute().is_none() {
            _ = parts.set_hour(0);
        }
        // Setting a part that has been read changes nothing.
        _ = parts.set_minute(0);
    }
    let offset = parts.offset().unwrap_or(0);
    let local = parts.to_naive_datetime_with_offset(offset).ok()?;
    Some(local.and_utc().timestamp_micros() - i64::from(offset) * 1_000_000)
}

/// `to_char`, of anything but a duration.
pub(super) fn write(args: &ScalarFunctionArgs) -> Result<ColumnarValue> {
    let columns = ColumnarValue::values_to_arrays(&args.args)?;
    let is_time = matches!(columns[0].data_type(), DataType::Time32(_) | DataType::Time64(_));
    let zone: Tz = match columns[0].data_type() {
        DataType::Timestamp(_, Some(zone)) => zone.parse()?,
        _ => "+00:00".parse()?,
    };
    let micros = cast(&columns[0], if is_time { &DURATION } else { &TIMESTAMP }, OnFailure::Error)?;
    let micros = datafusion::arrow::compute::cast(&micros, &DataType::Int64)?;
    let mut texts = StringBuilder::with_capacity(micros.len(), 0);
    let mut last = (None, Vec::new());
    let mut text = String::new();
    for row in micros.as_primitive::<Int64Type>().iter().zip(columns[1].as_string::<i32>()) {
        let (Some(at), Some(pattern)) = row else {
            texts.append_null();
            continue;
        };
        let unwritten = || exec_datafusion_err!("cannot write a date in the format {pattern:?}");
        if last.0 != Some(pattern) {
            let with_items =
                |piece: Piece| Some((StrftimeItems::new(&piece.strftime).parse_to_owned().ok()?, piece));
            last = (
                Some(pattern),
                pieces(pattern)?.into_iter().map(with_items).collect::<Option<_>>().ok_or_else(unwritten)?,
            );
        }
        format(at, zone, &last.1, &mut text).ok_or_else(unwritten)?;
        texts.append_value(&text);
    }
    Ok(ColumnarValue::Array(Arc::new(texts.finish())))
}

/// Into `text`. Each piece comes with its parsed form.
fn format(at: i64, zone: Tz, pieces: &[(Vec<Item>, Piece)], text: &mut String) -> Option<()> {
    let at = moment(at)?.and_utc().with_timezone(&zone);
    text.clear();
    for (items, piece) in pieces {
        let start = text.len();
        at.format_with_items(items.iter()).write_to(text).ok()?;
        // Only names are padded, which are ASCII.
        text.extend(std::iter::repeat_n(' ', (start + piece.width).saturating_sub(text.len())));
        match piece.case {
            Case::Upper => text[start..].make_ascii_uppercase(),
            Case::Lower => text[start..].make_ascii_lowercase(),
            Case::AsIs => {}
        }
    }
    Some(())
}
