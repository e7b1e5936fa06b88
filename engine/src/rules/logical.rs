//! The rules that work on logical plans.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator};
use datafusion::optimizer::analyzer::resolve_grouping_function::ResolveGroupingFunction;
use datafusion::optimizer::common_subexpr_eliminate::CommonSubexprEliminate;
use datafusion::optimizer::eliminate_filter::EliminateFilter;
use datafusion::optimizer::eliminate_group_by_constant::EliminateGroupByConstant;
use datafusion::optimizer::eliminate_join::EliminateJoin;
use datafusion::optimizer::eliminate_limit::EliminateLimit;
use datafusion::optimizer::eliminate_outer_join::EliminateOuterJoin;
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use datafusion::optimizer::propagate_empty_relation::PropagateEmptyRelation;
use datafusion::optimizer::push_down_limit::PushDownLimit;
use datafusion::optimizer::replace_distinct_aggregate::ReplaceDistinctWithAggregate;
use datafusion::optimizer::{AnalyzerRule, Optimizer, OptimizerConfig, OptimizerRule};

use super::coerce::CoerceRemaining;
use super::decorrelate::Decorrelate;
use super::distinct_totals::GroupTwice;
use super::pattern_tests::TestPatternsOnce;
use super::row_counts::LookUpRowCounts;
use super::upstream::{
    AmendAggregates, ComputeListItems, DrawOnce, DropRepeatedKeys, DropRepeatedWindows, ExtractEqualKeys,
    FlattenUnions, ForgetDependencies, NameJoinKeys, NullableRecursion, OrderJoins, OrderNestedValues,
    ProjectWindowKeys, PushDownFilters, SettleJoinKeys, Simplify, UnifyFloats,
};
use crate::common::{Planning, Tuning, check_interrupt};

type Rule = Arc<dyn OptimizerRule + Send + Sync>;

const MAX_PASSES: usize = 3;

/// In the place of the analyzer's stock rules.
pub(crate) fn first_rules() -> Vec<Arc<dyn AnalyzerRule + Send + Sync>> {
    vec![Arc::new(ResolveGroupingFunction::new()), Arc::new(CoerceRemaining)]
}

/// These run once, before the optimiser, and after those that `tpcdi_udfs::install` adds for its functions.
pub(crate) fn analyzer_rules() -> Vec<Arc<dyn AnalyzerRule + Send + Sync>> {
    vec![Arc::new(Decorrelate), Arc::new(DrawOnce), Arc::new(UnifyFloats), Arc::new(OrderNestedValues)]
}

/// The session must ask for one pass. No subquery is left by now, except the scalar ones that refer to no outer row.
pub(crate) fn logical_rules(tuning: Tuning) -> Vec<Rule> {
    if tuning.planning == Planning::Plain {
        // Without these a plan cannot run. Only the simplifier knows `coalesce`, for one.
        return vec![
            Arc::new(Simplify::default()),
            Arc::new(ForgetDependencies),
            Arc::new(ReplaceDistinctWithAggregate::new()),
            Arc::new(DropRepeatedKeys),
            Arc::new(ProjectWindowKeys),
            Arc::new(ComputeListItems),
            Arc::new(AmendAggregates),
            Arc::new(NameJoinKeys),
        ];
    }
    let pass: Vec<Rule> = vec![
        Arc::new(LookUpRowCounts),
        Arc::new(FlattenUnions),
        Arc::new(Simplify::default()),
        Arc::new(ForgetDependencies),
        Arc::new(WhereJoined(EliminateJoin::new())),
        Arc::new(ForgetDependencies),
        Arc::new(ReplaceDistinctWithAggregate::new()),
        Arc::new(ExtractEqualKeys),
        Arc::new(DropRepeatedKeys),
        Arc::new(EliminateFilter::new()),
        Arc::new(OrderJoins),
        Arc::new(EliminateLimit::new()),
        Arc::new(PropagateEmptyRelation::new()),
        Arc::new(EliminateOuterJoin::new()),
        Arc::new(PushDownLimit::new()),
        Arc::new(PushDownFilters),
        Arc::new(EliminateGroupByConstant::new()),
        Arc::new(DropRepeatedWindows),
        Arc::new(CommonSubexprEliminate::new()),
        Arc::new(ForgetDependencies),
        Arc::new(OptimizeProjections::new()),
    ];
    let last: [Rule; 9] = [
        // Again, for a table whose filter has turned out to be no filter.
        Arc::new(LookUpRowCounts),
        Arc::new(SettleJoinKeys),
        Arc::new(GroupTwice(tuning)),
        Arc::new(ProjectWindowKeys),
        Arc::new(NullableRecursion),
        Arc::new(TestPatternsOnce),
        Arc::new(ComputeListItems),
        Arc::new(AmendAggregates),
        Arc::new(NameJoinKeys),
    ];
    repeated_as_needed(pass).into_iter().chain(last).collect()
}

