//! Subqueries that stand as a value or condition, and `ANY` and `ALL`. `rules::decorrelate` turns them into joins.

use std::sync::Arc;

use datafusion::common::tree_node::TreeNode;
use datafusion::common::{ScalarValue, Spans};
use datafusion::logical_expr::expr::{Exists, InSubquery, SetComparison, SetQuantifier};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, Subquery, binary_expr, lit, when,
};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator, Query};

use super::operators::operator;
use super::rows::row;
use crate::bind::binder::Binder;
use crate::bind::origins::is_computed_text;
use crate::bind::relation::{filter, project};
use crate::bind::scope::{Column, Scope, unique_qualifier};
use crate::bind::trees::{has_subquery, within_limit};
use crate::common::{Error, Result};
use crate::rules::may_vary;

fn subquery(plan: LogicalPlan) -> Subquery {
    Subquery { outer_ref_columns: plan.all_out_ref_exprs(), subquery: Arc::new(plan), spans: Spans::new() }
}

fn any_row(plan: LogicalPlan, negated: bool) -> Expr {
    Expr::Exists(Exists { subquery: subquery(plan), negated })
}

fn unknown() -> Expr {
    lit(ScalarValue::Boolean(None))
}

/// NULL if the test is true for no row, and NULL for some.
fn holds_for_any(rows: LogicalPlan, test: Expr, negated: bool) -> Result<Expr> {
    let is_found = any_row(filter(rows.clone(), test.clone())?, false);
    let may_be_found = any_row(filter(rows, test.is_not_false())?, false);
    Ok(when(is_found, lit(!negated)).when(may_be_found, unknown()).otherwise(lit(negated))?)
}

/// Whether a row differs for certain from all `rows`. The cases with a NULL are kept apart, so that the rest is a join by keys.
fn equals_none(rows: LogicalPlan, is_equal: Expr) -> Result<Expr> {
    let none = |condition: Expr| Ok::<_, Error>(any_row(filter(rows.clone(), condition)?, true));
    let sides = |part: &Expr| match part {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) => {
            Some([left, right].map(|it| it.clone().is_null()))
        }
        _ => None,
    };
    // Each level would treble the plan.
    let is_nested = rows.exists(|node| Ok(node.expressions().iter().any(has_subquery)))?;
    let may_be_equal = is_equal.clone().is_not_false();
    let pairs: Option<Vec<_>> = split_conjunction(&is_equal).into_iter().map(sides).collect();
    let (Some(pairs), false) = (pairs, is_equal.is_volatile() || is_nested || may_vary(&rows)?) else {
        return none(may_be_equal);
    };
    let has_null =
        |side: usize| pairs.iter().map(|pair| pair[side].clone()).reduce(Expr::or).unwrap_or(lit(false));
    Ok(none(is_equal.clone())?
        .and(none(has_null(0).and(may_be_equal.clone()))?)
        .and(none(has_null(1).and(may_be_equal))?))
}

