//! Finds the operators that make long values of short ones, so that their rows count as wide, as a source's can.

use datafusion::common::ScalarValue;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::expressions::Literal;

use super::columns::Expr;
use super::rebuild::{rewrite_down, with_inputs};
use crate::common::is_wide;
use crate::operators::{Plan, Relay, ShortBatches, VARIABLE_BYTES};

/// Sums of such figures must not overflow, and a batch has one row long before.
const MOST_BYTES: usize = 1 << 30;

pub(super) fn shorten_batches(plan: Plan) -> Result<Plan> {
    rewrite_down(plan, &|node| {
        let [input] = node.children()[..] else { return Ok(node) };
        let mut row_bytes = 0;
        node.apply_expressions(&mut |value| {
            row_bytes = MOST_BYTES.min(row_bytes + made_bytes(value));
            Ok(TreeNodeRecursion::Continue)
        })?;
        if !is_wide(row_bytes) {
            return Ok(node);
        }
        let input = ShortBatches { row_bytes }.above(input.clone())?;
        with_inputs(node, vec![input])
    })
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
