//! Rewriting expressions throughout a plan.

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, LogicalPlan};

/// Replaces every expression that `is_target`, in subqueries too, and keeps all column names.
///
/// `replace` also gets the columns that the expression can see. It must keep the expression's type.
pub(crate) fn replace_expressions(
    plan: LogicalPlan,
    is_target: impl Fn(&Expr) -> bool,
    replace: impl Fn(Expr, &DFSchema) -> Result<Expr>,
) -> Result<LogicalPlan> {
    plan.transform_up_with_subqueries(|plan| {
        // Most nodes have no target, and looking costs far less than saving names.
        let search = plan.apply_expressions(|expr| {
            expr.apply(|expr| {
                Ok(if is_target(expr) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
            })
        })?;
        if search != TreeNodeRecursion::Stop {
            return Ok(Transformed::no(plan));
        }
        let input = merge_schema(&plan.inputs());
        let names = NamePreserver::new(&plan);
        plan.map_expressions(|expr| {
            let name = names.save(&expr);
            let replaced = expr.transform_up(|expr| {
                if is_target(&expr) {
                    replace(expr, &input).map(Transformed::yes)
                } else {
                    Ok(Transformed::no(expr))
                }
            })?;
            Ok(replaced.update_data(|expr| name.restore(expr)))
        })
    })
    .data()
}
