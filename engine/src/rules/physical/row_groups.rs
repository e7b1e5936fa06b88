//! Tells each scan the conditions that its rows must meet further up, so that it can skip row groups and rows.
//!
//! The conditions come from filters, and from the keys that the held side of a join turns out to have. They
//! are only hints: each is still tested where it was.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{JoinType, NullEquality};
use datafusion::config::ConfigOptions;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::physical_expr::expressions::{CastExpr, Column};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{ScalarFunctionExpr, split_conjunction};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::recursive_query::RecursiveQueryExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::union::UnionExec;

use super::columns::{Expr, column, replace_columns, source_in_join, sources};
use super::counted_keys::{only_counts_partners, only_passes_on, without_unused_columns};
use super::failures::operator_may_fail;
use super::rebuild::with_inputs;
use crate::common::Tuning;
use crate::operators::{KeyRange, KeyRanges, Plan, Relay, RelayExec};

#[derive(Clone)]
struct Hint {
    condition: Expr,
    /// Whether a scan has taken it.
    is_used: Rc<Cell<bool>>,
    /// Whether its column may matter to anything but the count of a join's partners.
    has_other_use: Rc<Cell<bool>>,
    /// It has passed an expression that may fail. A scan may drop only some rows of a group, whose totals would be made up.
    needs_whole_groups: bool,
}

impl Hint {
    fn new(condition: Expr) -> Self {
        Self {
            condition,
            is_used: Rc::default(),
            has_other_use: Rc::new(true.into()),
            needs_whole_groups: false,
        }
    }
}

pub(super) fn skip_row_groups(plan: Plan, tuning: Tuning, config: &ConfigOptions) -> Result<Plan> {
    let descent = Descent { row_group_rows: tuning.planning.row_group_rows(), config, in_recursion: false };
    if !plan.exists(|node| Ok(descent.large_scan(node).is_some()))? {
        return Ok(plan);
    }
    descent.pass_down(plan, Vec::new())
}

#[derive(Clone, Copy)]
struct Descent<'a> {
    row_group_rows: usize,
    config: &'a ConfigOptions,
    /// There a join runs again and again, and the range of one round must not reach the scan of the next.
    in_recursion: bool,
}

impl Descent<'_> {
    fn large_scan(self, node: &Plan) -> Option<&DataSourceExec> {
        let scan = node.downcast_ref::<DataSourceExec>()?;
        let rows = scan.data_source().partition_statistics(None).ok()?.num_rows;
        let columns = node.schema().fields().len().max(8);
        matches!(rows, Precision::Exact(rows) if rows * columns > self.row_group_rows).then_some(scan)
    }

    /// The `hints` are about the columns of `node`.
    fn pass_down(mut self, node: Plan, hints: Vec<Hint>) -> Result<Plan> {
        if let Some(scan) = self.large_scan(&node) {
            let conditions = hints.iter().map(|hint| hint.condition.clone()).collect();
            let Some(source) = scan.data_source().try_pushdown_filters(conditions, self.config)?.updated_node
            else {
                return Ok(node);
            };
            hints.iter().for_each(|hint| hint.is_used.set(true));
            return Ok(Arc::new(DataSourceExec::new(source)));
        }
        let node = without_unused_columns(node)?;
        self.in_recursion |= node.is::<RecursiveQueryExec>();
        let join = node.downcast_ref::<HashJoinExec>().filter(|_| !self.in_recursion);
        let ranges = join.map_or(Ok(Vec::new()), key_ranges)?;
        let mut inputs = Vec::new();
        for (side, input) in node.children().into_iter().enumerate() {
            let mut hints = hints_for_input(&node, side, &hints);
            if let Some(filter) = node.downcast_ref::<FilterExec>() {
                hints.extend(split_conjunction(filter.predicate()).into_iter().cloned().map(Hint::new));
            }
            if side == 1 {
                hints.extend(ranges.iter().map(|(_, hint)| hint.clone()));
            }
            if !hints.is_empty() && operator_may_fail(&node) {
                hints.iter_mut().for_each(|hint| hint.needs_whole_groups = true);
            }
            inputs.push(self.pass_down(input.clone(), hints)?);
        }
        let used = ranges.into_iter().filter(|(_, hint)| hint.is_used.get());
        let keys: Vec<_> = used
            .map(|(mut key, hint)| {
                key.only_counts = !hint.has_other_use.get();
                key
            })
            .collect();
        if let Some(join) = join.filter(|_| !keys.is_empty()) {
            let nulls_match = join.null_equality == NullEquality::NullEqualsNull;
            inputs[0] = KeyRanges { keys, nulls_match }.above(inputs[0].clone())?;
        }
        with_inputs(node, inputs)
    }
}

