//! Which aggregates and windows depend on the order of equal rows, and an order in which they do not.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::expr::{NullTreatment, WindowFunction};
use datafusion::logical_expr::{
    AggregateUDF, Expr, SortExpr, WindowFrame, WindowFrameBound, WindowFrameUnits, WindowFunctionDefinition,
};

use super::build::is_rounded;
use super::node::Facts;
use crate::execute::plans::column;
use crate::rules::is_blind_to_order;

pub(super) const TIES: &str =
    "a function whose result depends on the order of equal rows decides on its rows";

/// Their results are values of the input, or are computed in whole numbers.
const EXACT: [&str; 9] =
    ["checked_sum", "exact_avg", "max", "max_by", "median", "min", "min_by", "mode", "percentile_cont"];
const APPROXIMATE: [&str; 3] =
    ["approx_median", "approx_percentile_cont", "approx_percentile_cont_with_weight"];
/// They heed an `ORDER BY` of their own.
const ORDERED: [&str; 5] = ["array_agg", "first_value", "last_value", "nth_value", "string_agg"];
/// Equal rows get equal values.
const RANKS: [&str; 5] = ["cume_dist", "dense_rank", "key_rank", "percent_rank", "rank"];
/// They go by the order alone, or have their frame within them.
const WITHOUT_FRAME: [&str; 6] = ["lag", "lead", "ntile", "row_number", "sliding_max_by", "sliding_min_by"];

fn is_blind(function: &AggregateUDF) -> bool {
    let name = function.name();
    // DataFusion's average stands in for ours by now.
    is_blind_to_order(function) || name == "avg" || EXACT.contains(&name) || APPROXIMATE.contains(&name)
}

fn aggregate_of(call: &Expr) -> Option<&AggregateUDF> {
    match call {
        Expr::AggregateFunction(call) => Some(&call.func),
        Expr::WindowFunction(call) => match &call.fun {
            WindowFunctionDefinition::AggregateUDF(function) => Some(function),
            WindowFunctionDefinition::WindowUDF(_) => None,
        },
        _ => None,
    }
}

pub(super) fn order_of(call: &Expr) -> &[SortExpr] {
    match call {
        Expr::AggregateFunction(call) => &call.params.order_by,
        Expr::WindowFunction(call) => &call.params.order_by,
        _ => &[],
    }
}

/// Whether the last digits of its result, which has this type, depend on the order of the rows.
pub(super) fn rounds(call: &Expr, result: &DataType) -> bool {
    aggregate_of(call).is_some_and(|function| {
        let name = function.name();
        APPROXIMATE.contains(&name) || result.is_floating() && is_blind(function) && !EXACT.contains(&name)
    })
}

pub(super) fn is_ordered_by_rounded(call: &Expr, input: &[Facts]) -> bool {
    order_of(call).iter().any(|key| is_rounded(&key.expr, input))
}

/// Whether it takes the rows in the order in which they come.
pub(super) fn goes_by_arrival(call: &Expr) -> bool {
    let has_order = order_of(call).iter().any(|key| key.expr.any_column_refs());
    !has_order
        && if let Expr::WindowFunction(call) = call {
            minds_ties(call)
        } else {
            !aggregate_of(call).is_some_and(is_blind)
        }
}

fn extended(order: &[SortExpr], breakers: &[usize]) -> Vec<SortExpr> {
    let further = breakers.iter().map(|&at| column(at)).filter(|it| order.iter().all(|key| key.expr != *it));
    order.iter().cloned().chain(further.map(|it| it.sort(true, false))).collect()
}

/// Tells whether each call now gives one result for any order of the rows.
pub(super) fn settle_aggregates(calls: &mut [Expr], breakers: Option<Vec<usize>>) -> bool {
    let orders: Vec<_> = calls.iter().map(|call| order_of(call).to_vec()).collect();
    let mut is_settled = true;
    for call in calls {
        let Expr::AggregateFunction(call) = call else { continue };
        let params = &mut call.params;
        match breakers.as_ref().filter(|_| ORDERED.contains(&call.func.name())) {
            Some(_) if params.distinct && !params.order_by.is_empty() => {}
            Some(_) if params.distinct => params.order_by = vec![params.args[0].clone().sort(true, false)],
            Some(breakers) => {
                // Calls that could share a sort still can, and pick from the same row.
                let longest =
                    orders.iter().filter(|it| it.starts_with(&params.order_by)).max_by_key(|it| it.len());
                params.order_by = extended(longest.map_or(&[], Vec::as_slice), breakers);
            }
            None => is_settled &= is_blind(&call.func),
        }
    }
    is_settled
}

fn is_whole(frame: &WindowFrame) -> bool {
    frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded()
}

fn minds_ties(call: &WindowFunction) -> bool {
    let frame = &call.params.window_frame;
    match &call.fun {
        WindowFunctionDefinition::AggregateUDF(function) if is_blind(function) => {
            frame.units == WindowFrameUnits::Rows && !is_whole(frame)
        }
        other => !RANKS.contains(&other.name()),
    }
}

/// Likewise. A longer order makes other rows equal, so it is only for a call whose frame does not go by those.
pub(super) fn settle_window(call: &mut WindowFunction, breakers: Option<Vec<usize>>) -> bool {
    let Some(breakers) = breakers.filter(|_| minds_ties(call)) else { return !minds_ties(call) };
    let (name, params) = (call.fun.name(), &mut call.params);
    let frame = &params.window_frame;
    let takes_first = name == "first_value"
        && params.null_treatment != Some(NullTreatment::IgnoreNulls)
        && frame.start_bound.is_unbounded()
        && frame.end_bound == WindowFrameBound::CurrentRow;
    // The name of a call with `EXCLUDE` ends in that clause.
    if name.contains("EXCLUDE") {
        return false;
    } else if WITHOUT_FRAME.contains(&name) || takes_first {
        params.window_frame = WindowFrame::new(Some(true));
    } else if is_whole(frame) {
        params.window_frame = WindowFrame::new(None);
    } else if frame.units != WindowFrameUnits::Rows {
        return false;
    }
    params.order_by = extended(&params.order_by, &breakers);
    true
}