impl Binder<'_> {
    /// For a clause that keeps the rows where it is true, so that NULL is as good as false.
    pub(in crate::bind) fn condition(&self, written: &ast::Expr, scope: &Scope) -> Result<Expr> {
        match written {
            ast::Expr::Nested(inner) if scope.earlier.is_empty() => self.condition(inner, scope),
            ast::Expr::BinaryOp { left, op: op @ (BinaryOperator::And | BinaryOperator::Or), right }
                if scope.earlier.is_empty() =>
            {
                Ok(binary_expr(self.condition(left, scope)?, operator(op)?, self.condition(right, scope)?))
            }
            ast::Expr::InSubquery { expr, subquery, negated } if row(expr).is_some() => {
                let (rows, is_equal) = self.pair_with_rows(expr, &BinaryOperator::Eq, subquery, scope)?;
                if *negated {
                    equals_none(rows, is_equal)
                } else {
                    Ok(any_row(filter(rows, is_equal)?, false))
                }
            }
            _ => self.expression(written, scope),
        }
    }

    pub(super) fn exists(&self, query: &Query, negated: bool, scope: &Scope) -> Result<Expr> {
        Ok(any_row(self.query(query, Some(scope))?.plan, negated))
    }

    pub(in crate::bind) fn one_column(&self, query: &Query, scope: &Scope) -> Result<(Subquery, Column)> {
        let mut rows = self.query(query, Some(scope))?;
        if rows.columns.len() != 1 {
            return Err(Error::sql(format!(
                "the subquery must give one column, and gives {}",
                rows.names().join(", ")
            )));
        }
        Ok((subquery(rows.plan), rows.columns.swap_remove(0)))
    }

    pub(super) fn in_subquery(
        &self,
        tested: &ast::Expr,
        query: &Query,
        negated: bool,
        scope: &Scope,
    ) -> Result<Expr> {
        if row(tested).is_none() {
            let value = self.expression(tested, scope)?;
            let (mut rows, column) = self.one_column(query, scope)?;
            let kind = rows.subquery.schema().field(0).data_type().clone();
            let member = self.as_written_beside(
                column.value.clone(),
                &kind,
                column.origin.as_ref(),
                is_computed_text(&value, scope),
            )?;
            if member != column.value {
                rows = subquery(project(Arc::unwrap_or_clone(rows.subquery), vec![member])?);
            }
            let value = match self.origin_of(&value, scope) {
                Some(origin) => self.as_written_beside(
                    value.clone(),
                    &value.get_type(scope.schema)?,
                    Some(&origin),
                    kind.is_string(),
                )?,
                None => value,
            };
            return Ok(Expr::InSubquery(InSubquery::new(Box::new(value), rows, negated)));
        }
        let (rows, is_equal) = self.pair_with_rows(tested, &BinaryOperator::Eq, query, scope)?;
        holds_for_any(rows, is_equal, negated)
    }

    /// The comparison moves into the query, which thus runs once. Without a row it is NULL.
    pub(super) fn row_against_query(
        &self,
        tested: &ast::Expr,
        op: &BinaryOperator,
        query: &Query,
        scope: &Scope,
    ) -> Result<Expr> {
        let (rows, test) = self.pair_with_rows(tested, op, query, scope)?;
        Ok(Expr::ScalarSubquery(subquery(project(rows, vec![test.alias("COMPARISON")])?)))
    }

    /// The query's rows, and the comparison of the outer row with one of them.
    fn pair_with_rows(
        &self,
        tested: &ast::Expr,
        op: &BinaryOperator,
        query: &Query,
        scope: &Scope,
    ) -> Result<(LogicalPlan, Expr)> {
        let rows = self.query(query, Some(scope))?.qualified(unique_qualifier("ROWS", Some(scope)))?;
        let test = self.compare_with_columns(
            tested,
            op,
            &rows.columns,
            &Scope::new(&[], rows.plan.schema(), Some(scope)),
        )?;
        Ok((rows.plan, test))
    }

    pub(super) fn quantified(
        &self,
        tested: &ast::Expr,
        written: &BinaryOperator,
        quantifier: SetQuantifier,
        others: &ast::Expr,
        scope: &Scope,
    ) -> Result<Expr> {
        let op = operator(written)?;
        let opposite = op.negate().filter(|_| op.supports_propagation() && op.swap().is_some());
        let opposite = opposite.ok_or_else(|| Error::unsupported(format!("{op} before ANY or ALL")))?;
        if let (Some(_), ast::Expr::Subquery(query)) = (row(tested), others) {
            let (rows, test) = self.pair_with_rows(tested, written, query, scope)?;
            let is_all = quantifier == SetQuantifier::All;
            return holds_for_any(rows, if is_all { Expr::Not(Box::new(test)) } else { test }, is_all);
        }
        let value = self.expression(tested, scope)?;
        if let ast::Expr::Subquery(query) = others {
            return Ok(Expr::SetComparison(SetComparison::new(
                Box::new(value),
                self.one_column(query, scope)?.0,
                op,
                quantifier,
            )));
        }
        let list = self.expression(others, scope)?;
        let test = match quantifier {
            SetQuantifier::Any => self.any_element(value, op, list)?,
            SetQuantifier::All => Expr::Not(Box::new(self.any_element(value, opposite, list)?)),
        };
        within_limit(test, "expressions once ANY is spelled out")
    }

    fn any_element(&self, value: Expr, op: Operator, list: Expr) -> Result<Expr> {
        let of_list = |function: &str, more: &[Expr]| {
            self.builtin(function, [std::slice::from_ref(&list), more].concat())
        };
        let against = |extreme: &str| Ok::<_, Error>(binary_expr(value.clone(), op, of_list(extreme, &[])?));
        let holds = match op {
            Operator::Eq => of_list("array_has", std::slice::from_ref(&value))?,
            Operator::NotEq => against("array_min")?.or(against("array_max")?),
            Operator::Gt | Operator::GtEq => against("array_min")?,
            _ => against("array_max")?,
        };
        let has_null = of_list("array_position", &[lit(ScalarValue::Null)])?.is_not_null();
        let is_empty = of_list("cardinality", &[])?.eq(lit(0_u64));
        Ok(when(is_empty, lit(false)).otherwise(holds.or(has_null.and(unknown())))?)
    }
}