/// None if the join keeps streamed rows that have no partner.
fn key_ranges(join: &HashJoinExec) -> Result<Vec<(KeyRange, Hint)>> {
    use JoinType as J;
    let mut ranges = Vec::new();
    if join.mode == PartitionMode::CollectLeft
        && matches!(
            join.join_type,
            J::Inner | J::Left | J::LeftSemi | J::LeftAnti | J::LeftMark | J::RightSemi
        )
    {
        for (held, streamed) in &join.on {
            let kind = held.data_type(&join.left.schema())?;
            if has_one_form(&kind) && kind == streamed.data_type(&join.right.schema())? {
                let range = KeyRange::new(held.clone(), streamed.clone());
                let hint = Hint::new(range.filter.clone());
                hint.has_other_use.set(!only_counts_partners(join));
                ranges.push((range, hint));
            }
        }
    }
    Ok(ranges)
}

/// The hints that hold of an input too: its rows that fail one lead only to rows that fail it.
fn hints_for_input(node: &Plan, side: usize, hints: &[Hint]) -> Vec<Hint> {
    if hints.is_empty() {
        return Vec::new();
    }
    let computed = match node.downcast_ref::<AggregateExec>().map(AggregateExec::group_expr) {
        Some(groups) if groups.is_empty() || groups.has_grouping_set() => return Vec::new(),
        Some(groups) => Some(groups.input_exprs()),
        None => sources(&**node),
    };
    let only_moves_rows = node.is::<RelayExec>()
        || node.is::<RepartitionExec>()
        || node.is::<CoalescePartitionsExec>()
        || node.is::<UnionExec>();
    let join = node.downcast_ref::<HashJoinExec>();
    let source = |position: usize| match (&computed, join) {
        (Some(computed), _) => computed.get(position).filter(|source| is_cheap(source)).cloned(),
        (_, Some(join)) => source_in_join(join, side, position).or_else(|| partner_key(join, side, position)),
        _ => only_moves_rows.then(|| column(node.children()[side], position)),
    };
    let moved = |hint: &Hint| {
        // A condition without columns would find its way to any input.
        hint.condition.exists(|part| Ok(part.is::<Column>())).ok().filter(|&has_column| has_column)?;
        let condition = replace_columns(&hint.condition, &source)?;
        if !hint.has_other_use.get() {
            hint.has_other_use
                .set(!collect_columns(&condition).iter().all(|it| only_passes_on(node, side, it.index())));
        }
        Some(Hint { condition, ..hint.clone() })
    };
    let has_totals = node.downcast_ref::<AggregateExec>().is_some_and(|it| !it.aggr_expr().is_empty());
    hints.iter().filter(|hint| !(has_totals && hint.needs_whole_groups)).filter_map(moved).collect()
}

/// The key of the input `side` that equals the other side's column at `position`. A row that fails a condition on it could
/// only meet partners that fail it. An outer or anti join would give those as if they had no partner.
fn partner_key(join: &HashJoinExec, side: usize, position: usize) -> Option<Expr> {
    let only_matches = matches!(join.join_type, JoinType::Inner | JoinType::LeftSemi | JoinType::RightSemi);
    let theirs = source_in_join(join, 1 - side, position).filter(|_| only_matches)?;
    let mut keys = join.on.iter().map(|(left, right)| [left, right]);
    let ours = keys.find(|pair| pair[1 - side].eq(&theirs))?[side];
    let kind = ours.data_type(&join.children()[side].schema()).ok()?;
    let is_alike = kind == theirs.data_type(&join.children()[1 - side].schema()).ok()?;
    (is_alike && has_one_form(&kind) && has_statistics(ours)).then(|| ours.clone())
}

/// Equal values of it are alike in every way.
fn has_one_form(kind: &DataType) -> bool {
    kind.is_integer()
        || kind.is_decimal()
        || kind.is_string()
        || kind.is_temporal() && !matches!(kind, DataType::Interval(_))
}

fn has_statistics(value: &Expr) -> bool {
    value.downcast_ref::<CastExpr>().map_or(value, CastExpr::expr).is::<Column>()
}

/// Such as `upper(name)`, which a scan can test at less cost than it would decode the other columns. It names one column
/// once, so that a condition cannot multiply on its way down.
fn is_cheap(value: &Expr) -> bool {
    let call = value.downcast_ref::<ScalarFunctionExpr>();
    has_statistics(value)
        || call
            .is_some_and(|call| matches!(call.args(), [only] if only.is::<Column>()) && !is_volatile(value))
}
