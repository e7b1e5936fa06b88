//! Chooses which side of a join is held in memory.
//!
//! DataFusion's rule needs column statistics to estimate a join's size, and without an estimate it
//! hashes the left side, however large.

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, PartitionMode};

use crate::operators::{Plan, estimate_bytes};

/// Up to `shared_bytes` the smaller side is held whole, which spares the other from being shuffled.
/// With `None` it is always the left side that is held, and whole.
pub(super) fn choose_join_sides(plan: Plan, shared_bytes: Option<usize>) -> Result<Plan> {
    plan.transform_up(|node| {
        Ok(choose_sides(&*node, shared_bytes)?.map_or(Transformed::no(node), Transformed::yes))
    })
    .data()
}

fn choose_sides(node: &dyn ExecutionPlan, shared_bytes: Option<usize>) -> Result<Option<Plan>> {
    let size = |side: &Plan| shared_bytes.map_or(0.0, |_| estimate_bytes(side));
    if let Some(join) = node.downcast_ref::<HashJoinExec>() {
        let left = size(join.left());
        let right = size(join.right());
        let swap = right < left && join.join_type().supports_swap();
        let shared = (if swap { right } else { left }) <= shared_bytes.unwrap_or(0) as f64;
        let mode = if shared { PartitionMode::CollectLeft } else { PartitionMode::Partitioned };
        return if swap {
            join.swap_inputs(mode)
        } else {
            join.builder().with_partition_mode(mode).build_exec()
        }
        .map(Some);
    }
    if let Some(join) = node.downcast_ref::<NestedLoopJoinExec>() {
        let swap = size(join.right()) < size(join.left()) && join.join_type().supports_swap();
        return swap.then(|| join.swap_inputs()).transpose();
    }
    if let Some(join) = node.downcast_ref::<CrossJoinExec>() {
        return (size(join.right()) < size(join.left())).then(|| join.swap_inputs()).transpose();
    }
    Ok(None)
}
