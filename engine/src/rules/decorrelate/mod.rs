//! Turns correlated subqueries into joins.
//!
//! The method is that of Neumann and Kemper, "Unnesting Arbitrary Queries" (2015), applied from the outside in.
//! A subquery is a function of its *parameters*, the outer values that it uses. [`flatten`] makes one relation of
//! all its results, with a *key* column for each parameter, and [`outer`] joins that to the outer rows.
//!
//! A key comes from one of two places. Where the subquery says `inner = parameter`, `inner` is the key, and the
//! outer rows are read once. Otherwise the subquery is joined to the [`domain`], the distinct parameter values of
//! the outer rows. A nested subquery then refers to these keys, so it is correlated one level up only, and is
//! rewritten in its turn.
//!
//! No outer reference is left afterwards. DataFusion keeps only the uncorrelated scalar subqueries: its `IN`
//! forgets NULLs in all but the simplest places.

mod build;
mod domain;
mod flatten;
mod flatten_join;
mod hosts;
mod outer;
mod references;
mod rewriter;
mod select_list;
mod shared_rows;
mod single_row;
mod values;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, not_impl_err};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::AnalyzerRule;

pub(super) use build::{case, or_empty_result};
pub(crate) use references::{is_lateral, outer_columns, outer_columns_of};
use rewriter::Rewriter;
pub(crate) use shared_rows::{computed_once, may_vary, reads_recursion, unshared};
pub(crate) use single_row::SingleRow;

use crate::common::check_interrupt;

/// Each level of nesting can double a plan. Past this many operators, optimising it would seem to hang.
const MAX_OPERATORS: usize = 10_000;

/// The analyzer rule. It expects coerced types, and keeps them so.
#[derive(Debug)]
pub(crate) struct Decorrelate;

impl AnalyzerRule for Decorrelate {
    fn name(&self) -> &str {
        "decorrelate"
    }

    fn analyze(&self, plan: LogicalPlan, _config: &ConfigOptions) -> Result<LogicalPlan> {
        let plan = plan.transform_up_with_subqueries(references::expose_to_sort).data()?;
        Rewriter::default().rewrite(plan).data()
    }
}

impl Rewriter {
    /// `plan` must not refer to anything outside itself.
    fn rewrite(&self, plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
        check_interrupt()?;
        let plan = match plan {
            // The planner does not mark a lateral query whose outer references are all in its subqueries.
            LogicalPlan::Join(join)
                if references::is_lateral(&join.right)
                    || references::of_plan(&join.right)?
                        .keys()
                        .any(|column| join.left.schema().has_column(column)) =>
            {
                return self.lateral_join(join).and_then(within_limit).map(Transformed::yes);
            }
            LogicalPlan::Values(values) if values.values.iter().flatten().any(references::has_subquery) => {
                return self.rewrite(hosts::select_each_row(values)?).data().map(Transformed::yes);
            }
            other => other.map_children(|input| self.rewrite(input))?,
        };
        let plan = plan.transform_data(|plan| {
            plan.map_subqueries(|subquery| {
                if references::of_plan(&subquery)?.is_empty() {
                    subquery.map_children(|plan| self.rewrite(plan))?.transform_data(mark_uncorrelated)
                } else {
                    Ok(Transformed::no(subquery))
                }
            })
        })?;
        let plan = plan.transform_data(single_row::allow_no_row)?;
        let plan = if plan.transformed { plan.map_data(build::refresh_schema)? } else { plan };
        if !hosts::has_work(&plan.data)? {
            return Ok(plan);
        }
        self.host(plan.data).and_then(within_limit).map(Transformed::yes)
    }
}

/// The planner counts the references of a lateral query as those of the subquery around it.
fn mark_uncorrelated(mut plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Subquery(subquery) = &mut plan else { return Ok(Transformed::no(plan)) };
    let was_marked = !std::mem::take(&mut subquery.outer_ref_columns).is_empty();
    Ok(Transformed::new_transformed(plan, was_marked))
}

fn within_limit(plan: LogicalPlan) -> Result<LogicalPlan> {
    let mut operators = 0;
    let search = plan.apply(|_| {
        operators += 1;
        Ok(if operators > MAX_OPERATORS { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    })?;
    if search == TreeNodeRecursion::Stop {
        return not_impl_err!("subqueries that expand to more than {MAX_OPERATORS} operators");
    }
    Ok(plan)
}
