//! Decides, for each kind of operator that holds subqueries, which rows they are joined to.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, DFSchema, JoinType, Result, Spans, not_impl_err};
use datafusion::logical_expr::expr::{InSubquery, SetComparison, SetQuantifier};
use datafusion::logical_expr::utils::{find_valid_equijoin_key_pair, split_conjunction_owned};
use datafusion::logical_expr::{
    BinaryExpr, Expr, ExprSchemable, Join, LogicalPlan, LogicalPlanBuilder, Operator, Subquery, Union, Values,
};

use super::rewriter::Rewriter;
use super::{build, references};

fn is_correlated(subquery: &Subquery) -> bool {
    !references::of_plan(&subquery.subquery).is_ok_and(|found| found.is_empty())
}

/// Whether `part` is a subquery that DataFusion cannot evaluate where it stands.
pub(super) fn needs_join(part: &Expr) -> bool {
    match part {
        Expr::ScalarSubquery(subquery) => is_correlated(subquery),
        other => references::subquery_of(other).is_some(),
    }
}

pub(super) fn has_work(plan: &LogicalPlan) -> Result<bool> {
    build::operator_contains(plan, needs_join)
}

impl Rewriter {
    /// Removes the subqueries of one operator, whose inputs have none left.
    pub(super) fn host(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let columns = build::columns(plan.schema());
        let joined = match (&plan, &plan.inputs()[..]) {
            (LogicalPlan::Filter(filter), &[input]) => {
                self.filter(input.clone(), split_conjunction_owned(filter.predicate.clone()))?
            }
            (LogicalPlan::Join(join), _) => self.join(join, build::join_conditions(join)?)?,
            (_, &[input]) => {
                let (input, operator) = self.join_to(input, |outer| {
                    build::map_expressions(plan.clone(), |expr| outer.replace(expr, &|_| true))
                })?;
                build::with_input(operator, &input)?
            }
            _ => return not_impl_err!("a subquery in {}", plan.display()),
        };
        build::project(joined, columns)
    }

    /// The conditions without subqueries come first, so that only the rows which pass them reach the subqueries.
    fn filter(&self, mut input: LogicalPlan, conditions: Vec<Expr>) -> Result<LogicalPlan> {
        let (plain, mut others): (Vec<_>, Vec<_>) =
            conditions.into_iter().partition(|condition| !build::contains(condition, needs_join));
        if let LogicalPlan::Join(join) = &input
            && join.join_type == JoinType::Inner
        {
            let mut on = build::join_conditions(join)?;
            if !has_join_key(on.iter().chain(&plain), join)?
                && let Some(position) = others.iter().position(|condition| could_be_join_key(condition, join))
            {
                on.push(others.remove(position));
                input = self.join_through_sides(join, on)?;
            }
        }
        let (joined, rest) = self.join_to(&build::filter(input, plain)?, |outer| {
            let mut rest = Vec::new();
            for condition in &others {
                match as_semi_join(condition) {
                    Some((kind, subquery, wanted)) => outer.semi_join(kind, &subquery.subquery, wanted)?,
                    None => rest.push(condition.clone()),
                }
            }
            rest.into_iter().map(|condition| outer.replace(condition, &|_| true)).collect()
        })?;
        build::filter(joined, rest)
    }

    fn join(&self, join: &Join, conditions: Vec<Expr>) -> Result<LogicalPlan> {
        let left = join.left.as_ref().clone();
        let right = join.right.as_ref().clone();
        if join.join_type == JoinType::Inner {
            return self.filter(build::join(left, JoinType::Inner, right, Vec::new())?, conditions);
        }
        if conditions.iter().all(|condition| has_one_sided_subqueries(condition, join)) {
            return self.join_through_sides(join, conditions);
        }
        // The partners of each kept row are a lateral query.
        let (kept, other, kind) = match join.join_type {
            JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti => (left, right, join.join_type),
            JoinType::Right | JoinType::RightSemi | JoinType::RightAnti => {
                (right, left, join.join_type.swap())
            }
            _ => return not_impl_err!("a subquery in the ON of a FULL JOIN that uses both sides"),
        };
        let conditions = conditions.into_iter().map(|condition| refer_outward(condition, kept.schema()));
        let subquery = Arc::new(build::filter(other, conditions.collect::<Result<_>>()?)?);
        let partners = Subquery { subquery, outer_ref_columns: Vec::new(), spans: Spans::new() };
        self.rewrite(build::join(kept, kind, LogicalPlan::Subquery(partners), Vec::new())?).data()
    }

