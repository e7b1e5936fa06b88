//! `||` binds less tightly than arithmetic, as in PostgreSQL and DuckDB. The parser has it bind as `*` does.

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr};

use crate::syntax::{binary, take};

/// The operands have been regrouped already. One in brackets is left whole.
pub(super) fn regroup_concatenation(expr: &mut Expr) {
    use BinaryOperator as Op;
    let Expr::BinaryOp {
        left,
        op: op @ (Op::Plus | Op::Minus | Op::Multiply | Op::Divide | Op::Modulo),
        right,
    } = expr
    else {
        return;
    };
    if !is_concatenation(left) && !is_concatenation(right) {
        return;
    }
    let (mut before, mut after) = (pieces(take(left)), pieces(take(right)));
    before.reverse();
    if let (Some(last), Some(first)) = (before.last_mut(), after.pop()) {
        *last = binary(take(last), op.clone(), first);
    }
    let all = before.into_iter().chain(after.into_iter().rev());
    all.reduce(|text, piece| binary(text, Op::StringConcat, piece))
        .into_iter()
        .for_each(|whole| *expr = whole);
}

fn is_concatenation(expr: &Expr) -> bool {
    matches!(expr, Expr::BinaryOp { op: BinaryOperator::StringConcat, .. })
}

/// From the last to the first.
fn pieces(mut chain: Expr) -> Vec<Expr> {
    let mut pieces = Vec::new();
    while let Expr::BinaryOp { left, op: BinaryOperator::StringConcat, right } = chain {
        pieces.push(*right);
        chain = *left;
    }
    pieces.push(chain);
    pieces
}
