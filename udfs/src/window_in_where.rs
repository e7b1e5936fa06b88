//! Window functions in `WHERE`.
//!
//! DataFusion plans them but cannot run them. This rule computes them over the filter's whole input, filters,
//! and drops their columns. Windows of the select list sit above the filter, so they see only surviving rows:
//! that is the difference from `QUALIFY`.

use std::sync::Arc;

use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, Result};
use datafusion::logical_expr::utils::{find_window_exprs, group_window_expr_by_sort_keys};
use datafusion::logical_expr::{Expr, Filter, LogicalPlan, Projection, Window};
use datafusion::optimizer::AnalyzerRule;

#[derive(Debug)]
pub(crate) struct WindowInWhere;

impl AnalyzerRule for WindowInWhere {
    fn name(&self) -> &str {
        "window_in_where"
    }

    fn analyze(&self, plan: LogicalPlan, _config: &ConfigOptions) -> Result<LogicalPlan> {
        plan.transform_up_with_subqueries(|plan| match plan {
            LogicalPlan::Filter(filter) => compute_windows_first(filter),
            other => Ok(Transformed::no(other)),
        })
        .data()
    }
}

fn compute_windows_first(filter: Filter) -> Result<Transformed<LogicalPlan>> {
    let calls = find_window_exprs([&filter.predicate]);
    if calls.is_empty() {
        return Ok(Transformed::no(LogicalPlan::Filter(filter)));
    }
    let output = filter.input.schema().columns().into_iter().map(Expr::Column).collect();
    // The select list may make the same call over other rows, so these results get names of their own.
    let name_of =
        |expr: &Expr| calls.iter().position(|call| call == expr).map(|i| format!("__where_window_{i}"));

    let mut input = filter.input;
    for (_, same_order) in group_window_expr_by_sort_keys(calls.clone())? {
        let named = same_order.into_iter().filter_map(|call| name_of(&call).map(|name| call.alias(name)));
        input = Arc::new(LogicalPlan::Window(Window::try_new(named.collect(), input)?));
    }
    let predicate = filter.predicate.transform_down(|expr| match name_of(&expr) {
        Some(name) => Ok(Transformed::yes(Expr::Column(Column::from_name(name)))),
        None => Ok(Transformed::no(expr)),
    })?;
    let filtered = Arc::new(LogicalPlan::Filter(Filter::try_new(predicate.data, input)?));
    Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(output, filtered)?)))
}
