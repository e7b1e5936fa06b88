//! What one of DataFusion's joins asks for.

use std::sync::Arc;

use datafusion::arrow::array::{BooleanArray, RecordBatch, new_null_array};
use datafusion::arrow::compute::filter;
use datafusion::arrow::datatypes::{DataType, FieldRef, SchemaRef};
use datafusion::common::{JoinSide, JoinType, NullEquality};
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec, PartitionMode};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

use super::bounds::Bounds;
use crate::operators::batches::with_columns;
use crate::operators::join::gather::output_columns;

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
    kind: JoinType,
    pub columns: Vec<(JoinSide, usize)>,
    pub schema: SchemaRef,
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
            kind,
            columns: output_columns(node, kind, projection),
            schema: node.schema(),
            sharers: is_shared.then(|| streamed.output_partitioning().partition_count()),
            held,
            streamed,
        })
    }

    pub fn gives_pairs(&self) -> bool {
        matches!(self.kind, JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full)
    }

    /// Whether the rows of a side that come out by themselves are those with a partner. `None` if none do.
    pub fn gives_alone(&self, side: JoinSide) -> Option<bool> {
        use JoinType as J;
        match (side, self.kind) {
            (JoinSide::Left, J::Left | J::Full | J::LeftAnti)
            | (JoinSide::Right, J::Right | J::Full | J::RightAnti) => Some(false),
            (JoinSide::Left, J::LeftSemi) | (JoinSide::Right, J::RightSemi) => Some(true),
            _ => None,
        }
    }

    /// Those of a side's `rows` that come out by themselves.
    pub fn alone(
        &self,
        side: JoinSide,
        rows: &RecordBatch,
        has_partner: impl Iterator<Item = bool>,
    ) -> Result<RecordBatch> {
        let wanted = self.gives_alone(side);
        let chosen = BooleanArray::from(has_partner.map(|has| Some(has) == wanted).collect::<Vec<_>>());
        let count = chosen.true_count();
        if count == 0 {
            return Ok(RecordBatch::new_empty(self.schema.clone()));
        }
        let column = |(&(own, position), field): (&(JoinSide, usize), &FieldRef)| match own == side {
            true => filter(rows.column(position), &chosen),
            false => Ok(new_null_array(field.data_type(), count)),
        };
        let columns = self.columns.iter().zip(self.schema.fields()).map(column);
        with_columns(self.schema.clone(), columns.collect::<Result<_, _>>()?, count)
    }
}
