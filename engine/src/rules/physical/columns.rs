//! Following a column through an operator. It goes by position, since after a join two columns can share a name.

use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::DataFusionError;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::projection::ProjectionExec;

use crate::operators::Plan;

pub(super) type Expr = Arc<dyn PhysicalExpr>;

pub(super) fn column(plan: &Plan, position: usize) -> Expr {
    Arc::new(Column::new(plan.schema().field(position).name(), position))
}

/// `None` if a column has no replacement.
pub(super) fn replace_columns(expr: &Expr, replacement: &dyn Fn(usize) -> Option<Expr>) -> Option<Expr> {
    let replaced = expr.clone().transform_up(|part| match part.downcast_ref::<Column>() {
        Some(column) => replacement(column.index())
            .map(Transformed::yes)
            .ok_or_else(|| DataFusionError::Plan(String::new())),
        None => Ok(Transformed::no(part)),
    });
    Some(replaced.ok()?.data)
}

/// What each column of a projection or filter is, in terms of the input.
pub(super) fn sources(node: &dyn ExecutionPlan) -> Option<Vec<Expr>> {
    if let Some(projection) = node.downcast_ref::<ProjectionExec>() {
        return Some(projection.expr().iter().map(|item| item.expr.clone()).collect());
    }
    let filter = node.downcast_ref::<FilterExec>()?;
    let position = |output: usize| filter.projection().as_ref().map_or(output, |kept| kept[output]);
    Some((0..node.schema().fields().len()).map(|output| column(filter.input(), position(output))).collect())
}

/// The column of the input `side` that a join gives out at `position`, unless the join may put NULL in its place.
pub(super) fn source_in_join(join: &HashJoinExec, side: usize, position: usize) -> Option<Expr> {
    use JoinType as J;
    let position = join.projection.as_ref().map_or(position, |kept| kept[position]);
    let left_width = join.left.schema().fields().len();
    match (join.join_type, side) {
        (J::Inner | J::Left | J::LeftSemi | J::LeftAnti, 0) => {
            (position < left_width).then(|| column(&join.left, position))
        }
        (J::Inner | J::Right, 1) => Some(column(&join.right, position.checked_sub(left_width)?)),
        (J::RightSemi | J::RightAnti, 1) => Some(column(&join.right, position)),
        _ => None,
    }
}
