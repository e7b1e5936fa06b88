//! Computes aggregates that are `DISTINCT` on one value by grouping twice, unless a plain `sum` stands beside them.
//!
//! DataFusion would add up partial sums, which gives a decimal of another type than the operators above expect.

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::single_distinct_to_groupby::SingleDistinctToGroupBy;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

#[derive(Debug)]
pub(crate) struct GroupTwice;

impl OptimizerRule for GroupTwice {
    fn name(&self) -> &str {
        "group_twice"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Aggregate(aggregate) = &plan else { return Ok(Transformed::no(plan)) };
        let is_plain_sum = |part: &Expr| {
            Ok(
                matches!(part, Expr::AggregateFunction(call) if !call.params.distinct && call.func.name() == "sum"),
            )
        };
        for call in &aggregate.aggr_expr {
            if call.exists(is_plain_sum)? {
                return Ok(Transformed::no(plan));
            }
        }
        SingleDistinctToGroupBy::new().rewrite(plan, config)
    }
}
