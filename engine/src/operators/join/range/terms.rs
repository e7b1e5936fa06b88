//! What a join asks for, if its filter has bounds.

use datafusion::common::JoinType;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec};

use super::bounds::Bounds;
use crate::operators::join::sides::Sides;

#[derive(Debug)]
pub(in crate::operators::join) struct Terms {
    pub(super) sides: Sides,
    pub(super) filter: JoinFilter,
    pub(super) bounds: Bounds,
}

impl Terms {
    pub fn of(node: &dyn ExecutionPlan) -> Option<Self> {
        let (kind, filter) =
            match (node.downcast_ref::<HashJoinExec>(), node.downcast_ref::<NestedLoopJoinExec>()) {
                (Some(join), _) => (join.join_type, join.filter.as_ref()?),
                (_, Some(join)) => (*join.join_type(), join.filter()?),
                _ => return None,
            };
        if matches!(kind, JoinType::LeftMark | JoinType::RightMark) {
            return None;
        }
        Some(Self { bounds: Bounds::of(filter)?, sides: Sides::of(node)?, filter: filter.clone() })
    }
}
