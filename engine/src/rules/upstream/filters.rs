//! Pushes filters towards the scans, as DataFusion does, but not those that would then mean something else.
//!
//! It moves a condition without columns below an aggregate that has a row even for no input, and `random() < 0.5` below
//! joins and aggregates. When it merges the bounds on a column, it misreads `5 < x` and passes over `x > NULL`.

use std::mem;
use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::utils::{conjunction, split_conjunction_owned};
use datafusion::logical_expr::{BinaryExpr, Expr, Filter, LogicalPlan, Operator, lit};
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

#[derive(Debug)]
pub(crate) struct PushDownFilters;

impl OptimizerRule for PushDownFilters {
    fn name(&self) -> &str {
        "push_down_filters"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(
        &self,
        mut plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        // Filters on top of each other are merged here, or DataFusion would do it behind our back.
        let mut conditions = Vec::new();
        while let LogicalPlan::Filter(Filter { predicate, input, .. }) = plan {
            conditions.splice(0..0, split_conjunction_owned(predicate).into_iter().map(with_column_first));
            plan = Arc::unwrap_or_clone(input);
        }
        if conditions.is_empty() {
            return PushDownFilter::new().rewrite(plan, config);
        }
        let has_total = matches!(&plan, LogicalPlan::Aggregate(aggregate)
            if matches!(aggregate.group_expr[..], [] | [Expr::GroupingSet(_)]));
        let (staying, moving): (Vec<_>, Vec<_>) =
            conditions.into_iter().partition(|condition| has_total || condition.is_volatile());
        if !moving.is_empty() {
            plan = PushDownFilter::new().rewrite(filter(plan, moving)?, config)?.data;
        }
        filter(plan, staying).map(Transformed::yes)
    }
}

fn filter(input: LogicalPlan, conditions: Vec<Expr>) -> Result<LogicalPlan> {
    match conjunction(conditions) {
        Some(predicate) => Filter::try_new(predicate, Arc::new(input)).map(LogicalPlan::Filter),
        None => Ok(input),
    }
}

fn with_column_first(mut condition: Expr) -> Expr {
    use Operator as O;
    let Expr::BinaryExpr(BinaryExpr { left, op: op @ (O::Eq | O::Lt | O::LtEq | O::Gt | O::GtEq), right }) =
        &mut condition
    else {
        return condition;
    };
    if let (Some(_), Some(swapped)) = (left.as_literal(), op.swap()) {
        mem::swap(left, right);
        *op = swapped;
    }
    if right.as_literal().is_some_and(ScalarValue::is_null) {
        lit(ScalarValue::Boolean(None))
    } else {
        condition
    }
}
