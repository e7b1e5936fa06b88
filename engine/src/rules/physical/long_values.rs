//! Finds the operators that make long values of short ones, so that their rows count as wide, as a source's can.
//! It also finds where wide rows end, so that the operators above have full batches again.

use datafusion::common::ScalarValue;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::expressions::Literal;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::unnest::UnnestExec;

use super::columns::Expr;
use super::rebuild::with_inputs;
use crate::common::{Tuning, is_wide, may_be_wide};
use crate::operators::{Plan, Relay, ShortBatches, VARIABLE_BYTES, own_row_bytes};

/// Sums of such figures must not overflow, and a batch has one row long before.
const MOST_BYTES: usize = 1 << 30;

pub(super) fn shorten_batches(plan: Plan, tuning: Tuning) -> Result<Plan> {
    // A cluster gives all its stages the batch size of the last.
    Ok(with_widest_rows(plan, tuning.task_memory.is_none())?.0)
}

fn with_widest_rows(node: Plan, may_end: bool) -> Result<(Plan, usize)> {
    let inputs = node.children().into_iter().map(|input| with_widest_rows(input.clone(), may_end));
    let (mut inputs, widths): (Vec<_>, Vec<_>) = inputs.collect::<Result<_>>()?;
    let mut widest = widths.into_iter().fold(own_row_bytes(&node), usize::max);
    if let [input] = &mut inputs[..] {
        let mut row_bytes = 0;
        node.apply_expressions(&mut |value| {
            row_bytes = MOST_BYTES.min(row_bytes + made_bytes(value));
            Ok(TreeNodeRecursion::Continue)
        })?;
        if is_wide(row_bytes) {
            *input = ShortBatches { row_bytes, input_row_bytes: widest }.above(input.clone())?;
            widest = widest.max(row_bytes);
        } else if widest > 0 && may_end && gives_narrow_rows(&node) {
            *input = ShortBatches { row_bytes: 0, input_row_bytes: widest }.above(input.clone())?;
            widest = 0;
        }
    }
    Ok((with_inputs(node, inputs)?, widest))
}

/// Of the operators that work batch by batch, and that no sort or shuffle will be put before.
fn gives_narrow_rows(node: &Plan) -> bool {
    let is_first_half = |totals: &AggregateExec| {
        *totals.mode() == AggregateMode::Partial
            && totals.aggr_expr().iter().all(|call| call.order_bys().is_empty())
    };
    let computes = node.is::<ProjectionExec>() || node.downcast_ref().is_some_and(is_first_half);
    node.is::<UnnestExec>() || computes && !may_be_wide(&node.schema())
}

/// For each row, by the calls whose result has a length that the query gives.
fn made_bytes(value: &Expr) -> usize {
    let call = value.downcast_ref::<ScalarFunctionExpr>();
    let bytes = match call.map(|call| (call.name(), call.args())) {
        Some(("repeat" | "array_repeat", [part, times])) => {
            let text = constant(part).and_then(|it| it.try_as_str().flatten());
            text.map_or_else(|| made_bytes(part).max(VARIABLE_BYTES), str::len).saturating_mul(count(times))
        }
        Some(("lpad" | "rpad", [_, length, ..])) => count(length),
        _ => value.children().into_iter().map(made_bytes).sum(),
    };
    bytes.min(MOST_BYTES)
}

fn constant(value: &Expr) -> Option<&ScalarValue> {
    value.downcast_ref::<Literal>().map(Literal::value)
}

fn count(value: &Expr) -> usize {
    match constant(value) {
        Some(&ScalarValue::Int64(Some(count))) => count.try_into().unwrap_or(0),
        _ => 0,
    }
}
