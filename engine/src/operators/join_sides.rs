//! Chooses which side of a join is held in memory.
//!
//! DataFusion's rule needs column statistics to estimate a join's size, and without an estimate it
//! hashes the left side, however large.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, PartitionMode};

use super::estimate::estimate_bytes;

#[derive(Debug)]
pub(super) struct JoinSides {
    /// Up to this size a side is held whole, which spares the other from being shuffled.
    pub shared_bytes: f64,
}

impl PhysicalOptimizerRule for JoinSides {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        plan.transform_up(|node| {
            Ok(choose_sides(&*node, self.shared_bytes)?.map_or(Transformed::no(node), Transformed::yes))
        })
        .data()
    }

    fn name(&self) -> &str {
        "join_sides"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn choose_sides(node: &dyn ExecutionPlan, shared_bytes: f64) -> Result<Option<Arc<dyn ExecutionPlan>>> {
    let sizes = |left: &Arc<_>, right: &Arc<_>| (estimate_bytes(left), estimate_bytes(right));
    if let Some(join) = node.downcast_ref::<HashJoinExec>() {
        let (left, right) = sizes(join.left(), join.right());
        let swap = right < left && join.join_type().supports_swap() && !join.null_aware;
        let shared = join.null_aware || (if swap { right } else { left }) <= shared_bytes;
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
