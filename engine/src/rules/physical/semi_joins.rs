//! Thins out the side of a semi, anti or mark join that is only looked into.
//!
//! A join with a further condition lists every pair of rows that match, though one would do. If keys repeat on both sides, that
//! costs the square of the rows. Answers are right without this module.

use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::limit::LocalLimitExec;
use datafusion::physical_plan::{ChildrenPropertiesMode, ReplaceChildrenOptions};

use crate::common::Tuning;
use crate::operators::{Plan, estimate_rows, is_looked_up};

/// If either side has fewer rows, the pairs grow only with the other.
const FEW_ROWS: f64 = 256.0;

pub(crate) fn thin_semi_joins(plan: Plan, tuning: Tuning) -> Result<Plan> {
    plan.transform_up(|node| {
        if node.downcast_ref::<HashJoinExec>().is_some_and(|join| join.filter.is_none() && is_looked_up(join))
        {
            return Ok(Transformed::no(node));
        }
        let hashed = node.downcast_ref::<HashJoinExec>().map(HashJoinExec::join_type);
        let looped = node.downcast_ref::<NestedLoopJoinExec>().map(NestedLoopJoinExec::join_type);
        let side = match hashed.or(looped) {
            Some(JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark) => 0,
            Some(JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark) => 1,
            _ => return Ok(Transformed::no(node)),
        };
        let mut inputs: Vec<Plan> = node.children().into_iter().cloned().collect();
        let is_small = |input| estimate_rows(input) * (tuning.magnification() as f64) < FEW_ROWS;
        let is_nested = inputs[side].schema().fields().iter().any(|field| field.data_type().is_nested());
        if inputs.iter().any(is_small) || is_nested || inputs[side].is::<AggregateExec>() {
            return Ok(Transformed::no(node));
        }
        inputs[side] = without_most_repeats(inputs[side].clone())?;
        let options = ReplaceChildrenOptions::new(ChildrenPropertiesMode::Recompute);
        node.replace_children(inputs, options).map(Transformed::yes)
    })
    .data()
}

/// A partial aggregate keeps partitions as they are, and stands aside when it finds few repeats.
fn without_most_repeats(input: Plan) -> Result<Plan> {
    let schema = input.schema();
    if schema.fields().is_empty() {
        return Ok(Arc::new(LocalLimitExec::new(input, 1)));
    }
    let keys = schema.fields().iter().enumerate().map(|(position, field)| {
        (Arc::new(Column::new(field.name(), position)) as Arc<dyn PhysicalExpr>, field.name().clone())
    });
    let keys = PhysicalGroupBy::new_single(keys.collect());
    Ok(Arc::new(AggregateExec::try_new(AggregateMode::Partial, keys, Vec::new(), Vec::new(), input, schema)?))
}
