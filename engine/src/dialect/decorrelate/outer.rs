//! Joins subqueries to the outer rows, and gives the expressions that stand for them.

use std::cell::Cell;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, JoinType, Result, ScalarValue, not_impl_err, plan_err};
use datafusion::functions_aggregate::expr_fn::{count, first_value, max, min};
use datafusion::logical_expr::expr::{InSubquery, SetComparison, SetQuantifier};
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{Aggregate, Expr, ExprSchemable, LogicalPlan, Operator, binary_expr, lit};

use super::domain::{Domain, Keyed, Keys, matching, outer_values};
use super::references::{self, Replacements};
use super::{Rewriter, build, hosts, shared_rows, single_row};

pub(super) struct Outer<'a> {
    rewriter: &'a Rewriter,
    /// Domains come from the rows as they were at first, or each subquery would copy all before it.
    source: &'a LogicalPlan,
    reread: &'a Cell<bool>,
    /// The source with what has been joined to it.
    plan: LogicalPlan,
    /// A subquery that is written twice is joined once.
    joined: Vec<(Expr, Expr)>,
}

impl Rewriter {
    /// Lets `work` join subqueries to `source`, and returns the joined plan with its result.
    pub(super) fn join_to<T>(
        &self,
        source: &LogicalPlan,
        work: impl Fn(&mut Outer) -> Result<T>,
    ) -> Result<(LogicalPlan, T)> {
        let reread = Cell::new(false);
        let run = |source: &LogicalPlan| {
            let mut outer =
                Outer { rewriter: self, source, reread: &reread, plan: source.clone(), joined: Vec::new() };
            let result = work(&mut outer)?;
            Ok((outer.plan, result))
        };
        let joined = run(source)?;
        if reread.get() && shared_rows::may_vary(source)? {
            return run(&shared_rows::share(source, &self.names)?);
        }
        Ok(joined)
    }
}

