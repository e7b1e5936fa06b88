//! What one of DataFusion's joins asks for.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{JoinType, NullEquality};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec, PartitionMode};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

use super::bounds::Bounds;
use crate::operators::join::output::Output;

/// The left side is the held one.
#[derive(Debug)]
pub(super) struct Terms {
    pub held: Arc<dyn ExecutionPlan>,
    pub streamed: Arc<dyn ExecutionPlan>,
    pub held_keys: Vec<Arc<dyn PhysicalExpr>>,
    pub streamed_keys: Vec<Arc<dyn PhysicalExpr>>,
    pub nulls_match: bool,
    pub filter: JoinFilter,
    pub bounds: Bounds,
    pub output: Output,
    /// How many partitions use the same held rows, unless each has its own.
    pub sharers: Option<usize>,
}

impl Terms {
    pub fn of(node: &dyn ExecutionPlan) -> Option<Self> {
        let hashed = node.downcast_ref::<HashJoinExec>();
        let (kind, filter, projection) = match (hashed, node.downcast_ref::<NestedLoopJoinExec>()) {
            (Some(join), _) => (join.join_type, join.filter.as_ref()?, join.projection.as_deref()),
            (_, Some(join)) => (*join.join_type(), join.filter()?, join.projection().as_deref()),
            _ => return None,
        };
        let [held, streamed] = [0, 1].map(|side| node.children()[side].clone());
        let keys = hashed.map_or(&[][..], HashJoinExec::on);
        let comparable = keys.iter().all(|(ours, theirs)| {
            let types = (ours.data_type(&held.schema()), theirs.data_type(&streamed.schema()));
            matches!(types, (Ok(a), Ok(b)) if a == b && !a.is_nested() && a != DataType::Null)
        });
        if !comparable || matches!(kind, JoinType::LeftMark | JoinType::RightMark) || node.fetch().is_some() {
            return None;
        }
        let (held_keys, streamed_keys) = keys.iter().cloned().unzip();
        let is_shared = hashed.is_none_or(|join| join.mode == PartitionMode::CollectLeft);
        Some(Self {
            bounds: Bounds::of(filter)?,
            held_keys,
            streamed_keys,
            nulls_match: hashed.is_some_and(|join| join.null_equality == NullEquality::NullEqualsNull),
            filter: filter.clone(),
            output: Output::of(node, kind, projection),
            sharers: is_shared.then(|| streamed.output_partitioning().partition_count()),
            held,
            streamed,
        })
    }
}
