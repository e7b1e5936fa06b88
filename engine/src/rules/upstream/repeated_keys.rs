//! Drops a key that an earlier key of the same `GROUP BY` or `ORDER BY` repeats.
//!
//! Within an aggregate, DataFusion drops it in one place and keeps it in another, and panics. Its own rule for sorts
//! goes by [dependencies](super::dependencies) that do not hold.

use std::collections::HashSet;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Cast, Expr, ExprSchemable, LogicalPlan, SortExpr, TryCast};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

#[derive(Debug)]
pub(crate) struct DropRepeatedKeys;

impl OptimizerRule for DropRepeatedKeys {
    fn name(&self) -> &str {
        "drop_repeated_keys"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(&self, mut plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let names = NamePreserver::new(&plan);
        match &mut plan {
            LogicalPlan::Sort(sort) => keep_first(&mut sort.expr, sort.input.schema()),
            LogicalPlan::Aggregate(aggregate) => {
                let mut seen = HashSet::new();
                aggregate.group_expr.retain(|key| seen.insert(key.clone()));
                for call in &mut aggregate.aggr_expr {
                    let name = names.save(call);
                    *call = name.restore(
                        std::mem::take(call)
                            .transform_down(|call| in_call(call, aggregate.input.schema()))?
                            .data,
                    );
                }
            }
            _ => return Ok(Transformed::no(plan)),
        }
        Ok(Transformed::yes(plan))
    }
}

fn in_call(mut expr: Expr, input: &DFSchema) -> Result<Transformed<Expr>> {
    let Expr::AggregateFunction(call) = &mut expr else { return Ok(Transformed::no(expr)) };
    keep_first(&mut call.params.order_by, input);
    Ok(Transformed::complete(expr))
}

fn keep_first(keys: &mut Vec<SortExpr>, input: &DFSchema) {
    // The physical planner drops these, and may so make two keys one.
    let bare = |part: Expr| match part {
        Expr::Alias(alias) => Ok(Transformed::yes(*alias.expr)),
        Expr::Cast(Cast { expr, field }) | Expr::TryCast(TryCast { expr, field })
            if expr.get_type(input)? == *field.data_type() =>
        {
            Ok(Transformed::yes(*expr))
        }
        other => Ok(Transformed::no(other)),
    };
    let mut seen = HashSet::new();
    keys.retain(|key| key.expr.clone().transform_up(bare).map_or(true, |key| seen.insert(key.data)));
}
