//! Makes columns of the computed keys of `PARTITION BY` and `ORDER BY`.
//!
//! DataFusion's window checks that its input is sorted by them, by reasoning about each expression. That fails for
//! `abs(x % 10)`, and for any expression over a column that is known to equal another. It would also compute a key of
//! `ORDER BY` again for each partition.

use std::mem;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, Result};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan, Projection, Window};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

#[derive(Debug)]
pub(crate) struct ProjectWindowKeys;

impl OptimizerRule for ProjectWindowKeys {
    fn name(&self) -> &str {
        "project_window_keys"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Window(window) = &plan else { return Ok(Transformed::no(plan)) };
        let names = NamePreserver::new(&plan);
        let mut keys = Vec::<((Expr, Option<usize>), String)>::new();
        let mut name_keys = |mut part: Expr| {
            let Expr::WindowFunction(call) = &mut part else { return Ok(Transformed::no(part)) };
            let order = call.params.order_by.iter_mut().map(|key| &mut key.expr);
            for (place, key) in call.params.partition_by.iter_mut().chain(order).enumerate() {
                let computed = mem::take(key).unalias();
                if matches!(computed, Expr::Column(_) | Expr::Literal(..)) {
                    *key = computed;
                    continue;
                }
                // Each key that depends on chance is drawn anew, but once for all calls.
                let own_place = computed.is_volatile().then_some(place);
                let computed = (computed, own_place);
                let position = keys.iter().position(|(known, _)| *known == computed).unwrap_or_else(|| {
                    keys.push((computed, config.alias_generator().next("__window_key")));
                    keys.len() - 1
                });
                *key = Expr::Column(Column::new_unqualified(&keys[position].1));
            }
            Ok(Transformed::complete(part))
        };
        let mut calls = Vec::new();
        for call in &window.window_expr {
            calls.push(names.save(call).restore(call.clone().transform_down(&mut name_keys)?.data));
        }
        if keys.is_empty() {
            return Ok(Transformed::no(plan));
        }
        let columns = window.input.schema().columns().into_iter().map(Expr::Column);
        let values = columns.chain(keys.into_iter().map(|((key, _), name)| key.alias(name))).collect();
        let input = LogicalPlan::Projection(Projection::try_new(values, window.input.clone())?);
        let keyed = LogicalPlan::Window(Window::try_new(calls, Arc::new(input))?);
        Ok(Transformed::yes(LogicalPlan::Projection(Projection::new_from_schema(
            Arc::new(keyed),
            window.schema.clone(),
        ))))
    }
}
