//! Computes once a window function that simplification has made equal to another.
//!
//! DataFusion's search for common expressions would move it into a projection, where it cannot run. It also takes two
//! for equal if the keys of one only start with the other's, so those are kept apart.

use std::sync::Arc;

use datafusion::common::cse::NormalizeEq;
use datafusion::common::tree_node::Transformed;
use datafusion::common::{Column, Result};
use datafusion::logical_expr::expr::WindowFunctionParams;
use datafusion::logical_expr::{Expr, LogicalPlan, Projection, Window};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

#[derive(Debug)]
pub(crate) struct DropRepeatedWindows;

impl OptimizerRule for DropRepeatedWindows {
    fn name(&self) -> &str {
        "drop_repeated_windows"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        drop_repeated(plan)
    }
}

fn drop_repeated(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Window(window) = &plan else { return Ok(Transformed::no(plan)) };
    // The search takes windows that stand directly on each other together.
    let mut known = Vec::new();
    let mut below = &*window.input;
    while let LogicalPlan::Window(lower) = below {
        known.extend(calls(lower));
        below = &lower.input;
    }
    let is_mistaken = |(call, _): (Expr, Column)| {
        known.iter().any(|(other, _)| other.normalize_eq(&call) && !are_equal(other, &call))
    };
    if calls(window).any(is_mistaken) {
        let apart = Projection::new_from_schema(window.input.clone(), window.input.schema().clone());
        let window = Window { input: Arc::new(LogicalPlan::Projection(apart)), ..window.clone() };
        return Ok(Transformed::yes(drop_repeated(LogicalPlan::Window(window))?.data));
    }
    let mut kept = Vec::new();
    let mut shown: Vec<_> = window.input.schema().columns().into_iter().map(Expr::Column).collect();
    for (written, (call, column)) in window.window_expr.iter().zip(calls(window)) {
        if let Some((_, first)) = known.iter().find(|(other, _)| are_equal(other, &call)) {
            shown.push(Expr::Column(first.clone()).alias(column.name));
        } else {
            shown.push(Expr::Column(column.clone()));
            kept.push(written.clone());
            known.push((call, column));
        }
    }
    if kept.len() == window.window_expr.len() {
        return Ok(Transformed::no(plan));
    }
    let input = match kept.is_empty() {
        true => window.input.clone(),
        false => Arc::new(LogicalPlan::Window(Window::try_new(kept, window.input.clone())?)),
    };
    Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(shown, input)?)))
}

/// `a + b` counts as `b + a`.
fn are_equal(one: &Expr, other: &Expr) -> bool {
    let (Expr::WindowFunction(left), Expr::WindowFunction(right)) = (one, other) else { return one == other };
    let lengths = |keys: &WindowFunctionParams| (keys.partition_by.len(), keys.order_by.len());
    one.normalize_eq(other) && left.fun == right.fun && lengths(&left.params) == lengths(&right.params)
}

/// Each without its aliases, and with the column that it fills.
fn calls(window: &Window) -> impl Iterator<Item = (Expr, Column)> {
    let columns = window.schema.columns().into_iter().skip(window.input.schema().fields().len());
    window.window_expr.iter().map(|call| call.clone().unalias_nested().data).zip(columns)
}
