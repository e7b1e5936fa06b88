//! `date_trunc` and `date_bin` over the whole calendar.

use std::sync::Arc;

use chrono::{Datelike, Months, NaiveDateTime};
use datafusion::arrow::array::{Array, ArrayRef, AsArray, TimestampMicrosecondArray};
use datafusion::arrow::compute::binary;
use datafusion::arrow::datatypes::{
    IntervalMonthDayNano, IntervalMonthDayNanoType, TimestampMicrosecondType,
};
use datafusion::common::{Result, exec_datafusion_err, exec_err};
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF};

use crate::common::{MICROS_PER_DAY, moment};

/// 400 years, after which dates and weekdays repeat.
const CYCLE: i64 = 146_097 * MICROS_PER_DAY;

fn micros(array: &ArrayRef) -> &TimestampMicrosecondArray {
    array.as_primitive::<TimestampMicrosecondType>()
}

/// Has the stock function truncate the same moment of a cycle that nanoseconds can hold: 1770 to 2170.
pub(super) fn truncate(stock: &ScalarUDF, mut args: ScalarFunctionArgs) -> Result<ColumnarValue> {
    let kind = args.return_type().clone();
    let rows = args.number_rows;
    // A NULL may hold any number.
    let shift = |at: i64| at.saturating_add(CYCLE / 2).div_euclid(CYCLE).saturating_mul(CYCLE);
    let moments = args.args[1].to_array(rows)?;
    let near = micros(&moments).unary::<_, TimestampMicrosecondType>(|at| at - shift(at));
    args.args[1] = ColumnarValue::Array(Arc::new(near.with_data_type(kind.clone())));
    let near = stock.inner().invoke_with_args(args)?.into_array(rows)?;
    let far: TimestampMicrosecondArray =
        binary(micros(&near), micros(&moments), |near, at| near.saturating_add(shift(at)))?;
    Ok(ColumnarValue::Array(Arc::new(far.with_data_type(kind))))
}

pub(super) fn bin(args: &ScalarFunctionArgs) -> Result<ColumnarValue> {
    let columns = ColumnarValue::values_to_arrays(&args.args)?;
    let strides = columns[0].as_primitive::<IntervalMonthDayNanoType>();
    let moments = micros(&columns[1]);
    let start = |row| {
        if columns.iter().any(|column| column.is_null(row)) {
            return Ok(None);
        }
        let stride = strides.value(row);
        let at = moments.value(row);
        let origin = columns.get(2).map_or(0, |origins| micros(origins).value(row));
        let start = match (stride.months, fixed_length(stride)) {
            (0, Some(length @ 1..)) => {
                at.checked_sub(origin).and_then(|n| at.checked_sub(n.rem_euclid(length)))
            }
            (months @ 1.., Some(0)) => start_of_months(at, origin, months.into()),
            _ => return exec_err!("the stride of date_bin must be positive, and whole months or no months"),
        };
        start.map(Some).ok_or_else(|| exec_datafusion_err!("overflow in date_bin"))
    };
    let starts = (0..moments.len()).map(start).collect::<Result<TimestampMicrosecondArray>>()?;
    Ok(ColumnarValue::Array(Arc::new(starts.with_data_type(args.return_type().clone()))))
}

fn start_of_months(at: i64, origin: i64, stride: i64) -> Option<i64> {
    let month = |at: NaiveDateTime| i64::from(at.year()) * 12 + i64::from(at.month0());
    let months = (month(moment(at)?) - month(moment(origin)?)).div_euclid(stride) * stride;
    let start = add_months(origin, months)?;
    if start <= at { Some(start) } else { add_months(origin, months - stride) }
}

/// The microseconds of an interval, less its months.
pub(super) fn fixed_length(span: IntervalMonthDayNano) -> Option<i64> {
    i64::from(span.days).checked_mul(MICROS_PER_DAY)?.checked_add(span.nanoseconds / 1000)
}

pub(super) fn add_months(at: i64, months: i64) -> Option<i64> {
    let at = moment(at)?;
    let step = Months::new(months.unsigned_abs().try_into().ok()?);
    let moved = if months < 0 { at.checked_sub_months(step) } else { at.checked_add_months(step) };
    Some(moved?.and_utc().timestamp_micros())
}
