//! Finds the keys that serve only to count a join's partners. A scan may then give any other key that has as many.

use std::sync::Arc;

use datafusion::common::{JoinSide, JoinType};
use datafusion::error::Result;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::projection::ProjectionExec;

use super::columns::{Expr, source_in_join, sources};
use crate::operators::Plan;

/// DataFusion does not always put an empty projection into the join below it.
pub(super) fn without_unused_columns(node: Plan) -> Result<Plan> {
    let empty = node.downcast_ref::<ProjectionExec>().filter(|projection| projection.expr().is_empty());
    match empty.and_then(|projection| projection.input().downcast_ref::<HashJoinExec>()) {
        Some(join) => Ok(Arc::new(join.with_projection(Some(Vec::new()))?)),
        None => Ok(node),
    }
}

/// Whether it has one streamed column for its key, and gives neither that nor anything of the held side.
pub(super) fn only_counts_partners(join: &HashJoinExec) -> bool {
    let [(_, key)] = &join.on[..] else { return false };
    let is_another = |position| source_in_join(join, 1, position).is_some_and(|source| !source.eq(key));
    matches!(join.join_type, JoinType::Inner | JoinType::RightSemi)
        && join.filter.is_none()
        && key.is::<Column>()
        && (0..join.schema().fields().len()).all(is_another)
}

/// Whether all that the node does with a column of its input `side` is to give it out once.
pub(super) fn only_passes_on(node: &Plan, side: usize, column: usize) -> bool {
    let uses = |value: &Expr| collect_columns(value).iter().any(|it| it.index() == column);
    let outputs = if let Some(join) = node.downcast_ref::<HashJoinExec>() {
        let mut filtered = join.filter.iter().flat_map(|filter| filter.column_indices());
        if side == 0
            || join.on.iter().any(|(_, key)| uses(key))
            || filtered.any(|it| it.side == JoinSide::Right && it.index == column)
        {
            return false;
        }
        (0..node.schema().fields().len())
            .filter_map(|position| source_in_join(join, side, position))
            .collect()
    } else if let Some(outputs) = sources(&**node) {
        outputs
    } else {
        return node.is::<CoalescePartitionsExec>();
    };
    let is_tested = node.downcast_ref::<FilterExec>().is_some_and(|filter| uses(filter.predicate()));
    let from_it: Vec<_> = outputs.into_iter().filter(uses).collect();
    !is_tested && matches!(&from_it[..], [only] if only.is::<Column>())
}
