//! Spells out a comparison of rows, such as `(a, b) < (1, 2)`, as comparisons of their values.
//!
//! DataFusion compares them as structs, in which NULL is a value like any other.

use datafusion::sql::sqlparser::ast::{
    BinaryOperator as Op, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, UnaryOperator,
};

use crate::common::{Error, Result};
use crate::syntax::{MAX_NESTING, binary, check_size, exceeded, simple_name};

pub(super) fn spell_out_rows(expr: &mut Expr) -> Result<()> {
    let negate_if = |negated: bool, test| match negated {
        true => Expr::UnaryOp { op: UnaryOperator::Not, expr: Box::new(test) },
        false => test,
    };
    let test = match &*expr {
        Expr::BinaryOp {
            left,
            op: op @ (Op::Eq | Op::NotEq | Op::Lt | Op::LtEq | Op::Gt | Op::GtEq),
            right,
        } if row(left).and(row(right)).is_some() => compare(left, op, right)?,
        Expr::InList { expr: tested, list, negated } if row(tested).is_some() && !list.is_empty() => {
            let equalities = list.iter().map(|item| compare(tested, &Op::Eq, item));
            negate_if(*negated, join(equalities.collect::<Result<_>>()?, &Op::Or))
        }
        Expr::Between { expr: tested, negated, low, high } if row(tested).is_some() => negate_if(
            *negated,
            binary(compare(tested, &Op::GtEq, low)?, Op::And, compare(tested, &Op::LtEq, high)?),
        ),
        _ => return Ok(()),
    };
    *expr = Expr::Nested(Box::new(test));
    check_size(expr, "expressions once a comparison of rows is spelled out")
}

fn row(expr: &Expr) -> Option<Vec<&Expr>> {
    match expr {
        Expr::Tuple(values) if !values.is_empty() => Some(values.iter().collect()),
        Expr::Function(Function { name, args: FunctionArguments::List(list), .. })
            if simple_name(name).is_ok_and(|name| name.value == "row") && !list.args.is_empty() =>
        {
            let values = list.args.iter().map(|argument| match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => Some(value),
                _ => None,
            });
            values.collect()
        }
        Expr::Nested(inner) => row(inner),
        _ => None,
    }
}

fn compare(left: &Expr, op: &Op, right: &Expr) -> Result<Expr> {
    let (Some(lefts), Some(rights)) = (row(left), row(right)) else {
        return Ok(binary(left.clone(), op.clone(), right.clone()));
    };
    if lefts.len() != rights.len() {
        return Err(Error::sql(format!(
            "a row of {} values cannot be compared with one of {}",
            lefts.len(),
            rights.len()
        )));
    }
    let pairs = lefts.iter().zip(&rights);
    let strict = match op {
        Op::Lt | Op::LtEq => Op::Lt,
        Op::Gt | Op::GtEq => Op::Gt,
        _ => {
            let tests = pairs.map(|(left, right)| compare(left, op, right)).collect::<Result<_>>()?;
            return Ok(join(tests, if *op == Op::Eq { &Op::And } else { &Op::Or }));
        }
    };
    if lefts.len() > MAX_NESTING {
        return Err(exceeded("values in a row that is compared by order", MAX_NESTING));
    }
    // The first pair that differs decides.
    let last = compare(lefts[lefts.len() - 1], op, rights[lefts.len() - 1])?;
    pairs.rev().skip(1).try_fold(last, |rest, (left, right)| {
        let tie = binary(compare(left, &Op::Eq, right)?, Op::And, rest);
        Ok(binary(compare(left, &strict, right)?, Op::Or, tie))
    })
}

/// As a balanced tree, since a list may be long. There is at least one test.
fn join(mut tests: Vec<Expr>, op: &Op) -> Expr {
    if tests.len() == 1 {
        return tests.swap_remove(0);
    }
    let later = tests.split_off(tests.len() / 2);
    binary(join(tests, op), op.clone(), join(later, op))
}
