//! Orders inner joins so that each has a key if it can, which turns `FROM a, b WHERE a.x = b.x` into a hash join.
//!
//! DataFusion's rule does the same, but loses a key that fits none of the joins that it builds, as `a.x = b.x + c.x` may.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{NullEquality, Result};
use datafusion::logical_expr::utils::{
    can_hash, conjunction, find_valid_equijoin_key_pair, split_conjunction_owned,
};
use datafusion::logical_expr::{
    BinaryExpr, Expr, ExprSchemable, Filter, Join, JoinConstraint, JoinType, LogicalPlan, Operator,
    Projection,
};
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};

#[derive(Debug)]
pub(crate) struct OrderJoins;

impl OptimizerRule for OrderJoins {
    fn name(&self) -> &str {
        "order_joins"
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let search = plan.apply_with_subqueries(|node| {
            Ok(if is_inner_join(node) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
        })?;
        if search == TreeNodeRecursion::Stop { order(plan) } else { Ok(Transformed::no(plan)) }
    }
}

fn is_inner_join(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Filter(filter) => is_inner_join(&filter.input),
        LogicalPlan::Join(join) => {
            join.join_type == JoinType::Inner && join.null_equality == NullEquality::NullEqualsNothing
        }
        _ => false,
    }
}

fn order(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    if !is_inner_join(&plan) {
        return plan.map_subqueries(order)?.transform_sibling(|plan| plan.map_children(order));
    }
    let schema = plan.schema().clone();
    let mut inputs = Vec::new();
    let mut conditions = Vec::new();
    flatten(plan, &mut inputs, &mut conditions)?;
    let mut joined = inputs.remove(0);
    while !inputs.is_empty() {
        // The first that has a key with what is joined already, or else the first.
        let has_key = |input: &LogicalPlan| conditions.iter().any(|it| as_key(it, &joined, input).is_some());
        let next = inputs.remove(inputs.iter().position(has_key).unwrap_or(0));
        let mut keys = Vec::new();
        conditions.retain(|condition| {
            let Some(key) = as_key(condition, &joined, &next) else { return true };
            if !keys.contains(&key) {
                keys.push(key);
            }
            false
        });
        let left = Arc::new(joined);
        let right = Arc::new(next);
        let nulls = NullEquality::NullEqualsNothing;
        joined = LogicalPlan::Join(Join::try_new(
            left,
            right,
            keys,
            None,
            JoinType::Inner,
            JoinConstraint::On,
            nulls,
            false,
        )?);
    }
    // The other conditions find their places when filters are pushed down.
    if let Some(rest) = conjunction(conditions) {
        joined = LogicalPlan::Filter(Filter::try_new(rest, Arc::new(joined))?);
    }
    if joined.schema().columns() != schema.columns() {
        joined = LogicalPlan::Projection(Projection::new_from_schema(Arc::new(joined), schema));
    }
    Ok(Transformed::yes(joined))
}

fn flatten(plan: LogicalPlan, inputs: &mut Vec<LogicalPlan>, conditions: &mut Vec<Expr>) -> Result<()> {
    let mut add_side = |side: Arc<LogicalPlan>, conditions: &mut Vec<Expr>| {
        let side = Arc::unwrap_or_clone(side);
        // A filter that stands between two joins has been put there.
        if matches!(side, LogicalPlan::Join(_)) && is_inner_join(&side) {
            return flatten(side, inputs, conditions);
        }
        order(side).map(|ordered| inputs.push(ordered.data))
    };
    match plan.map_subqueries(order)?.data {
        LogicalPlan::Filter(filter) => {
            flatten(Arc::unwrap_or_clone(filter.input), inputs, conditions)?;
            conditions.extend(split_conjunction_owned(filter.predicate));
        }
        LogicalPlan::Join(join) => {
            add_side(join.left, conditions)?;
            add_side(join.right, conditions)?;
            conditions.extend(join.on.into_iter().map(|(left, right)| left.eq(right)));
            conditions.extend(join.filter.into_iter().flat_map(split_conjunction_owned));
        }
        other => inputs.push(other),
    }
    Ok(())
}

fn as_key(condition: &Expr, left: &LogicalPlan, right: &LogicalPlan) -> Option<(Expr, Expr)> {
    let Expr::BinaryExpr(BinaryExpr { left: a, op: Operator::Eq, right: b }) = condition else { return None };
    let key = find_valid_equijoin_key_pair(a, b, left.schema(), right.schema()).ok()??;
    can_hash(&key.0.get_type(left.schema()).ok()?).then_some(key)
}
