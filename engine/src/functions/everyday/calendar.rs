//! `date_diff` and `last_day`.

use std::sync::Arc;

use chrono::{Datelike, NaiveDateTime};
use datafusion::arrow::array::{ArrayRef, AsArray, Date32Array, Int64Array};
use datafusion::arrow::datatypes::TimestampMicrosecondType as Micros;
use datafusion::common::{Result, exec_datafusion_err, exec_err};

use crate::common::{MICROS_PER_DAY, moment};

#[derive(Clone, Copy)]
enum Part {
    Micros(i64),
    Week,
    Months(i64),
}

fn part(name: &str) -> Result<Part> {
    Ok(match name.to_ascii_lowercase().trim_end_matches('s') {
        "microsecond" => Part::Micros(1),
        "millisecond" => Part::Micros(1000),
        "second" => Part::Micros(1_000_000),
        "minute" => Part::Micros(60_000_000),
        "hour" => Part::Micros(MICROS_PER_DAY / 24),
        "day" => Part::Micros(MICROS_PER_DAY),
        "week" => Part::Week,
        "month" => Part::Months(1),
        "quarter" => Part::Months(3),
        "year" => Part::Months(12),
        _ => return exec_err!("date_diff has no part {name:?}; give one such as 'day'"),
    })
}

fn in_calendar(micros: i64) -> Result<NaiveDateTime> {
    moment(micros).ok_or_else(|| exec_datafusion_err!("a date is out of range"))
}

pub(super) fn date_diff(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let starts = columns[1].as_primitive::<Micros>();
    let ends = columns[2].as_primitive::<Micros>();
    let mut last = None;
    let difference = |row: (Option<_>, _)| {
        let (Some(name), (Some(start), Some(end))) = row else { return Ok(None) };
        let part = match last {
            Some((known, part)) if known == name => part,
            _ => last.insert((name, part(name)?)).1,
        };
        let number = |at: i64| -> Result<i64> {
            Ok(match part {
                Part::Micros(length) => at.div_euclid(length),
                Part::Week => at.div_euclid(MICROS_PER_DAY),
                Part::Months(length) => in_calendar(at)
                    .map(|at| i64::from(at.year()) * 12 + i64::from(at.month0()))?
                    .div_euclid(length),
            })
        };
        let count = number(end)?
            .checked_sub(number(start)?)
            .ok_or_else(|| exec_datafusion_err!("date_diff is out of range"))?;
        Ok(Some(if let Part::Week = part { count / 7 } else { count }))
    };
    let rows = columns[0].as_string_view().iter().zip(starts.iter().zip(ends));
    Ok(Arc::new(rows.map(difference).collect::<Result<Int64Array>>()?))
}

pub(super) fn last_day(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let last = |at: i64| {
        in_calendar(at)
            .map(|at| at.date().to_epoch_days() + i32::from(at.num_days_in_month()) - at.day() as i32)
    };
    let days = columns[0].as_primitive::<Micros>().iter().map(|at| at.map(last).transpose());
    Ok(Arc::new(days.collect::<Result<Date32Array>>()?))
}
