//! The offsets of a `RANGE` frame over dates or timestamps. DataFusion would take a bare number for months.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::expr::WindowFunctionParams;
use datafusion::logical_expr::{ExprSchemable, WindowFrameBound, WindowFrameUnits, cast};

use crate::common::{Error, Result, TIMESTAMP, parse_interval, type_name};
use crate::rules::coerce_expression;

/// Makes intervals of them. DataFusion would cut one to whole days over dates, so the key may become a timestamp.
pub(super) fn read_time_offsets(window: &mut WindowFunctionParams, schema: &DFSchema) -> Result<()> {
    let frame = &mut window.window_frame;
    let (WindowFrameUnits::Range, [key]) = (frame.units, &mut window.order_by[..]) else { return Ok(()) };
    let mut splits_a_date = false;
    for bound in [&mut frame.start_bound, &mut frame.end_bound] {
        let (WindowFrameBound::Preceding(offset) | WindowFrameBound::Following(offset)) = bound else {
            continue;
        };
        let ScalarValue::Utf8(Some(text)) = offset else { continue };
        let kind = coerce_expression(key.expr.clone(), schema)?.get_type(schema)?;
        let days = match kind {
            DataType::Date32 | DataType::Date64 => text.parse().ok(),
            DataType::Timestamp(..) => (text == "0").then_some(0),
            _ => return Ok(()),
        };
        let interval = days.map(|days| ScalarValue::new_interval_mdn(0, days, 0));
        let interval =
            interval.or_else(|| Some(ScalarValue::IntervalMonthDayNano(Some(parse_interval(text)?))));
        *offset = interval.ok_or_else(|| {
            let kind = type_name(&kind);
            Error::sql(format!("a RANGE over {kind} needs an offset such as INTERVAL 2 DAYS, and not {text}"))
        })?;
        splits_a_date |= !matches!(kind, DataType::Timestamp(..))
            && matches!(offset, ScalarValue::IntervalMonthDayNano(Some(it)) if it.nanoseconds != 0);
    }
    if splits_a_date {
        key.expr = cast(std::mem::take(&mut key.expr), TIMESTAMP);
    }
    Ok(())
}
