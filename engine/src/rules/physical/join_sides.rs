//! Chooses which side of a join is held in memory.
//!
//! DataFusion's rule needs stored statistics to estimate a join's size, and without them it hashes the left side, however large.

use datafusion::error::Result;
use datafusion::logical_expr::JoinType;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, PartitionMode};

use super::cardinality::Estimator;
use super::rebuild::with_inputs;
use crate::operators::{Plan, estimate_bytes};

const FEW_KEYS: f64 = 4.0;

pub(super) enum Holding<'a> {
    /// It is always the left side that is held, and whole.
    AsWritten,
    /// All is small, so row counts will do.
    Smaller,
    /// The smaller side is held whole, which spares the other from being shuffled, if it is expected to take no more than
    /// `shared_bytes`, and would fit in `safe_bytes` though its filters did little.
    Expected { estimator: &'a Estimator, shared_bytes: f64, safe_bytes: f64, is_spread: bool },
}

pub(super) fn choose_join_sides(plan: Plan, holding: &Holding) -> Result<Plan> {
    let inputs = plan.children().into_iter().map(|input| choose_join_sides(input.clone(), holding));
    let inputs = inputs.collect::<Result<_>>()?;
    let plan = with_inputs(plan, inputs)?;
    Ok(choose_sides(&*plan, holding)?.unwrap_or(plan))
}

fn choose_sides(node: &dyn ExecutionPlan, holding: &Holding) -> Result<Option<Plan>> {
    let is_right_smaller = |left: &Plan, right: &Plan| {
        let by_counts = || estimate_bytes(right) < estimate_bytes(left);
        match *holding {
            Holding::AsWritten => false,
            Holding::Smaller => by_counts(),
            Holding::Expected { estimator, safe_bytes, .. } => {
                let by_samples = estimator.bytes(right) < estimator.bytes(left);
                if estimate_bytes(if by_samples { right } else { left }) <= safe_bytes {
                    by_samples
                } else {
                    by_counts()
                }
            }
        }
    };
    if let Some(join) = node.downcast_ref::<HashJoinExec>() {
        let swap = is_right_smaller(join.left(), join.right()) && join.join_type().supports_swap();
        let held = if swap { join.right() } else { join.left() };
        let shared = match *holding {
            Holding::Expected { is_spread: true, .. }
                if keeps_held_rows(if swap { join.join_type().swap() } else { *join.join_type() }) =>
            {
                false
            }
            Holding::Expected { estimator, shared_bytes, safe_bytes, .. } => {
                estimate_bytes(held) <= safe_bytes
                    && (estimator.bytes(held) <= shared_bytes || gains_nothing_by_buckets(join, estimator))
            }
            _ => true,
        };
        let mode = if shared { PartitionMode::CollectLeft } else { PartitionMode::Partitioned };
        if !swap && mode == join.mode {
            return Ok(None);
        }
        return if swap {
            join.swap_inputs(mode)
        } else {
            join.builder().with_partition_mode(mode).build_exec()
        }
        .map(Some);
    }
    if let Some(join) = node.downcast_ref::<NestedLoopJoinExec>() {
        let swap = is_right_smaller(join.left(), join.right()) && join.join_type().supports_swap();
        return swap.then(|| join.swap_inputs()).transpose();
    }
    if let Some(join) = node.downcast_ref::<CrossJoinExec>() {
        return is_right_smaller(join.left(), join.right()).then(|| join.swap_inputs()).transpose();
    }
    Ok(None)
}

/// Whether it gives a held row by what all streamed rows have done. Machines that each hold a copy cannot know that.
pub(crate) fn keeps_held_rows(kind: JoinType) -> bool {
    use JoinType as J;
    matches!(kind, J::Left | J::Full | J::LeftSemi | J::LeftAnti | J::LeftMark)
}

/// If both sides come in the order of their key, each lookup is next to the last. If there are few keys, few buckets get all rows.
fn gains_nothing_by_buckets(join: &HashJoinExec, estimator: &Estimator) -> bool {
    let [left, right] = [join.left(), join.right()].map(|side| estimator.expect(side));
    let keys = join.on().iter().map(|(key, _)| Some(left.spread(key)?.in_table)).product::<Option<f64>>();
    keys.is_some_and(|keys| keys <= FEW_KEYS)
        || matches!(join.on(), [(a, b)] if left.is_in_order(a) && right.is_in_order(b))
}
