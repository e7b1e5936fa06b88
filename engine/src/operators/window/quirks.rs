//! What DataFusion gets wrong about a call, or does not show.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Literal;
use datafusion::physical_expr::window::{StandardWindowExpr, WindowExpr};
use datafusion::physical_plan::windows::WindowUDFExpr;

/// Streaming, DataFusion ends such a frame before it has seen all the peers that it has: those whose key is NULL,
/// or a float that the offset does not change.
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

/// The function of a call that is no aggregate.
pub(super) fn function_of(call: &dyn WindowExpr) -> Option<&WindowUDFExpr> {
    call.as_any().downcast_ref::<StandardWindowExpr>()?.get_standard_func_expr().as_any().downcast_ref()
}

pub(super) fn whole_number(argument: &Arc<dyn PhysicalExpr>) -> Option<i64> {
    argument.downcast_ref::<Literal>()?.value().cast_to(&DataType::Int64).ok()?.try_into().ok()
}
