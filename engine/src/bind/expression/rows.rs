//! Spells out a comparison of rows, such as `(a, b) < (1, 2)`, as comparisons of their values.
//!
//! DataFusion would compare them as structs, which is slow, and in which NULL is a value like any other.

use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, Operator, binary_expr};
use datafusion::sql::sqlparser::ast::{
    self, BinaryOperator as Op, Function, FunctionArg, FunctionArgExpr, FunctionArguments,
};

use crate::bind::binder::Binder;
use crate::bind::scope::{Column, Scope};
use crate::bind::trees::{forbid, is_computed_over_rows, within_limit};
use crate::common::{Error, Result};
use crate::syntax::{MAX_NESTING, exceeded, simple_name};

const SPELT_OUT: &str = "expressions once a comparison of rows is spelled out";

enum Operand {
    Value(Expr),
    Row(Vec<Operand>),
}

/// The values of `(a, b)` or `row(a, b)`.
pub(super) fn row(expr: &ast::Expr) -> Option<Vec<&ast::Expr>> {
    match expr {
        ast::Expr::Tuple(values) if !values.is_empty() => Some(values.iter().collect()),
        ast::Expr::Function(Function { name, args: FunctionArguments::List(list), .. })
            if simple_name(name).is_ok_and(|name| name.value == "row") && !list.args.is_empty() =>
        {
            let values = list.args.iter().map(|argument| match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => Some(value),
                _ => None,
            });
            values.collect()
        }
        ast::Expr::Nested(inner) => row(inner),
        _ => None,
    }
}

