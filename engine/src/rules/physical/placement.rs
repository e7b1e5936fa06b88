//! Gives each operator its input as it needs it: in one partition, shuffled by its keys, or sorted.
//!
//! The plan is rebuilt from the leaves up, and nothing is moved afterwards. A sort stays where the query has it, and is
//! left out only if the rows come straight from one that serves. DataFusion's rule does more, by reasoning about
//! constants, monotonic functions and limits, and is wrong about each.
//!
//! DataFusion would also make one hash partition for each thread and run them all at once, so that all rows are in memory
//! together. Here there are as many *buckets* as it takes to make each small. They wait in a shuffle, which can spill,
//! and take turns in a few *lanes*.

use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::physical_expr::expressions::Literal;
use datafusion::physical_expr::{Distribution, LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::analyze::AnalyzeExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::scalar_subquery::ScalarSubqueryExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec, WindowExpr};
use datafusion::physical_plan::{ExecutionPlanProperties, Partitioning, replace_children_if_necessary};

use super::cardinality::Estimator;
use super::columns::{Expr, column, replace_columns, sources};
use super::rebuild::with_inputs;
use crate::common::{Planning, Tuning, batch_rows_of};
use crate::operators::{
    InOrder, Plan, Relay, TakeTurns, estimate_bytes, estimate_rows, partitions, wide_row_bytes,
};
use crate::rules::upstream::forget_facts;

/// A bucket of this size sorts within the processor's cache.
const BUCKET_ROWS: f64 = 100_000.0;
/// The buckets of all lanes should take no more than this part of the memory.
const MEMORY_SHARE: f64 = 1.0 / 32.0;
/// With more, a batch would give each too few rows.
const MAX_BUCKETS: usize = 256;
/// Fewer rows are not worth sharing out.
const SINGLE_BUCKET_ROWS: f64 = 8192.0;
/// Too few buckets cost more than too many, so there are enough for so many times the expected rows.
const SHORTFALL: f64 = 2.0;
/// Up to this `LIMIT` a sort keeps only its best rows, in a heap that cannot spill.
const MAX_HEAP_ROWS: usize = 100_000;
/// What a row of that heap is taken to need, unless its source is known to be wider.
const HEAP_ROW_BYTES: usize = 1024;
const MAX_FILTER_CELLS: usize = 64 * 8192;

pub(super) struct Placement {
    tuning: Tuning,
    /// The same for every shuffle, so that one can serve several operators.
    buckets: usize,
}

/// A part of the plan whose operators have all that they need.
struct Placed {
    plan: Plan,
    /// The keys by which each partition is sorted.
    order: Vec<PhysicalSortExpr>,
    /// Its partitions are buckets, too many to run at once.
    must_take_turns: bool,
}

impl Placed {
    fn new(plan: Plan) -> Self {
        Self { plan, order: Vec::new(), must_take_turns: false }
    }
}

impl Placement {
    pub fn without_buckets(tuning: Tuning) -> Self {
        Self { tuning, buckets: 1 }
    }