impl Outer<'_> {
    /// Replaces the subqueries in `expr` that are `chosen`.
    pub fn replace(&mut self, expr: Expr, chosen: impl Fn(&Expr) -> Result<bool>) -> Result<Expr> {
        expr.transform_up(|part| {
            if !hosts::needs_join(&part) || !chosen(&part)? {
                return single_row::keep_lazy(part, self.plan.schema());
            }
            if let Some((_, value)) = self.joined.iter().find(|(subquery, _)| *subquery == part) {
                return Ok(Transformed::yes(value.clone()));
            }
            let value = self.value_of(part.clone())?;
            self.joined.push((part, value.clone()));
            Ok(Transformed::yes(value))
        })
        .data()
    }

    /// Keeps the rows for which `subquery` has a row, one equal to `wanted` if that is given. `kind` may invert this.
    pub fn semi_join(&mut self, kind: JoinType, subquery: &LogicalPlan, wanted: Option<&Expr>) -> Result<()> {
        let selected = if wanted.is_some() { only_column(subquery)? } else { lit(true) };
        let (mut rows, selected) = lift_select_list(subquery.clone(), selected)?;
        // Conditions that are at the top of the subquery can be the join's own, whatever their form.
        let mut lifted = Vec::new();
        if let LogicalPlan::Filter(filter) = &rows {
            let (correlated, others): (Vec<_>, Vec<_>) = split_conjunction_owned(filter.predicate.clone())
                .into_iter()
                .partition(|condition| condition.contains_outer() && !references::has_subquery(condition));
            let rest = build::filter(filter.input.as_ref().clone(), others)?;
            if references::of_plan(&rest)?.is_empty() {
                (rows, lifted) = (rest, correlated);
            }
        }
        let (domain, rows) = self.domain(rows)?;
        let (right, values) = self.rename(domain.flatten(&rows)?, &rows)?;
        let mut conditions = self.matching(domain.parameters, &right.keys)?;
        let for_join = |expr| self.over_outer(build::inline(expr, rows.schema(), &values)?);
        for condition in lifted {
            conditions.push(for_join(condition)?);
        }
        if let Some(wanted) = wanted {
            conditions.push(wanted.clone().eq(for_join(selected)?));
        }
        self.plan = build::join(self.plan.clone(), kind, right.plan, conditions)?;
        Ok(())
    }

    /// Joins every row of a lateral query. The result of the join is left to the caller's `conditions`.
    pub fn lateral(&mut self, query: &LogicalPlan) -> Result<(LogicalPlan, Vec<Expr>)> {
        let (domain, query) = self.domain(query.clone())?;
        let rows = domain.flatten_exactly(&query)?;
        Ok((self.rewriter.rewrite(rows.plan)?.data, self.matching(domain.parameters, &rows.keys)?))
    }

    fn value_of(&mut self, subquery: Expr) -> Result<Expr> {
        let negate_if = |negated: bool, value: Expr| if negated { !value } else { value };
        match subquery {
            Expr::ScalarSubquery(scalar) => self.scalar(&scalar.subquery),
            Expr::Exists(exists) => {
                let rows = self.totals(&exists.subquery.subquery, vec![count_rows()])?.swap_remove(0);
                Ok(negate_if(exists.negated, rows.gt(lit(0_i64))))
            }
            Expr::InSubquery(InSubquery { expr, subquery, negated }) => {
                Ok(negate_if(negated, self.any(*expr, Operator::Eq, &subquery.subquery)?))
            }
            Expr::SetComparison(SetComparison { expr, subquery, op, quantifier }) => {
                match (quantifier, op.negate()) {
                    (SetQuantifier::Any, _) => self.any(*expr, op, &subquery.subquery),
                    (SetQuantifier::All, Some(opposite)) => {
                        Ok(!self.any(*expr, opposite, &subquery.subquery)?)
                    }
                    (SetQuantifier::All, None) => not_impl_err!("{op} ALL over a subquery"),
                }
            }
            other => Ok(other),
        }
    }

    fn scalar(&mut self, subquery: &LogicalPlan) -> Result<Expr> {
        let (mut rows, mut selected) = lift_select_list(subquery.clone(), only_column(subquery)?)?;
        while let LogicalPlan::Filter(having) = &rows
            && is_total(&having.input)
            && !references::has_subquery(&having.predicate)
        {
            selected = build::case(vec![(having.predicate.clone(), selected)], None);
            (rows, selected) = lift_select_list(having.input.as_ref().clone(), selected)?;
        }
        if let LogicalPlan::Aggregate(aggregate) = &rows
            && is_total(&rows)
        {
            let results = self.join_aggregate(aggregate.clone(), None)?;
            return self.over_outer(build::inline(selected, rows.schema(), &results)?);
        }
        // The greatest value of a single row is that row's value.
        let used = selected.column_refs();
        let mut values = build::columns(rows.schema());
        let mut needed: Vec<_> = values
            .iter_mut()
            .zip(rows.schema().fields())
            .filter(|(value, _)| {
                value.try_as_col().is_some_and(|column| used.iter().any(|used| names(used, column)))
            })
            .collect();
        let calls = needed.iter().map(|(value, field)| extreme((*value).clone(), field.data_type(), true));
        let mut results = self.totals(&rows, [count_rows()].into_iter().chain(calls).collect())?;
        let row_count = results.remove(0);
        needed.iter_mut().zip(results).for_each(|((value, _), result)| **value = result);
        let value = self.over_outer(build::inline(selected.clone(), rows.schema(), &values)?)?;
        let guarded = build::case(vec![(single_row::is_single(row_count), value)], None);
        single_row::keep_lazy(guarded, self.plan.schema()).data()
    }

    /// `left op ANY (subquery)`: true if some row makes it so, and otherwise NULL if some row leaves it unknown.
    fn any(&mut self, left: Expr, op: Operator, subquery: &LogicalPlan) -> Result<Expr> {
        let value = only_column(subquery)?;
        let data_type = value.get_type(subquery.schema())?;
        let deciding_ends: &[bool] = match op {
            Operator::Eq => &[],
            Operator::Lt | Operator::LtEq => &[true],
            Operator::Gt | Operator::GtEq => &[false],
            Operator::NotEq => &[true, false],
            _ => return not_impl_err!("{op} with ANY or ALL over a subquery"),
        };
        let mut calls = vec![count_rows(), count(value.clone())];
        calls.extend(deciding_ends.iter().map(|&greatest| extreme(value.clone(), &data_type, greatest)));
        let mut totals = self.totals(subquery, calls)?;
        let (rows, values) = (totals.remove(0), totals.remove(0));
        let found = match totals.into_iter().map(|end| binary_expr(left.clone(), op, end)).reduce(Expr::or) {
            Some(found) => found.is_true(),
            None => {
                let distinct = Aggregate::try_new(Arc::new(subquery.clone()), vec![value], Vec::new())?;
                self.join_aggregate(distinct, Some(left.clone()))?.swap_remove(0).is_not_null()
            }
        };
        let unknown = rows.clone().gt(lit(0_i64)).and(left.is_null().or(values.lt(rows)));
        Ok(found.or(unknown.and(lit(ScalarValue::Boolean(None)))))
    }

    /// Computes aggregates over all of `rows`, for each outer row.
    fn totals(&mut self, rows: &LogicalPlan, calls: Vec<Expr>) -> Result<Vec<Expr>> {
        let calls = calls.into_iter().map(|call| call.alias(self.rewriter.names.next("__total"))).collect();
        self.join_aggregate(Aggregate::try_new(Arc::new(rows.clone()), Vec::new(), calls)?, None)
    }

    /// Gives each outer row the columns of its one group. `group` picks the group if there is a `GROUP BY`.
    fn join_aggregate(&mut self, aggregate: Aggregate, group: Option<Expr>) -> Result<Vec<Expr>> {
        let (domain, plan) = self.domain(LogicalPlan::Aggregate(aggregate))?;
        let LogicalPlan::Aggregate(aggregate) = &plan else { return plan_err!("expected an aggregate") };
        let (right, mut results) = self.rename(domain.group(aggregate)?, &plan)?;
        let mut conditions = self.matching(domain.parameters, &right.keys)?;
        conditions.extend(group.map(|group| group.eq(results[0].clone())));
        let kind = if conditions.is_empty() { JoinType::Inner } else { JoinType::Left };
        self.plan = build::join(self.plan.clone(), kind, right.plan, conditions)?;
        for ((result, call), field) in
            results.iter_mut().zip(&aggregate.aggr_expr).zip(plan.schema().fields())
        {
            *result = build::or_empty_result(result.clone(), call, field.data_type())?;
        }
        Ok(results)
    }

    /// The conditions that pair an outer row with its rows of a subquery.
    fn matching(&mut self, mut parameters: Keys, keys: &Keys) -> Result<Vec<Expr>> {
        // DataFusion tells computed join keys apart by their names, which leave out casts.
        let mut exprs = build::columns(self.plan.schema());
        for key in parameters.values_mut().filter(|key| key.value.try_as_col().is_none()) {
            let name = Column::new_unqualified(self.rewriter.names.next("__parameter"));
            exprs.push(build::named(std::mem::replace(&mut key.value, Expr::Column(name.clone())), &name));
        }
        self.plan = build::project(self.plan.clone(), exprs)?;
        matching(&parameters, keys)
    }

    /// Gives the columns of `original` names that no outer column has, and rewrites the nested subqueries.
    fn rename(&self, rows: Keyed, original: &LogicalPlan) -> Result<(Keyed, Vec<Expr>)> {
        let (mut exprs, mut values) = (Vec::new(), Vec::new());
        for column in build::columns(original.schema()) {
            let name = Column::new_unqualified(self.rewriter.names.next("__value"));
            exprs.push(build::named(column, &name));
            values.push(Expr::Column(name));
        }
        let Keyed { plan, keys } = rows.project(exprs, &self.rewriter.names)?;
        Ok((Keyed { plan: self.rewriter.rewrite(plan)?.data, keys }, values))
    }

    /// Turns outer references into columns, for an expression that has left its subquery.
    fn over_outer(&self, expr: Expr) -> Result<Expr> {
        let values = outer_values(references::of_expr(&expr, &[])?, self.source.schema())?;
        references::replace_in_expr(expr, &[], &values, &Replacements::new())
    }
}

