//! Spends time on optimising a plan only where that can pay.
//!
//! Each of DataFusion's rules copies much of a plan, which for a small table takes longer than running it.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator};
use datafusion::optimizer::{Optimizer, OptimizerConfig, OptimizerRule};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, replace_children_if_necessary};

use super::Rule;
use super::estimate::estimate_rows;
use crate::scan::ROW_GROUP_ROWS;

const MAX_PASSES: usize = 3;

/// Runs DataFusion's logical rules once, and again only while a join or a subquery may gain by it.
#[derive(Debug)]
pub(crate) struct PassesAsNeeded(pub Optimizer);

impl OptimizerRule for PassesAsNeeded {
    fn name(&self) -> &str {
        "passes_as_needed"
    }

    /// The configuration must ask for one pass.
    fn rewrite(
        &self,
        mut plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        for _ in 0..MAX_PASSES {
            plan = self.0.optimize(plan, config, |_, _| {})?;
            let mut is_finished = true;
            plan.apply_with_subqueries(|node| {
                is_finished &= !may_improve(node)?;
                Ok(TreeNodeRecursion::Continue)
            })?;
            if is_finished {
                break;
            }
        }
        Ok(Transformed::yes(plan))
    }
}

/// A condition that one pass moves into a join becomes its key only in the next.
fn may_improve(node: &LogicalPlan) -> Result<bool> {
    if let LogicalPlan::Join(join) = node {
        let is_equality = |part: &Expr| matches!(part, Expr::BinaryExpr(BinaryExpr { op: Operator::Eq, .. }));
        if join.filter.iter().flat_map(split_conjunction).any(|part| join.on.is_empty() || is_equality(part))
        {
            return Ok(true);
        }
    }
    let is_test =
        |part: &Expr| Ok(matches!(part, Expr::Exists(_) | Expr::InSubquery(_) | Expr::SetComparison(_)));
    let mut found = false;
    node.apply_expressions(|expr| {
        found |= expr.exists(is_test)?;
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(found)
}

/// Gives a plan the full list of physical rules, or a short one if it is small and runs on one thread anyway.
#[derive(Debug)]
pub(super) struct RulesBySize {
    pub small: Vec<Rule>,
    pub large: Vec<Rule>,
}

impl PhysicalOptimizerRule for RulesBySize {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let is_large = |node: &Arc<dyn ExecutionPlan>| {
            let has_many_rows = node.children().len() != 1 && estimate_rows(node) > ROW_GROUP_ROWS as f64;
            Ok(node.output_partitioning().partition_count() != 1 || has_many_rows)
        };
        let rules = if plan.exists(is_large)? { &self.large } else { &self.small };
        rules.iter().try_fold(plan, |plan, rule| rule.optimize(plan, config))
    }

    fn name(&self) -> &str {
        "rules_by_size"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Sorts each input that must be in order, which is all that a plan of one partition requires.
#[derive(Debug)]
pub(super) struct AddSorts;

impl PhysicalOptimizerRule for AddSorts {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _config: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        plan.transform_up(|node| {
            let (mut inputs, mut changed): (Vec<_>, _) =
                (node.children().into_iter().cloned().collect(), false);
            for (input, required) in inputs.iter_mut().zip(node.required_input_ordering()) {
                let Some(order) = required.map(|required| required.into_single()) else { continue };
                if !input.equivalence_properties().ordering_satisfy_requirement(order.clone())? {
                    (*input, changed) = (Arc::new(SortExec::new(order.into(), input.clone())), true);
                }
            }
            Ok(if changed {
                Transformed::yes(replace_children_if_necessary(node, inputs)?)
            } else {
                Transformed::no(node)
            })
        })
        .data()
    }

    fn name(&self) -> &str {
        "add_sorts"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