impl Binder<'_> {
    /// `None` if the expression is no such comparison.
    pub(super) fn row_comparison(&self, expr: &ast::Expr, scope: &Scope) -> Result<Option<Expr>> {
        let compare = |left: &Operand, op: &Op, right| {
            self.compare(left, op, &self.operand(right, scope)?, scope.schema)
        };
        let (test, negated) = match expr {
            ast::Expr::BinaryOp {
                left,
                op: op @ (Op::Eq | Op::NotEq | Op::Lt | Op::LtEq | Op::Gt | Op::GtEq),
                right,
            } if row(left).is_some() && row(right).is_some() => {
                (compare(&self.operand(left, scope)?, op, right)?, false)
            }
            ast::Expr::BinaryOp {
                left,
                op: op @ (Op::Eq | Op::NotEq | Op::Lt | Op::LtEq | Op::Gt | Op::GtEq),
                right,
            } if row(left).is_some() || row(right).is_some() => match (&**left, &**right) {
                (tested, ast::Expr::Subquery(query)) => {
                    (self.row_against_query(tested, op, query, scope)?, false)
                }
                (ast::Expr::Subquery(query), tested) => {
                    (self.row_against_query(tested, &mirrored(op), query, scope)?, false)
                }
                _ => return Ok(None),
            },
            ast::Expr::IsDistinctFrom(left, right) | ast::Expr::IsNotDistinctFrom(left, right) => {
                let (Some(lefts), Some(rights)) = (row(left), row(right)) else { return Ok(None) };
                check_lengths(lefts.len(), rights.len())?;
                let are_alike = |(left, right)| {
                    let values = [self.expression(left, scope)?, self.expression(right, scope)?];
                    let [left, right] = self.comparable(values, scope)?;
                    Ok(binary_expr(left, Operator::IsNotDistinctFrom, right))
                };
                let tests = lefts.into_iter().zip(rights).map(are_alike).collect::<Result<_>>()?;
                (balanced(tests, Expr::and), matches!(expr, ast::Expr::IsDistinctFrom(..)))
            }
            ast::Expr::InList { expr: tested, list, negated } if row(tested).is_some() => {
                let tested = self.operand(tested, scope)?;
                (
                    balanced(
                        list.iter().map(|item| compare(&tested, &Op::Eq, item)).collect::<Result<_>>()?,
                        Expr::or,
                    ),
                    *negated,
                )
            }
            ast::Expr::Between { expr: tested, negated, low, high } if row(tested).is_some() => {
                let tested = self.operand(tested, scope)?;
                (compare(&tested, &Op::GtEq, low)?.and(compare(&tested, &Op::LtEq, high)?), *negated)
            }
            _ => return Ok(None),
        };
        within_limit(if negated { Expr::Not(Box::new(test)) } else { test }, SPELT_OUT).map(Some)
    }

    /// Compares a row of the enclosing query with some columns.
    pub(super) fn compare_with_columns(
        &self,
        tested: &ast::Expr,
        op: &Op,
        columns: &[Column],
        scope: &Scope,
    ) -> Result<Expr> {
        let columns =
            Operand::Row(columns.iter().map(|column| Operand::Value(column.value.clone())).collect());
        let test = self.compare(&self.operand(tested, scope)?, op, &columns, scope.schema)?;
        forbid(&test, is_computed_over_rows, "a row that is compared with a query").map(|()| test)
    }

    fn operand(&self, expr: &ast::Expr, scope: &Scope) -> Result<Operand> {
        match row(expr) {
            Some(values) => {
                Ok(Operand::Row(values.into_iter().map(|it| self.operand(it, scope)).collect::<Result<_>>()?))
            }
            None => self.expression(expr, scope).map(Operand::Value),
        }
    }

    fn as_value(&self, operand: &Operand) -> Result<Expr> {
        match operand {
            Operand::Value(value) => Ok(value.clone()),
            Operand::Row(values) => {
                self.builtin("struct", values.iter().map(|it| self.as_value(it)).collect::<Result<_>>()?)
            }
        }
    }

    fn compare(&self, left: &Operand, op: &Op, right: &Operand, schema: &DFSchema) -> Result<Expr> {
        let (Operand::Row(lefts), Operand::Row(rights)) = (left, right) else {
            return self.binary(self.as_value(left)?, op, self.as_value(right)?, schema);
        };
        check_lengths(lefts.len(), rights.len())?;
        let pairs = lefts.iter().zip(rights);
        let strict = match op {
            Op::Lt | Op::LtEq => Op::Lt,
            Op::Gt | Op::GtEq => Op::Gt,
            _ => {
                let tests = pairs
                    .map(|(left, right)| self.compare(left, op, right, schema))
                    .collect::<Result<_>>()?;
                return Ok(balanced(tests, if *op == Op::Eq { Expr::and } else { Expr::or }));
            }
        };
        if lefts.len() > MAX_NESTING {
            return Err(exceeded("values in a row that is compared by order", MAX_NESTING));
        }
        // The first pair that differs decides.
        let last = self.compare(&lefts[lefts.len() - 1], op, &rights[lefts.len() - 1], schema)?;
        let test = pairs.rev().skip(1).try_fold(last, |rest, (left, right)| -> Result<_> {
            let tie = self.compare(left, &Op::Eq, right, schema)?.and(rest);
            Ok(self.compare(left, &strict, right, schema)?.or(tie))
        });
        within_limit(test?, SPELT_OUT)
    }
}

fn check_lengths(left: usize, right: usize) -> Result<()> {
    if left == right {
        Ok(())
    } else {
        Err(Error::sql(format!("a row of {left} values cannot be compared with one of {right}")))
    }
}

/// A tree of little depth, since a list may be long. There is at least one test.
fn balanced(mut tests: Vec<Expr>, join: fn(Expr, Expr) -> Expr) -> Expr {
    if tests.len() == 1 {
        return tests.swap_remove(0);
    }
    let later = tests.split_off(tests.len() / 2);
    join(balanced(tests, join), balanced(later, join))
}

/// The same comparison, with its sides swapped.
fn mirrored(op: &Op) -> Op {
    match op {
        Op::Lt => Op::Gt,
        Op::LtEq => Op::GtEq,
        Op::Gt => Op::Lt,
        Op::GtEq => Op::LtEq,
        other => other.clone(),
    }
}
