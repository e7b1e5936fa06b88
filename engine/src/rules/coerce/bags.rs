//! `INTERSECT ALL` and `EXCEPT ALL`, which DataFusion plans as joins that do not count a row's copies.

use std::sync::Arc;

use datafusion::common::{Column, NullEquality, Result};
use datafusion::functions_window::row_number::row_number;
use datafusion::logical_expr::{
    Distinct, Expr, ExprFunctionExt, Join, JoinType, LogicalPlan, LogicalPlanBuilder,
};

const COPIES: [&str; 2] = ["LEFT COPY", "RIGHT COPY"];

/// Numbers the copies of each row on both sides, so that a copy matches at most one other.
pub(super) fn count_copies(mut join: Join) -> Result<LogicalPlan> {
    let [left_copy, right_copy] = COPIES.map(|name| Expr::Column(Column::from_name(name)));
    let is_set_operation = matches!(join.join_type, JoinType::LeftSemi | JoinType::LeftAnti)
        && join.null_equality == NullEquality::NullEqualsNull;
    if !is_set_operation
        || matches!(*join.left, LogicalPlan::Distinct(Distinct::All(_)))
        || join.on.last().is_some_and(|(key, _)| *key == left_copy)
    {
        return LogicalPlan::Join(join).recompute_schema();
    }
    let columns = join.left.schema().columns().into_iter().map(Expr::Column);
    let (left_keys, right_keys) = join.on.iter().cloned().unzip();
    for (side, keys, name) in
        [(&mut join.left, left_keys, COPIES[0]), (&mut join.right, right_keys, COPIES[1])]
    {
        let copy = row_number().partition_by(keys).build()?.alias(name);
        *side = Arc::new(LogicalPlanBuilder::from(side.clone()).window([copy])?.build()?);
    }
    join.on.push((left_copy, right_copy));
    LogicalPlanBuilder::from(LogicalPlan::Join(join).recompute_schema()?).project(columns)?.build()
}
