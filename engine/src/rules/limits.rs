//! Limits on the size of a plan, where the work of the optimiser would grow faster than the statement.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};

use crate::common::Result;
use crate::syntax::{MAX_EXPANDED, exceeded};

/// Subqueries that stand as a value or condition within each other. Each doubles the time of DataFusion's checks.
const MAX_SUBQUERIES: usize = 12;

pub(crate) fn check_subqueries(plan: &LogicalPlan) -> Result<()> {
    fn depth(plan: &LogicalPlan) -> usize {
        let mut deepest = plan.inputs().into_iter().map(depth).max().unwrap_or(0);
        _ = plan.apply_subqueries(|subquery| {
            deepest = deepest.max(1 + depth(subquery));
            Ok(TreeNodeRecursion::Continue)
        });
        deepest
    }
    if depth(plan) > MAX_SUBQUERIES {
        Err(exceeded("subqueries within each other", MAX_SUBQUERIES))
    } else {
        Ok(())
    }
}

/// The optimiser copies the value that `BETWEEN` or `coalesce` tests, so each one within another doubles the work.
pub(super) fn check_copies(expr: &Expr) -> Result<()> {
    fn copies(expr: &Expr, each: usize) -> usize {
        let doubled = match expr {
            Expr::Between(_) => 1,
            Expr::ScalarFunction(call) if matches!(call.name(), "coalesce" | "nvl") => {
                call.args.len().saturating_sub(1)
            }
            _ => 0,
        };
        let mut total = each - 1;
        let mut position = 0;
        _ = expr.apply_children(|part| {
            let each = if position < doubled { (2 * each).min(MAX_EXPANDED) } else { each };
            (total, position) = (total + copies(part, each), position + 1);
            Ok(TreeNodeRecursion::Continue)
        });
        total
    }
    match copies(expr, 1) {
        0..MAX_EXPANDED => Ok(()),
        _ => Err(exceeded("expressions once BETWEEN and coalesce are spelled out", MAX_EXPANDED)),
    }
}
