//! Joins subqueries to the outer rows.

use std::cell::Cell;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, JoinType, Result, internal_err};
use datafusion::logical_expr::expr::Case;
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan, LogicalPlanBuilder, lit};

use super::domain::{Domain, Keyed, Keys, can_fail, matching, outer_values};
use super::references::{self, Replacements};
use super::rewriter::Rewriter;
use super::select_list::{lift_select_list, only_column};
use super::{build, hosts, shared_rows, single_row};

pub(super) struct Outer<'a> {
    rewriter: &'a Rewriter,
    /// Domains come from the rows as they were at first, or each subquery would copy all before it.
    source: &'a LogicalPlan,
    reread: &'a Cell<bool>,
    /// The source with what has been joined to it.
    pub plan: LogicalPlan,
    /// A subquery that is written twice is joined once.
    joined: Vec<(Expr, Expr)>,
    /// The tests of the enclosing `CASE`s that lead to the expression in hand.
    path: Vec<Expr>,
    /// Picks the rows that use the subquery in hand, if it could fail for the others.
    guard: Option<Expr>,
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
            let mut outer = Outer {
                rewriter: self,
                source,
                reread: &reread,
                plan: source.clone(),
                joined: Vec::new(),
                path: Vec::new(),
                guard: None,
            };
            let result = work(&mut outer)?;
            Ok((outer.plan, result))
        };
        let joined = run(source)?;
        if !reread.get() {
            return Ok(joined);
        }
        shared_rows::check_can_reread(source)?;
        if shared_rows::may_vary(source)? {
            run(&shared_rows::share(source, &self.names)?)
        } else {
            Ok(joined)
        }
    }
}

impl<'a> Outer<'a> {
    /// Replaces the subqueries in `expr` that are `chosen`.
    pub fn replace(&mut self, expr: Expr, chosen: &dyn Fn(&Expr) -> bool) -> Result<Expr> {
        let expr = match expr {
            Expr::Case(case) => self.replace_in_case(case, chosen)?,
            other => other.map_children(|part| self.replace(part, chosen).map(Transformed::yes))?.data,
        };
        if !hosts::needs_join(&expr) || !chosen(&expr) {
            return Ok(single_row::keep_lazy(expr, self.plan.schema()));
        }
        if let Some((_, value)) = self.joined.iter().find(|(subquery, _)| *subquery == expr) {
            return Ok(value.clone());
        }
        self.guard = match references::subquery_of(&expr) {
            Some(nested) if !self.path.is_empty() && can_fail(&nested.subquery, true)? => self.path_guard(),
            _ => None,
        };
        let value = self.value_of(expr.clone())?;
        if self.guard.take().is_none() {
            self.joined.push((expr, value.clone()));
        }
        Ok(value)
    }

    fn replace_in_case(&mut self, case: Case, chosen: &dyn Fn(&Expr) -> bool) -> Result<Expr> {
        let depth = self.path.len();
        let subject = case.expr.clone().map(|subject| self.replace(*subject, chosen)).transpose()?;
        let mut branches = Vec::new();
        for (when, then) in case.when_then_expr {
            let test = case.expr.iter().fold(*when.clone(), |when, subject| Expr::eq(*subject.clone(), when));
            let when = self.replace(*when, chosen)?;
            self.path.push(test.clone());
            branches.push((Box::new(when), Box::new(self.replace(*then, chosen)?)));
            self.path.pop();
            self.path.push(test.is_not_true());
        }
        let otherwise = case.else_expr.map(|otherwise| self.replace(*otherwise, chosen)).transpose()?;
        self.path.truncate(depth);
        Ok(Expr::Case(Case::new(subject.map(Box::new), branches, otherwise.map(Box::new))))
    }

    /// As much of the path as the source alone can decide, tested in order.
    fn path_guard(&self) -> Option<Expr> {
        let is_known = |test: &&Expr| {
            !(references::has_subquery(test) || test.is_volatile())
                && test.column_refs().into_iter().all(|column| self.source.schema().has_column(column))
        };
        let known: Vec<_> = self.path.iter().take_while(is_known).cloned().collect();
        known.into_iter().rev().reduce(|later, test| {
            Expr::Case(Case::new(Some(Box::new(lit(true))), vec![(Box::new(test), Box::new(later))], None))
        })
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
        // Without a condition each outer row would meet every row.
        let rows = LogicalPlanBuilder::from(right.plan);
        let rows = if conditions.is_empty() { rows.limit(0, Some(1))? } else { rows };
        self.plan = build::join(self.plan.clone(), kind, rows.build()?, conditions)?;
        Ok(())
    }

    /// Joins every row of a lateral query. The result of the join is left to the caller's `conditions`.
    pub fn lateral(&mut self, query: &LogicalPlan) -> Result<(LogicalPlan, Vec<Expr>)> {
        let (domain, query) = self.domain(query.clone())?;
        let rows = domain.flatten_exactly(&query)?;
        Ok((self.rewriter.rewrite(rows.plan)?.data, self.matching(domain.parameters, &rows.keys)?))
    }

    /// Computes aggregates over all of `rows`, for each outer row.
    pub fn totals(&mut self, rows: &LogicalPlan, calls: Vec<Expr>) -> Result<Vec<Expr>> {
        let calls = calls.into_iter().map(|call| call.alias(self.rewriter.names.next("__total"))).collect();
        self.join_aggregate(Aggregate::try_new(Arc::new(rows.clone()), Vec::new(), calls)?, None)
    }

    /// Gives each outer row the columns of its one group. `group` picks the group if there is a `GROUP BY`.
    pub fn join_aggregate(&mut self, aggregate: Aggregate, group: Option<Expr>) -> Result<Vec<Expr>> {
        let (domain, plan) = self.domain(LogicalPlan::Aggregate(aggregate))?;
        let LogicalPlan::Aggregate(aggregate) = &plan else {
            return internal_err!("naming parameters changed an operator");
        };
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
        let mut exprs = Vec::new();
        let mut values = Vec::new();
        for column in build::columns(original.schema()) {
            let name = Column::new_unqualified(self.rewriter.names.next("__value"));
            exprs.push(build::named(column, &name));
            values.push(Expr::Column(name));
        }
        let Keyed { plan, keys } = rows.project(exprs, &self.rewriter.names)?;
        Ok((Keyed { plan: self.rewriter.rewrite(plan)?.data, keys }, values))
    }

    /// Turns outer references into columns, for an expression that has left its subquery.
    pub fn over_outer(&self, expr: Expr) -> Result<Expr> {
        let values = outer_values(references::of_expr(&expr, &[])?, self.source.schema())?;
        references::replace_in_expr(expr, &[], &values, &Replacements::new())
    }

    fn domain(&self, subquery: LogicalPlan) -> Result<(Domain<'a>, LogicalPlan)> {
        Domain::new(subquery, self.source, self.guard.clone(), self.reread, &self.rewriter.names)
    }
}
