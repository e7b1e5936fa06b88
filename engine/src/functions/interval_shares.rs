//! An interval times a fraction, or divided by a number. What is left of a month becomes days, and of a day, time.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{AsArray, IntervalMonthDayNanoArray};
use datafusion::arrow::compute::try_binary;
use datafusion::arrow::datatypes::{DataType, Float64Type, IntervalMonthDayNano, IntervalMonthDayNanoType};
use datafusion::arrow::error::ArrowError;
use datafusion::logical_expr::{ColumnarValue, Expr, Operator, ScalarUDF, Volatility, cast, create_udf};

use crate::common::{INTERVAL, MICROS_PER_DAY};

/// The operator is `*` or `/`.
pub(crate) fn share_of_interval(interval: Expr, op: Operator, number: Expr) -> Expr {
    // Made once, since two would differ, and so would the plans that call them.
    static FUNCTIONS: LazyLock<[ScalarUDF; 2]> =
        LazyLock::new(|| [Operator::Multiply, Operator::Divide].map(function));
    FUNCTIONS[usize::from(op == Operator::Divide)]
        .call(vec![cast(interval, INTERVAL), cast(number, DataType::Float64)])
}

fn function(op: Operator) -> ScalarUDF {
    let compute = move |arguments: &[ColumnarValue]| {
        let arrays = ColumnarValue::values_to_arrays(arguments)?;
        let intervals = arrays[0].as_primitive::<IntervalMonthDayNanoType>();
        let shares: IntervalMonthDayNanoArray =
            try_binary(intervals, arrays[1].as_primitive::<Float64Type>(), |interval, number| {
                share(interval, op, number)
            })?;
        Ok(ColumnarValue::Array(Arc::new(shares)))
    };
    let name = if op == Operator::Divide { "interval_quotient" } else { "interval_product" };
    create_udf(name, vec![INTERVAL, DataType::Float64], INTERVAL, Volatility::Immutable, Arc::new(compute))
}

fn share(
    interval: IntervalMonthDayNano,
    op: Operator,
    number: f64,
) -> Result<IntervalMonthDayNano, ArrowError> {
    if op == Operator::Divide && number == 0.0 {
        return Err(ArrowError::DivideByZero);
    }
    let scaled = |part: f64| if op == Operator::Divide { part / number } else { part * number };
    let months = scaled(interval.months.into());
    let days = scaled(interval.days.into()) + months.fract() * 30.0;
    // A third of a month is 10 days, and not a hair less.
    let days = if (days - days.round()).abs() < 1e-12 { days.round() } else { days };
    let micros =
        (scaled((interval.nanoseconds / 1000) as f64) + days.fract() * MICROS_PER_DAY as f64).round();
    let fits = months.abs() < i32::MAX.into()
        && days.abs() < i32::MAX.into()
        && micros.abs() < (i64::MAX / 1000) as f64;
    let share = fits.then(|| IntervalMonthDayNano::new(months as i32, days as i32, micros as i64 * 1000));
    share.ok_or_else(|| ArrowError::ArithmeticOverflow(format!("an interval {op} {number}")))
}