    pub fn with_buckets_for(plan: &Plan, estimator: &Estimator, tuning: Tuning) -> Result<Self> {
        let mut rows = 0.0_f64;
        let mut bytes = 0.0_f64;
        plan.apply(|node| {
            for input in node.children().into_iter().filter(|_| !keys_of_inputs(node).is_empty()) {
                rows = rows.max(estimate_rows(input).min(SHORTFALL * estimator.expect(input).rows));
                bytes = bytes.max(estimate_bytes(input));
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        rows *= tuning.magnification() as f64;
        let bucket_bytes = MEMORY_SHARE * (tuning.planned_memory() / tuning.lanes()) as f64;
        // Four turns reach all the code that more would.
        let most = if tuning.planning == Planning::Stress { 4 * tuning.lanes() } else { MAX_BUCKETS };
        let wanted = f64::max(rows / BUCKET_ROWS, bytes / bucket_bytes) as usize;
        let buckets = wanted.min(most).next_power_of_two().max(tuning.lanes());
        Ok(Self {
            tuning,
            buckets: if rows < SINGLE_BUCKET_ROWS && bytes < bucket_bytes { 1 } else { buckets },
        })
    }

    pub fn place(&self, plan: Plan) -> Result<Plan> {
        self.in_turns(self.node(plan, false)?)
    }

    /// `is_limited` says that a `LIMIT` is waiting for the first rows.
    fn node(&self, mut node: Plan, is_limited: bool) -> Result<Placed> {
        let is_limit = node.is::<GlobalLimitExec>() || node.is::<LocalLimitExec>();
        let reads_all = node.is::<SortExec>() || node.is::<AggregateExec>();
        let inputs = node.children().into_iter();
        let inputs = inputs.map(|input| self.node(input.clone(), is_limit || is_limited && !reads_all));
        let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
        if let Some(sort) = node.downcast_ref::<SortExec>() {
            return self.sort_all(inputs.swap_remove(0), sort.expr(), sort.fetch());
        }
        // It would hold rows back until it has a full batch, which an endless recursion may never give it.
        if let Some(filter) = node.downcast_ref::<FilterExec>().filter(|_| is_limited) {
            node = Arc::new(filter.with_batch_size(1)?);
        }
        // It sets aside room for a full batch, however few rows come.
        if let Some(filter) = node.downcast_ref::<FilterExec>()
            && let most = (MAX_FILTER_CELLS / node.schema().fields().len().max(1))
                .min(batch_rows_of(wide_row_bytes(&node)))
            && most < filter.batch_size()
        {
            node = Arc::new(filter.with_batch_size(most.max(1))?);
        }
        let inputs = self.distribute(&node, inputs)?.into_iter();
        let inputs = inputs.map(|input| prepare(&node, input)).collect::<Result<Vec<_>>>()?;
        let must_take_turns = inputs.iter().any(|input| input.must_take_turns);
        let order = inputs.first().map(|input| input.order.clone()).unwrap_or_default();
        let plan = with_inputs(node, inputs.into_iter().map(|input| input.plan).collect())?;
        Ok(Placed { order: order_after(&plan, order), plan, must_take_turns })
    }

    fn distribute(&self, node: &Plan, inputs: Vec<Placed>) -> Result<Vec<Placed>> {
        let keys = keys_of_inputs(node);
        if !keys.is_empty() {
            let is_worth_sharing = |input: &Placed| {
                let rows = || estimate_rows(&input.plan) * self.tuning.magnification() as f64;
                let is_large = || rows() > SINGLE_BUCKET_ROWS || wide_row_bytes(&input.plan) > 0;
                partitions(&input.plan) > 1 || (self.buckets > 1 && is_large())
            };
            if !inputs.iter().any(is_worth_sharing) {
                return Ok(inputs);
            }
            let is_join = inputs.len() > 1;
            return inputs
                .into_iter()
                .zip(keys)
                .map(|(input, keys)| self.shuffle(input, keys, is_join))
                .collect();
        }
        let wanted = node.input_distribution_requirements().into_per_child();
        let distribute = |(side, (input, wanted)): (usize, (Placed, Distribution))| {
            let is_subquery = side > 0 && node.is::<ScalarSubqueryExec>();
            let needs_one = matches!(wanted, Distribution::SinglePartition) || is_subquery;
            if partitions(&input.plan) == 1 || !(needs_one || node.is::<AnalyzeExec>()) {
                return Ok(input);
            }
            // These show the order of their input, as `row_number() OVER ()` does.
            Ok(Placed::new(if node.is::<GlobalLimitExec>() || window_calls(node).is_some() {
                InOrder { lanes: self.tuning.lanes() }.above(input.plan)?
            } else {
                Arc::new(CoalescePartitionsExec::new(self.in_turns(input)?))
            }))
        };
        let mut inputs: Vec<_> = inputs.into_iter().zip(wanted).enumerate().collect();
        // A window over all rows is sorted on every thread.
        if let (Some(calls), [(_, (input, _))]) = (window_calls(node), &mut inputs[..])
            && partitions(&input.plan) > 1
            && let Some(keys) = window_order(calls)
        {
            let unsorted = std::mem::replace(input, Placed::new(input.plan.clone()));
            *input = self.sort_all(unsorted, &keys, None)?;
        }
        inputs.into_iter().map(distribute).collect()
    }

    /// The sides of a join must agree on each key's bucket. Other operators only need equal keys together.
    fn shuffle(&self, input: Placed, keys: Vec<Expr>, is_join: bool) -> Result<Placed> {
        if let Partitioning::Hash(hashed, _) = input.plan.output_partitioning() {
            let equal = |a: &Expr, b: &Expr| input.plan.equivalence_properties().eq_group().exprs_equal(a, b);
            let serves = match is_join {
                true => hashed.len() == keys.len() && hashed.iter().zip(&keys).all(|(a, b)| equal(a, b)),
                false => hashed.iter().all(|a| keys.iter().any(|b| equal(a, b))),
            };
            // A total has NULL in place of the keys by which its rows were shuffled.
            let has_totals = input.plan.exists(|node| Ok(makes_totals(node)))?;
            if serves && !has_totals {
                return Ok(input);
            }
        }
        let shuffle =
            RepartitionExec::try_new(self.in_turns(input)?, Partitioning::Hash(keys, self.buckets))?;
        Ok(Placed { must_take_turns: self.buckets > self.tuning.lanes(), ..Placed::new(Arc::new(shuffle)) })
    }

    /// Sorts each partition, and merges them into one.
    fn sort_all(&self, input: Placed, keys: &LexOrdering, fetch: Option<usize>) -> Result<Placed> {
        let mut plan = if input.order.starts_with(keys) && !input.must_take_turns {
            input.plan
        } else {
            let fitting = self.tuning.memory_limit / 8 / wide_row_bytes(&input.plan).max(HEAP_ROW_BYTES);
            let heap = fetch.filter(|&rows| rows <= fitting.min(MAX_HEAP_ROWS / self.tuning.magnification()));
            sort_each(self.in_turns(input)?, keys.clone(), heap)?
        };
        if partitions(&plan) > 1 {
            plan = Arc::new(SortPreservingMergeExec::new(keys.clone(), plan).with_fetch(fetch));
        } else if fetch.is_some() {
            plan = Arc::new(GlobalLimitExec::new(plan, 0, fetch));
        }
        Ok(Placed { order: keys.to_vec(), ..Placed::new(plan) })
    }

    /// For an operator that starts all partitions of its input at once.
    fn in_turns(&self, input: Placed) -> Result<Plan> {
        if input.must_take_turns {
            TakeTurns { lanes: self.tuning.lanes() }.above(input.plan)
        } else {
            Ok(input.plan)
        }
    }
}

/// For each input, the keys whose equal values must meet in one partition. Empty for an operator without any.
fn keys_of_inputs(node: &Plan) -> Vec<Vec<Expr>> {
    let keys = |wanted| if let Distribution::KeyPartitioned(keys) = wanted { Some(keys) } else { None };
    node.input_distribution_requirements().into_per_child().into_iter().filter_map(keys).collect()
}

fn makes_totals(node: &Plan) -> bool {
    node.downcast_ref::<AggregateExec>().is_some_and(|aggregate| aggregate.group_expr().has_grouping_set())
}

/// Sorts an input whose order matters to `node`, and hides from `node` what it would be wrong to rely on.
fn prepare(node: &Plan, input: Placed) -> Result<Placed> {
    let sorted = |input: Placed, keys: LexOrdering| {
        Ok(Placed { order: keys.to_vec(), plan: sort_each(input.plan, keys, None)?, ..input })
    };
    if let Some(calls) = window_calls(node) {
        return match window_order(calls) {
            Some(keys) if !is_sorted_for(&*calls[0], &keys, &input)? => sorted(input, keys),
            _ => Ok(input),
        };
    }
    if let Some(aggregate) = node.downcast_ref::<AggregateExec>() {
        let input = Placed { plan: forget_facts(input.plan)?, ..input };
        if *aggregate.mode() != AggregateMode::Partial
            || aggregate.aggr_expr().iter().all(|call| call.order_bys().is_empty())
        {
            return Ok(input);
        }
        // What it asks for depends on what it believes of its input.
        let rebuilt = replace_children_if_necessary(node.clone(), vec![input.plan.clone()])?;
        return match rebuilt.required_input_ordering().swap_remove(0) {
            Some(keys) => sorted(input, keys.into_single().into()),
            None => Ok(input),
        };
    }
    let hash_join = node.downcast_ref::<HashJoinExec>().map(HashJoinExec::join_type);
    let join = hash_join.or(node.downcast_ref::<NestedLoopJoinExec>().map(NestedLoopJoinExec::join_type));
    if join.is_some_and(|join| join.is_outer()) {
        return Ok(Placed { plan: forget_facts(input.plan)?, ..input });
    }
    Ok(input)
}

fn sort_each(input: Plan, keys: LexOrdering, fetch: Option<usize>) -> Result<Plan> {
    let has_several = partitions(&input) > 1;
    Ok(Arc::new(
        SortExec::new(keys, forget_facts(input)?).with_preserve_partitioning(has_several).with_fetch(fetch),
    ))
}

/// All calls of one operator have the same keys.
fn window_calls(node: &Plan) -> Option<&[Arc<dyn WindowExpr>]> {
    let bounded = node.downcast_ref::<BoundedWindowAggExec>().map(BoundedWindowAggExec::window_expr);
    bounded.or(node.downcast_ref::<WindowAggExec>().map(WindowAggExec::window_expr))
}

fn window_order(calls: &[Arc<dyn WindowExpr>]) -> Option<LexOrdering> {
    let partition =
        calls[0].partition_by().iter().map(|key| PhysicalSortExpr::new_default(key.clone()).nulls_last());
    LexOrdering::new(
        partition.chain(calls[0].order_by().iter().cloned()).filter(|key| !key.expr.is::<Literal>()),
    )
}

/// The keys of `PARTITION BY` may come in any order and direction.
fn is_sorted_for(call: &dyn WindowExpr, keys: &LexOrdering, input: &Placed) -> Result<bool> {
    let Some(order) = input.order.get(..keys.len()) else { return Ok(false) };
    let is_partition_key = |key: &PhysicalSortExpr| call.partition_by().contains(&key.expr);
    let agree = order.iter().zip(keys.iter()).all(|(had, wanted)| match is_partition_key(wanted) {
        true => is_partition_key(had),
        false => had == wanted,
    });
    // The operator checks for itself, and must not fail to see it.
    Ok(agree && input.plan.equivalence_properties().ordering_satisfy(order.to_vec())?)
}

/// What is left of the `order` of the node's first input.
fn order_after(node: &Plan, order: Vec<PhysicalSortExpr>) -> Vec<PhysicalSortExpr> {
    if order.is_empty() || window_calls(node).is_some() || node.is::<GlobalLimitExec>() {
        return order;
    }
    let Some(sources) = sources(&**node) else { return Vec::new() };
    let output = |position: usize| {
        let wanted = column(node.children()[0], position);
        Some(column(node, sources.iter().position(|source| source.eq(&wanted))?))
    };
    let kept = order
        .iter()
        .map_while(|key| Some(PhysicalSortExpr::new(replace_columns(&key.expr, &output)?, key.options)));
    LexOrdering::new(kept).map(|order| order.to_vec()).unwrap_or_default()
}