impl<'a> Outer<'a> {
    fn domain(&self, subquery: LogicalPlan) -> Result<(Domain<'a>, LogicalPlan)> {
        Domain::new(subquery, self.source, self.reread, &self.rewriter.names)
    }
}

/// Takes the projections off the top of `rows` and into `selected`, which is then computed only where it is used.
fn lift_select_list(mut rows: LogicalPlan, mut selected: Expr) -> Result<(LogicalPlan, Expr)> {
    loop {
        let (values, input) = match &rows {
            LogicalPlan::Projection(select) if !select.expr.iter().any(references::has_subquery) => {
                (select.expr.clone(), select.input.clone())
            }
            LogicalPlan::SubqueryAlias(alias) => (build::columns(alias.input.schema()), alias.input.clone()),
            _ => return Ok((rows, selected)),
        };
        // Inlining would evaluate a volatile value once for each mention.
        if values.iter().any(Expr::is_volatile) && !matches!(selected, Expr::Column(_)) {
            return Ok((rows, selected));
        }
        selected = build::inline(selected, rows.schema(), &values)?;
        rows = Arc::unwrap_or_clone(input);
    }
}

fn only_column(subquery: &LogicalPlan) -> Result<Expr> {
    match &build::columns(subquery.schema())[..] {
        [column] => Ok(column.clone()),
        columns => plan_err!("the subquery must return one column, not {}", columns.len()),
    }
}

/// Whether `used`, which may be unqualified, means `column`.
fn names(used: &Column, column: &Column) -> bool {
    used.name == column.name && (used.relation.is_none() || used.relation == column.relation)
}

fn is_total(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty())
}

fn count_rows() -> Expr {
    count(lit(1_i64))
}

/// The greatest or least value that is not NULL. `min` and `max` are faster, but lose NaN and some types.
fn extreme(value: Expr, data_type: &DataType, greatest: bool) -> Expr {
    if !(data_type.is_integer() || data_type.is_decimal() || data_type.is_string() || data_type.is_temporal())
    {
        first_value(value.clone(), vec![value.sort(!greatest, false)])
    } else if greatest {
        max(value)
    } else {
        min(value)
    }
}
