//! Takes `count(*)` of a whole table from its statistics.
//!
//! DataFusion's rule looks for a count that it can answer at any depth, and so takes an inner query's for an outer one.

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::aggregate_statistics::AggregateStatistics;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::projection::ProjectionExec;

use crate::operators::Plan;

pub(crate) fn count_from_statistics(plan: Plan, config: &ConfigOptions) -> Result<Plan> {
    plan.transform_down(|node| match aggregates_a_table(&node) {
        true => AggregateStatistics::new().optimize(node, config).map(Transformed::yes),
        false => Ok(Transformed::no(node)),
    })
    .data()
}

fn aggregates_a_table(node: &Plan) -> bool {
    let partial =
        node.downcast_ref::<AggregateExec>().and_then(|last| last.input().downcast_ref::<AggregateExec>());
    let Some(partial) = partial.filter(|it| *it.mode() == AggregateMode::Partial) else { return false };
    let mut rows = partial.input();
    while let Some(projection) = rows.downcast_ref::<ProjectionExec>() {
        rows = projection.input();
    }
    rows.is::<DataSourceExec>()
}
