//! The key of a window's `RANGE` frame.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, ScalarValue, plan_err};
use datafusion::logical_expr::expr::WindowFunctionParams;
use datafusion::logical_expr::{ExprSchemable, WindowFrame, WindowFrameBound, WindowFrameUnits};

use crate::common::type_name;
use crate::functions::{MAX_DIGITS, convert, fit_sort_keys};

/// DataFusion takes `RANGE` only for some types. Without an offset, `GROUPS` means the same.
pub(super) fn fit_frame(window: &mut WindowFunctionParams, schema: &DFSchema) -> Result<()> {
    let frame = &mut window.window_frame;
    let is_offset =
        |bound: &WindowFrameBound| !bound.is_unbounded() && *bound != WindowFrameBound::CurrentRow;
    if frame.units == WindowFrameUnits::Range
        && (is_offset(&frame.start_bound) || is_offset(&frame.end_bound))
    {
        let kind = window.order_by.first().map_or(Ok(DataType::Null), |key| key.expr.get_type(schema))?;
        let is_moment = matches!(kind, DataType::Date32 | DataType::Date64 | DataType::Timestamp(..));
        if kind.is_numeric() || is_moment || kind.is_null() {
            if let Some(wider) = with_room_for_offsets(&kind, frame) {
                convert(&mut window.order_by[0].expr, &kind, &wider);
            }
            return Ok(());
        }
        return plan_err!(
            "RANGE with an offset needs an order by a number or a date, and not by {}",
            type_name(&kind)
        );
    }
    fit_sort_keys(&mut window.order_by, schema)?;
    let Some(first) = window.order_by.first().filter(|_| frame.units == WindowFrameUnits::Range) else {
        return Ok(());
    };
    let kind = first.expr.get_type(schema)?;
    if kind.is_nested()
        || kind.is_binary()
        || matches!(kind, DataType::Time32(_) | DataType::Time64(_) | DataType::Duration(_))
    {
        *frame = WindowFrame::new_bounds(
            WindowFrameUnits::Groups,
            frame.start_bound.clone(),
            frame.end_bound.clone(),
        );
    }
    Ok(())
}

/// DataFusion casts an offset to the key's type. It rounds one with more places, and takes one that is too large for no bound.
fn with_room_for_offsets(key: &DataType, frame: &WindowFrame) -> Option<DataType> {
    let own_places = match key {
        DataType::Decimal128(_, places) => *places,
        _ if key.is_integer() => 0,
        _ => return None,
    };
    let offsets = [&frame.start_bound, &frame.end_bound].map(|bound| match bound {
        WindowFrameBound::Preceding(offset) | WindowFrameBound::Following(offset) => offset.try_as_str()?,
        WindowFrameBound::CurrentRow => None,
    });
    let offsets = || offsets.into_iter().flatten();
    let places = offsets().map(places_of).fold(own_places, i8::max);
    let fit = |kind| {
        places == own_places && offsets().all(|it| ScalarValue::try_from_string(it.into(), kind).is_ok())
    };
    // No exact type takes an exponent, and the error should name the key's own.
    if fit(key) || offsets().any(|it| it.contains(['e', 'E'])) {
        None
    } else if key.is_integer() && *key != DataType::UInt64 && fit(&DataType::Int64) {
        Some(DataType::Int64)
    } else {
        Some(DataType::Decimal128(MAX_DIGITS, places))
    }
}

fn places_of(number: &str) -> i8 {
    let fraction = number.split_once('.').map_or("", |(_, fraction)| fraction.trim_end_matches('0'));
    fraction.len().min(MAX_DIGITS.into()) as i8
}
