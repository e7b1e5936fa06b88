//! Has the slow tests of a pattern run once for each value. It comes last, since other rules know them as operators.

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::LogicalPlan;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use crate::functions::as_pattern_test;

#[derive(Debug)]
pub(super) struct TestPatternsOnce;

impl OptimizerRule for TestPatternsOnce {
    fn name(&self) -> &str {
        "test_patterns_once"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        if !matches!(plan, LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Aggregate(_)) {
            return Ok(Transformed::no(plan));
        }
        let names = NamePreserver::new(&plan);
        plan.map_expressions(|expr| {
            if !expr.exists(|part| Ok(as_pattern_test(part).is_some()))? {
                return Ok(Transformed::no(expr));
            }
            let name = names.save(&expr);
            let swap = |part| Ok(as_pattern_test(&part).map_or(Transformed::no(part), Transformed::yes));
            Ok(expr.transform_up(swap)?.update_data(|expr| name.restore(expr)))
        })
    }
}
