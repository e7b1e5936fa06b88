//! Makes a column of each call of `random` or `uuid` that stands within a larger expression.
//!
//! The simplifier copies the operands of `BETWEEN`, `IN` and `coalesce`, and each copy would draw a value of its own.

use std::sync::Arc;

use datafusion::common::alias::AliasGenerator;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, Result};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan, Projection};
use datafusion::optimizer::AnalyzerRule;

#[derive(Debug)]
pub(crate) struct DrawOnce;

impl AnalyzerRule for DrawOnce {
    fn name(&self) -> &str {
        "draw_once"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let names = AliasGenerator::new();
        plan.transform_up_with_subqueries(|node| in_operator(node, &names)).data()
    }
}

fn is_draw(part: &Expr) -> bool {
    matches!(part, Expr::ScalarFunction(call) if ["random", "uuid"].contains(&call.name()))
}

fn in_operator(node: LogicalPlan, names: &AliasGenerator) -> Result<Transformed<LogicalPlan>> {
    if !matches!(node, LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Aggregate(_)) {
        return Ok(Transformed::no(node));
    }
    let old_names = NamePreserver::new(&node);
    let schema = node.schema().clone();
    let mut draws = Vec::new();
    let node = node.map_expressions(|expr| {
        if !expr.exists(|part| Ok(is_draw(part)))? || is_draw(&expr.clone().unalias()) {
            return Ok(Transformed::no(expr));
        }
        let old_name = old_names.save(&expr);
        let drawn = expr.transform_up(|part| {
            if !is_draw(&part) {
                return Ok(Transformed::no(part));
            }
            let name = names.next("__draw");
            draws.push(part.alias(&name));
            Ok(Transformed::yes(Expr::Column(Column::new_unqualified(name))))
        });
        Ok(drawn?.update_data(|expr| old_name.restore(expr)))
    })?;
    if draws.is_empty() {
        return Ok(node);
    }
    let node = node.data.map_children(|input| {
        let values = input.schema().columns().into_iter().map(Expr::Column).chain(draws.drain(..)).collect();
        Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(values, Arc::new(input))?)))
    })?;
    Ok(Transformed::yes(LogicalPlan::Projection(Projection::new_from_schema(Arc::new(node.data), schema))))
}
