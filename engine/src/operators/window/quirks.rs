//! What DataFusion gets wrong about a call, or does not show.

use datafusion::logical_expr::{WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::window::{StandardWindowExpr, WindowExpr};
use datafusion::physical_plan::windows::WindowUDFExpr;

/// Streaming, DataFusion ends such a frame before it has seen all the rows whose key is NULL.
pub(super) fn ends_too_soon(call: &dyn WindowExpr) -> bool {
    let frame = call.get_window_frame();
    frame.units == WindowFrameUnits::Range && matches!(frame.end_bound, WindowFrameBound::Preceding(_))
}

/// DataFusion shows an aggregate's filter nowhere else. If the form changes, each seems to have one, which is safe.
pub(crate) fn has_filter(call: &dyn WindowExpr) -> bool {
    !call.as_any().is::<StandardWindowExpr>() && !format!("{call:?}").ends_with("filter: None }")
}

/// DataFusion shows this nowhere else either. `None` if the form has changed.
pub(crate) fn ignores_nulls(function: &WindowUDFExpr) -> Option<bool> {
    match format!("{function:?}").rsplit_once("is_reversed: ")?.1 {
        "false, ignore_nulls: false }" => Some(false),
        "false, ignore_nulls: true }" => Some(true),
        _ => None,
    }
}
