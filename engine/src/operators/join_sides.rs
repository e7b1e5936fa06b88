//! Chooses which side of a join is held in memory.
//!
//! DataFusion's rule needs column statistics to estimate a join's size, and without an estimate it
//! hashes the left side, however large. This one guesses from row counts alone, and always has an answer.

use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, PartitionMode};
use datafusion::physical_plan::scalar_subquery::ScalarSubqueryExec;

/// Up to this size one thread builds the hash table, which spares the large side from being repartitioned.
const SHARED_TABLE_ROWS: f64 = 1_000_000.0;

#[derive(Debug)]
pub(super) struct JoinSides;

impl PhysicalOptimizerRule for JoinSides {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        plan.transform_up(|node| Ok(choose_sides(&*node)?.map_or(Transformed::no(node), Transformed::yes)))
            .data()
    }

    fn name(&self) -> &str {
        "join_sides"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn choose_sides(node: &dyn ExecutionPlan) -> Result<Option<Arc<dyn ExecutionPlan>>> {
    let sizes = |left: &Arc<_>, right: &Arc<_>| (estimate_rows(left), estimate_rows(right));
    if let Some(join) = node.downcast_ref::<HashJoinExec>() {
        let (left, right) = sizes(join.left(), join.right());
        let swap = right < left && join.join_type().supports_swap() && !join.null_aware;
        let shared = join.null_aware || (if swap { right } else { left }) <= SHARED_TABLE_ROWS;
        let mode = if shared { PartitionMode::CollectLeft } else { PartitionMode::Partitioned };
        return if swap {
            join.swap_inputs(mode)
        } else {
            join.builder().with_partition_mode(mode).build_exec()
        }
        .map(Some);
    }
    if let Some(join) = node.downcast_ref::<NestedLoopJoinExec>() {
        let (left, right) = sizes(join.left(), join.right());
        return (right < left && join.join_type().supports_swap()).then(|| join.swap_inputs()).transpose();
    }
    if let Some(join) = node.downcast_ref::<CrossJoinExec>() {
        let (left, right) = sizes(join.left(), join.right());
        return (right < left).then(|| join.swap_inputs()).transpose();
    }
    Ok(None)
}

fn estimate_rows(node: &Arc<dyn ExecutionPlan>) -> f64 {
    if let Some(scan) = node.downcast_ref::<DataSourceExec>() {
        let statistics = scan.data_source().partition_statistics(None).ok();
        return statistics
            .and_then(|known| known.num_rows.get_value().copied())
            .map_or(1000.0, |rows| rows as f64);
    }
    if node.is::<ScalarSubqueryExec>() {
        return estimate_rows(node.children()[0]);
    }
    let inputs: Vec<f64> = node.children().into_iter().map(estimate_rows).collect();
    let hash_join = node.downcast_ref::<HashJoinExec>().map(HashJoinExec::join_type);
    let join_type =
        hash_join.or(node.downcast_ref::<NestedLoopJoinExec>().map(NestedLoopJoinExec::join_type));
    let rows = match (&inputs[..], join_type, node.downcast_ref::<AggregateExec>()) {
        ([], ..) => 1.0,
        (&[left, right], Some(join_type), _) => join_rows(*join_type, left, right),
        (&[left, right], ..) if node.is::<CrossJoinExec>() => left * right,
        (_, _, Some(aggregate)) if aggregate.group_expr().is_empty() => 1.0,
        (&[input], _, Some(aggregate)) if *aggregate.mode() != AggregateMode::Partial => input / 2.0,
        (&[input], ..) if node.is::<FilterExec>() => input / 2.0,
        _ => inputs.iter().sum(),
    };
    node.fetch().map_or(rows, |fetch| rows.min(fetch as f64))
}

/// Takes a join for a lookup, in which each row of the larger side finds one partner.
fn join_rows(join_type: JoinType, left: f64, right: f64) -> f64 {
    match join_type {
        JoinType::Inner | JoinType::Full => left.max(right),
        JoinType::Left | JoinType::LeftAnti | JoinType::LeftMark => left,
        JoinType::Right | JoinType::RightAnti | JoinType::RightMark => right,
        JoinType::LeftSemi | JoinType::RightSemi => left.min(right),
    }
}
