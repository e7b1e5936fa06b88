//! A `RANGE` frame of months over timestamps.
//!
//! Its edge can step back: a month before 29 March at 23:00 is later than a month before 30 March at 01:00. DataFusion's
//! edges only move on. So there is a call for each number of days that the months can have, and each row picks its own.

use std::collections::BTreeSet;

use chrono::{Months, NaiveDate};
use datafusion::arrow::datatypes::{DataType, IntervalMonthDayNano};
use datafusion::arrow::temporal_conversions::NANOSECONDS_IN_DAY;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::expr::{Case, WindowFunction};
use datafusion::logical_expr::{Expr, ExprSchemable, WindowFrameBound, WindowFrameUnits, cast, lit, when};

use crate::common::{INTERVAL, Result};
use crate::functions::PICKS_A_ROW;
use crate::rules::coerce_expression;

/// The calendar repeats after so many years.
const CYCLE_YEARS: i32 = 400;

/// Gives any other call as it is.
pub(super) fn by_days(call: WindowFunction, schema: &DFSchema) -> Result<Expr> {
    let frame = &call.params.window_frame;
    let (WindowFrameUnits::Range, [key]) = (frame.units, &call.params.order_by[..]) else {
        return Ok(call.into());
    };
    let shifts = [&frame.start_bound, &frame.end_bound].map(|bound| months_from_key(bound, key.asc));
    let kind = || coerce_expression(key.expr.clone(), schema)?.get_type(schema);
    if shifts == [0, 0] || !matches!(kind(), Ok(DataType::Timestamp(..))) {
        return Ok(call.into());
    }
    let date = cast(key.expr.clone(), DataType::Date32);
    let days_in = |months| date.clone() + lit(ScalarValue::new_interval_mdn(months, 0, 0)) - date.clone();
    let branch = |lengths: [i32; 2]| {
        let tests = shifts.into_iter().zip(lengths).filter(|&(months, _)| months != 0);
        let test = tests.map(|(months, days)| days_in(months).eq(lit(i64::from(days)))).reduce(Expr::and)?;
        let mut own = call.clone();
        let frame = &mut own.params.window_frame;
        count_in_days(&mut frame.start_bound, lengths[0]);
        count_in_days(&mut frame.end_bound, lengths[1]);
        Some((test, own))
    };
    let (empty, mut others): (Vec<_>, Vec<_>) =
        lengths(shifts).into_iter().filter_map(branch).partition(|(_, own)| ends_before_start(own));
    // It also serves the rows whose key is NULL.
    let Some((_, last)) = others.pop() else { return Ok(call.into()) };
    for (test, _) in empty {
        others.push((test, over_no_rows(last.clone())?));
    }
    // Whole cycles of the calendar have one length.
    if others.is_empty() {
        return Ok(last.into());
    }
    let branches = others.into_iter().map(|(test, own)| (Box::new(test), Box::new(own.into())));
    Ok(Expr::Case(Case::new(None, branches.collect(), Some(Box::new(last.into())))))
}

fn offset(bound: &WindowFrameBound) -> Option<IntervalMonthDayNano> {
    let (WindowFrameBound::Preceding(offset) | WindowFrameBound::Following(offset)) = bound else {
        return None;
    };
    match offset.cast_to(&INTERVAL) {
        Ok(ScalarValue::IntervalMonthDayNano(offset)) => offset,
        _ => None,
    }
}

/// Negative for an edge that is earlier than the row.
fn months_from_key(bound: &WindowFrameBound, ascends: bool) -> i32 {
    let months = offset(bound).map_or(0, |offset| offset.months.max(0));
    if matches!(bound, WindowFrameBound::Following(_)) == ascends { months } else { -months }
}

/// By how many days the two numbers of months can move one date.
fn lengths(shifts: [i32; 2]) -> BTreeSet<[i32; 2]> {
    let length = |date: NaiveDate, months: i32| {
        let count = Months::new(months.unsigned_abs());
        let moved = if months < 0 { date.checked_sub_months(count) } else { date.checked_add_months(count) };
        i32::try_from((moved? - date).num_days()).ok()
    };
    // The days up to the 28th are in every month, and so move alike.
    let days = (0..CYCLE_YEARS * 12).flat_map(|month| (28..=31).map(move |day| (month, day)));
    days.filter_map(|(month, day)| NaiveDate::from_ymd_opt(month / 12, month as u32 % 12 + 1, day))
        .filter_map(|date| Some([length(date, shifts[0])?, length(date, shifts[1])?]))
        .collect()
}

fn count_in_days(bound: &mut WindowFrameBound, length: i32) {
    if let Some(IntervalMonthDayNano { days, nanoseconds, .. }) = offset(bound)
        && let WindowFrameBound::Preceding(value) | WindowFrameBound::Following(value) = bound
    {
        *value = ScalarValue::new_interval_mdn(0, days.saturating_add(length.abs()), nanoseconds);
    }
}

/// DataFusion refuses such a frame, as `1 MONTH PRECEDING AND 30 DAYS PRECEDING` is in March.
fn ends_before_start(call: &WindowFunction) -> bool {
    let frame = &call.params.window_frame;
    let length = |it: IntervalMonthDayNano| {
        i128::from(it.days) * i128::from(NANOSECONDS_IN_DAY) + i128::from(it.nanoseconds)
    };
    let [start, end] = [&frame.start_bound, &frame.end_bound].map(|bound| offset(bound).map(length));
    match (&frame.start_bound, &frame.end_bound, start.zip(end)) {
        (WindowFrameBound::Preceding(_), WindowFrameBound::Preceding(_), Some((start, end))) => start < end,
        (WindowFrameBound::Following(_), WindowFrameBound::Following(_), Some((start, end))) => start > end,
        _ => false,
    }
}

fn over_no_rows(mut call: WindowFunction) -> Result<WindowFunction> {
    match call.params.args.first_mut() {
        Some(value) if PICKS_A_ROW.contains(&call.fun.name()) => {
            *value = when(lit(false), std::mem::take(value)).end()?
        }
        _ => call.params.filter = Some(Box::new(lit(false))),
    }
    Ok(call)
}
