//! The rules that work on operators.
//!
//! DataFusion's planner gives operators that do not yet fit together: a window whose input is not sorted, say.
//! [`placement`] mends that. All other rules only save time, and can be left out.

mod cardinality;
mod columns;
mod counted_keys;
mod failures;
mod join_order;
mod join_sides;
mod long_values;
mod named_errors;
mod placement;
mod rebuild;
mod row_groups;
mod semi_joins;

use datafusion::common::tree_node::{TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::combine_partial_final_agg::CombinePartialFinalAggregate;
use datafusion::physical_optimizer::ensure_coop::EnsureCooperative;
use datafusion::physical_optimizer::projection_pushdown::ProjectionPushdown;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::joins::NestedLoopJoinExec;
use datafusion::physical_plan::projection::remove_unnecessary_projections;

pub(crate) use join_sides::keeps_held_rows;
pub(crate) use named_errors::{Mark, Named, naming_errors};

use crate::common::{Planning, ROW_GROUP_ROWS, Tuning};
use crate::operators::{Plan, estimate_rows, own_row_bytes, partitions, substitute_operators};
use cardinality::Estimator;
use join_order::order_joins;
use join_sides::{Holding, choose_join_sides};
use long_values::shorten_batches;
use named_errors::name_errors;
use placement::Placement;
use rebuild::rewrite_down;
use row_groups::skip_row_groups;
use semi_joins::thin_semi_joins;

/// Past this, building one index on one thread and missing the cache costs more than a shuffle.
const MAX_SHARED_BYTES: usize = 256 << 20;

#[derive(Debug)]
pub(crate) struct PhysicalRules(pub Tuning);

impl PhysicalOptimizerRule for PhysicalRules {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        let tuning = self.0.anywhere(config.execution.target_partitions);
        let mut plan = name_errors(plan)?;
        if tuning.planning == Planning::Plain {
            let plan =
                Placement::without_buckets(tuning).place(choose_join_sides(plan, &Holding::AsWritten)?)?;
            return EnsureCooperative::new().optimize(plan, config);
        }
        plan = shorten_batches(plan, tuning)?;
        // Each rule copies much of a plan, which for a small table takes longer than running it.
        if tuning.planning == Planning::Stress || is_large(&plan)? {
            let estimator = &Estimator::default();
            let shared_bytes =
                (MAX_SHARED_BYTES.min(tuning.memory_limit / 16) / tuning.magnification()) as f64;
            let safe_bytes = (tuning.planned_memory() / 8) as f64;
            plan = order_joins(plan, estimator, tuning.planning)?;
            let is_spread = tuning.task_memory.is_some();
            plan = choose_join_sides(
                plan,
                &Holding::Expected { estimator, shared_bytes, safe_bytes, is_spread },
            )?;
            plan = push_down_projections(plan, config)?;
            plan = Placement::with_buckets_for(&plan, estimator, tuning)?.place(plan)?;
        } else {
            plan = Placement::without_buckets(tuning).place(choose_join_sides(plan, &Holding::Smaller)?)?;
        }
        plan = skip_row_groups(plan, tuning, config)?;
        plan = combine_aggregates(plan, config)?;
        plan = thin_semi_joins(plan, tuning)?;
        plan = EnsureCooperative::new().optimize(plan, config)?;
        // Last, since no other rule knows them.
        substitute_operators(plan)
    }

    fn name(&self) -> &str {
        "physical_rules"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// The rules whose work holds within one process, for a part of a plan that has come from another.
pub(crate) fn finish_part(plan: Plan, tuning: Tuning, config: &ConfigOptions) -> Result<Plan> {
    if tuning.planning == Planning::Plain {
        Ok(plan)
    } else {
        substitute_operators(skip_row_groups(plan, tuning, config)?)
    }
}

fn push_down_projections(plan: Plan, config: &ConfigOptions) -> Result<Plan> {
    // The whole rule also takes computations out of such a join's condition.
    if plan.exists(|node| Ok(node.is::<NestedLoopJoinExec>()))? {
        return ProjectionPushdown::new().optimize(plan, config);
    }
    rewrite_down(plan, &|node| remove_unnecessary_projections(node).data())
}

/// Makes one of the two halves of an aggregate, if no shuffle has come between them.
fn combine_aggregates(plan: Plan, config: &ConfigOptions) -> Result<Plan> {
    rewrite_down(plan, &|node| match node.downcast_ref::<AggregateExec>() {
        Some(last) if last.input().is::<AggregateExec>() => {
            CombinePartialFinalAggregate::new().optimize(node, config)
        }
        _ => Ok(node),
    })
}

fn is_large(plan: &Plan) -> Result<bool> {
    plan.exists(|node| {
        let has_many_rows = node.children().len() != 1 && estimate_rows(node) > ROW_GROUP_ROWS as f64;
        Ok(partitions(node) != 1 || has_many_rows || own_row_bytes(node) > 0)
    })
}
