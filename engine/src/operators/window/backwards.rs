//! A frame that ends with the partition is one that starts with it, if the rows are read backwards.

use std::sync::Arc;

use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_expr::window::{PlainAggregateWindowExpr, SlidingAggregateWindowExpr, WindowExpr};

use super::quirks::{function_of, has_filter};

/// How the names start of the aggregates whose result does not depend on the order of their rows.
const BLIND_TO_ORDER: [&str; 15] = [
    "avg",
    "bit_",
    "bool_",
    "checked_sum",
    "corr",
    "count",
    "covar",
    "exact_avg",
    "median",
    "regr_",
    "stddev",
    "sum",
    "var",
    "max",
    "min",
];

/// The call that gives the same values on the reversed rows, if it then needs no rows further on.
pub(super) fn reversed(call: &Arc<dyn WindowExpr>) -> Option<Arc<dyn WindowExpr>> {
    let frame = call.get_window_frame();
    if frame.start_bound.is_unbounded() || !frame.end_bound.is_unbounded() {
        return None;
    } else if let Some(function) = function_of(&**call) {
        return call
            .get_reverse_expr()
            .filter(|_| ["first_value", "last_value"].contains(&function.fun().name()));
    }
    let aggregate = call.as_any().downcast_ref::<SlidingAggregateWindowExpr>()?.get_aggregate_expr();
    let name = aggregate.fun().name();
    let is_blind = BLIND_TO_ORDER.iter().any(|start| name.starts_with(start)) && !name.ends_with("_by");
    let order: Vec<_> = call.order_by().iter().map(PhysicalSortExpr::reverse).collect();
    let (aggregate, frame) = (Arc::new(aggregate.clone()), Arc::new(frame.reverse()));
    let backwards = PlainAggregateWindowExpr::new(aggregate, call.partition_by(), &order, frame, None);
    (is_blind && !has_filter(&**call)).then(|| Arc::new(backwards) as _)
}
