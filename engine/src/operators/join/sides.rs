//! What one of DataFusion's joins asks for, apart from its filter.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{JoinType, NullEquality};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, PartitionMode};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

use super::output::Output;

/// The left side is the held one.
#[derive(Debug)]
pub(super) struct Sides {
    pub held: Arc<dyn ExecutionPlan>,
    pub streamed: Arc<dyn ExecutionPlan>,
    pub held_keys: Vec<Arc<dyn PhysicalExpr>>,
    pub streamed_keys: Vec<Arc<dyn PhysicalExpr>>,
    pub nulls_match: bool,
    pub output: Output,
    /// How many partitions use the same held rows, unless each has its own.
    pub sharers: Option<usize>,
}

pub(super) fn has_comparable_keys(join: &HashJoinExec) -> bool {
    join.on.iter().all(|(held, streamed)| {
        let types = (held.data_type(&join.left.schema()), streamed.data_type(&join.right.schema()));
        matches!(types, (Ok(a), Ok(b)) if a == b && !a.is_nested() && a != DataType::Null)
    })
}

impl Sides {
    pub fn of(node: &dyn ExecutionPlan) -> Option<Self> {
        let hashed = node.downcast_ref::<HashJoinExec>();
        let (kind, projection) = match (hashed, node.downcast_ref::<NestedLoopJoinExec>()) {
            (Some(join), _) if has_comparable_keys(join) => (join.join_type, join.projection.as_deref()),
            (_, Some(join)) => (*join.join_type(), join.projection().as_deref()),
            _ if node.is::<CrossJoinExec>() => (JoinType::Inner, None),
            _ => return None,
        };
        let [held, streamed] = [0, 1].map(|side| node.children()[side].clone());
        let (held_keys, streamed_keys) = hashed.map_or(&[][..], HashJoinExec::on).iter().cloned().unzip();
        let is_shared = hashed.is_none_or(|join| join.mode == PartitionMode::CollectLeft);
        node.fetch().is_none().then(|| Self {
            held_keys,
            streamed_keys,
            nulls_match: hashed.is_some_and(|join| join.null_equality == NullEquality::NullEqualsNull),
            output: Output::of(node, kind, projection),
            sharers: is_shared.then(|| streamed.output_partitioning().partition_count()),
            held,
            streamed,
        })
    }
}
