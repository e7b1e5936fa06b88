//! The operators that compute window functions.

use std::cmp::Ordering;
use std::sync::Arc;

use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::utils::{compare_sort_expr, group_window_expr_by_sort_keys};
use datafusion::logical_expr::{Expr, LogicalPlan, Window, WindowFrame, WindowUDF};

use crate::bind::relation::settle;
use crate::bind::trees::{aliased, collect, is_window, use_columns, with_names};
use crate::common::Result;
use crate::rules::exclude_from_frames;

/// Computes the windows within `uses`, with one operator for each order of the rows.
pub(in crate::bind) fn compute_windows(mut plan: LogicalPlan, uses: &mut [&mut Expr]) -> Result<LogicalPlan> {
    let mut groups = group_window_expr_by_sort_keys(collect(uses, is_window))?;
    // An order comes before those that are a start of it, which then need no sort.
    groups.sort_by(|(one, _), (other, _)| {
        let keys =
            one.iter().zip(other).map(|((one, _), (other, _))| compare_sort_expr(one, other, plan.schema()));
        keys.fold(Ordering::Equal, Ordering::then).then(other.len().cmp(&one.len()))
    });
    for (_, calls) in groups {
        let calls = with_names(calls, plan.schema());
        plan = settle(LogicalPlan::Window(Window::try_new(aliased(&calls).collect(), Arc::new(plan))?))?;
        plan = exclude_from_frames(plan)?;
        use_columns(uses, &calls)?;
    }
    Ok(plan)
}

/// `function(value) OVER (PARTITION BY keys ORDER BY order ROWS UNBOUNDED PRECEDING)`.
pub(super) fn running(function: Arc<WindowUDF>, value: Expr, keys: Vec<Expr>, order: Expr) -> Expr {
    let mut call = WindowFunction::new(function, vec![value]);
    call.params.partition_by = keys;
    call.params.order_by = vec![order.sort(true, false)];
    call.params.window_frame = WindowFrame::new(Some(true));
    call.into()
}