/// An analysed plan of few kinds of operator, whose joins have their keys and whose scans give only what is needed.
/// Unlike the optimiser's, its shape depends on nothing but the query.
pub(crate) fn with_keys_and_needed_columns(
    plan: LogicalPlan,
    config: &dyn OptimizerConfig,
) -> Result<LogicalPlan> {
    let pass: Vec<Rule> = vec![
        Arc::new(FlattenUnions),
        Arc::new(ForgetDependencies),
        Arc::new(ReplaceDistinctWithAggregate::new()),
        Arc::new(ExtractEqualKeys),
        Arc::new(OrderJoins),
        Arc::new(PushDownFilters),
        Arc::new(ForgetDependencies),
        Arc::new(OptimizeProjections::new()),
    ];
    Optimizer::with_rules(repeated_as_needed(pass)).optimize(plan, config, |_, _| {})
}

/// Spares a plan without joins a rule that looks up every column of every operator.
#[derive(Debug)]
struct WhereJoined(EliminateJoin);

impl OptimizerRule for WhereJoined {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        match has_node(&plan, |node| matches!(node, LogicalPlan::Join(_)))? {
            true => self.0.rewrite(plan, config),
            false => Ok(Transformed::no(plan)),
        }
    }
}

fn has_node(plan: &LogicalPlan, is_wanted: impl Fn(&LogicalPlan) -> bool) -> Result<bool> {
    let look =
        |node: &_| Ok(if is_wanted(node) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue });
    Ok(plan.apply_with_subqueries(look)? == TreeNodeRecursion::Stop)
}

/// The first pass stands by itself, since each run of an optimiser also hashes and checks the whole plan twice.
fn repeated_as_needed(mut pass: Vec<Rule>) -> Vec<Rule> {
    pass.push(Arc::new(FurtherPasses(Optimizer::with_rules(pass.clone()))));
    pass
}

/// Runs its rules again while a join may gain by it.
#[derive(Debug)]
struct FurtherPasses(Optimizer);

impl OptimizerRule for FurtherPasses {
    fn name(&self) -> &str {
        "further_passes"
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let mut plan = Transformed::no(plan);
        for _ in 1..MAX_PASSES {
            check_interrupt()?;
            if !has_node(&plan.data, may_improve)? {
                break;
            }
            plan = Transformed::yes(self.0.optimize(plan.data, config, |_, _| {})?);
        }
        Ok(plan)
    }
}

/// A condition that one pass moves into a join becomes its key only in the next.
fn may_improve(node: &LogicalPlan) -> bool {
    let LogicalPlan::Join(join) = node else { return false };
    let is_equality = |part: &Expr| matches!(part, Expr::BinaryExpr(BinaryExpr { op: Operator::Eq, .. }));
    join.filter.iter().flat_map(split_conjunction).any(|part| join.on.is_empty() || is_equality(part))
}