    /// Joins each subquery to the side that it uses, before the sides meet.
    fn join_through_sides(&self, join: &Join, conditions: Vec<Expr>) -> Result<LogicalPlan> {
        let extend = |side: &LogicalPlan, other: &DFSchema, conditions: &[Expr]| {
            self.join_to(side, |outer| {
                let chosen = |part: &Expr| !uses(part, other);
                conditions
                    .iter()
                    .map(|condition| outer.replace(condition.clone(), &chosen))
                    .collect::<Result<Vec<_>>>()
            })
        };
        let (left, conditions) = extend(&join.left, join.right.schema(), &conditions)?;
        let (right, conditions) = extend(&join.right, left.schema(), &conditions)?;
        build::join(left, join.join_type, right, conditions)
    }

    /// The planner has refused `LATERAL` where the join would keep right rows without a partner.
    pub(super) fn lateral_join(&self, join: Join) -> Result<LogicalPlan> {
        let left = self.rewrite(join.left.as_ref().clone())?.data;
        let query = without_lateral_mark(join.right.as_ref().clone())?;
        let (left, (right, mut conditions)) = self.join_to(&left, |outer| outer.lateral(&query))?;
        conditions.extend(build::join_conditions(&join)?);
        let joined = self.rewrite(build::join(left, join.join_type, right, conditions)?)?.data;
        build::project(joined, build::columns(&join.schema))
    }
}

fn without_lateral_mark(plan: LogicalPlan) -> Result<LogicalPlan> {
    match plan {
        LogicalPlan::Subquery(lateral) => Ok(Arc::unwrap_or_clone(lateral.subquery)),
        LogicalPlan::SubqueryAlias(_) => {
            plan.map_children(|input| without_lateral_mark(input).map(Transformed::yes)).data()
        }
        other => Ok(other),
    }
}

/// DataFusion computes `VALUES` while it plans, before any subquery has run. A union of `SELECT`s can wait.
pub(super) fn select_each_row(values: Values) -> Result<LogicalPlan> {
    let mut rows = Vec::new();
    for row in values.values {
        let mut exprs = Vec::new();
        for (value, (table, field)) in row.into_iter().zip(values.schema.iter()) {
            let value = value.cast_to(field.data_type(), &DFSchema::empty())?;
            exprs.push(build::named(value, &Column::from((table, field))));
        }
        rows.push(build::project(LogicalPlanBuilder::empty(true).build()?, exprs)?);
    }
    if rows.len() == 1 {
        return Ok(rows.swap_remove(0));
    }
    let inputs = rows.into_iter().map(Arc::new).collect();
    build::refresh_schema(LogicalPlan::Union(Union { inputs, schema: values.schema }))
}

/// The kind of join, the subquery, and the value to look for in it.
fn as_semi_join(condition: &Expr) -> Option<(JoinType, &Subquery, Option<&Expr>)> {
    let exists = |negated| if negated { JoinType::LeftAnti } else { JoinType::LeftSemi };
    match condition {
        Expr::Exists(test) => Some((exists(test.negated), &test.subquery, None)),
        Expr::Not(inner) => match &**inner {
            Expr::Exists(test) => Some((exists(!test.negated), &test.subquery, None)),
            _ => None,
        },
        Expr::InSubquery(InSubquery { expr, subquery, negated: false })
        | Expr::SetComparison(SetComparison {
            expr,
            subquery,
            op: Operator::Eq,
            quantifier: SetQuantifier::Any,
        }) if !references::has_subquery(expr) => Some((JoinType::LeftSemi, subquery, Some(expr))),
        _ => None,
    }
}

/// Whether `expr`, or a subquery in it, uses a column of `side`.
fn uses(expr: &Expr, side: &DFSchema) -> bool {
    let in_side = |column: &Column| side.has_column(column);
    expr.column_refs().into_iter().any(in_side)
        || references::of_expr(expr, &[]).is_ok_and(|found| found.keys().any(in_side))
}

fn uses_both_sides(expr: &Expr, join: &Join) -> bool {
    uses(expr, join.left.schema()) && uses(expr, join.right.schema())
}

fn has_one_sided_subqueries(condition: &Expr, join: &Join) -> bool {
    !build::contains(condition, |part| needs_join(part) && uses_both_sides(part, join))
}

/// An equality between the sides saves a cross join, even if its subqueries must be computed first.
fn could_be_join_key(condition: &Expr, join: &Join) -> bool {
    matches!(condition, Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right })
        if uses_both_sides(condition, join) && !uses_both_sides(left, join) && !uses_both_sides(right, join))
}

fn has_join_key<'a>(conditions: impl Iterator<Item = &'a Expr>, join: &Join) -> Result<bool> {
    for condition in conditions {
        if let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = condition
            && find_valid_equijoin_key_pair(left, right, join.left.schema(), join.right.schema())?.is_some()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Turns the columns of `outer` into outer references.
fn refer_outward(condition: Expr, outer: &DFSchema) -> Result<Expr> {
    condition
        .transform_up(|part| match &part {
            Expr::Column(column) if outer.has_column(column) => {
                Ok(Transformed::yes(references::reference(column.clone(), part.get_type(outer)?)))
            }
            _ => Ok(Transformed::no(part)),
        })
        .data()
}
