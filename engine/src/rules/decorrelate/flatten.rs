//! Rewrites a subquery, operator by operator, so that it computes its results for all parameter values at once.

use std::sync::Arc;

use datafusion::common::{Column, DFSchemaRef, JoinType, Result, not_impl_err};
use datafusion::functions_window::row_number::row_number_udwf;
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Distinct, Expr, FetchType, Limit, LogicalPlan, Operator, Projection, SkipType,
    SortExpr, SubqueryAlias, Union, Window, WindowFrame, lit,
};

use super::build;
use super::domain::{Domain, Key, Keyed, Keys, matching};
use super::references::{self, References};

impl Domain<'_> {
    /// The result has the columns of `plan` under their old names, and may have others. Its keys are columns.
    pub fn flatten(&self, plan: &LogicalPlan) -> Result<Keyed> {
        if references::of_plan(plan)?.is_empty() {
            return Ok(Keyed { plan: plan.clone(), keys: Keys::new() });
        }
        match plan {
            LogicalPlan::Filter(filter) => {
                let conditions = split_conjunction_owned(filter.predicate.clone());
                self.filter(self.flatten(&filter.input)?, conditions, &references::scope(plan))
            }
            LogicalPlan::Projection(projection) => {
                let (input, exprs) = self.bind_operator(plan, &projection.input)?;
                input.project(exprs, self.names)
            }
            LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty() => self.total(aggregate),
            LogicalPlan::Aggregate(aggregate) => self.group(aggregate),
            LogicalPlan::Window(window) => self.window(plan, window),
            LogicalPlan::Join(join) => self.join(join),
            LogicalPlan::Union(union) => self.union(plan, union),
            LogicalPlan::Limit(limit) => self.limit(limit),
            // Only a limit makes the order of a subquery matter.
            LogicalPlan::Sort(sort) if sort.fetch.is_none() => self.flatten(&sort.input),
            LogicalPlan::Distinct(Distinct::All(input)) => {
                let Keyed { plan, keys } = self.flatten_exactly(input)?;
                Ok(Keyed { plan: LogicalPlan::Distinct(Distinct::All(Arc::new(plan))), keys })
            }
            LogicalPlan::Distinct(Distinct::On(distinct)) => {
                let input = self.require(self.flatten(&distinct.input)?, &references::of_operator(plan)?)?;
                let scope = references::scope(plan);
                let bind = |exprs: &[Expr]| input.bind_all(exprs.to_vec(), &scope);
                let groups = bind(&distinct.on_expr)?;
                let selected = bind(&distinct.select_expr)?;
                let order = input.bind_order(distinct.sort_expr.as_deref().unwrap_or_default(), &scope)?;
                let first = self.keep_ranks(input, groups, order, 0, Some(1))?;
                first.project(named_like(selected, plan), self.names)
            }
            LogicalPlan::SubqueryAlias(alias) => {
                let values = build::columns(alias.input.schema());
                self.flatten(&alias.input)?.project(named_like(values, plan), self.names)
            }
            LogicalPlan::Unnest(unnest) => {
                let input = self.flatten(&unnest.input)?;
                Ok(Keyed { plan: build::with_input(plan.clone(), &input.plan)?, keys: input.keys })
            }
            LogicalPlan::Subquery(lateral) => self.flatten(&lateral.subquery),
            LogicalPlan::RecursiveQuery(_) => not_impl_err!("an outer query's column in a recursive query"),
            LogicalPlan::Values(_) => not_impl_err!("an outer query's column in VALUES; use SELECT"),
            other => not_impl_err!("an outer query's column in {}", other.display()),
        }
    }

    /// The columns of `plan` and the keys, and no others.
    pub fn flatten_exactly(&self, plan: &LogicalPlan) -> Result<Keyed> {
        self.flatten(plan)?.project(build::columns(plan.schema()), self.names)
    }

    /// Flattens the input of an operator, and makes the operator's expressions use its keys.
    fn bind_operator(&self, plan: &LogicalPlan, input: &LogicalPlan) -> Result<(Keyed, Vec<Expr>)> {
        let input = self.require(self.flatten(input)?, &references::of_operator(plan)?)?;
        let scope = references::scope(plan);
        let exprs = build::map_expressions(plan.clone(), |expr| input.bind(expr, &scope))?.expressions();
        Ok((input, exprs))
    }

    pub fn filter(&self, mut rows: Keyed, conditions: Vec<Expr>, scope: &[DFSchemaRef]) -> Result<Keyed> {
        let mut plain = Vec::new();
        let mut nested = Vec::new();
        let mut needed = References::new();
        for condition in conditions {
            needed.extend(references::of_expr(&condition, scope)?);
            if references::has_subquery(&condition) {
                nested.push(condition);
            } else if let Some((parameter, key)) = equated_key(&condition)
                && !self.exact
                && !rows.keys.contains_key(parameter)
            {
                plain.push(key.value.clone().is_not_null());
                rows.keys.insert(parameter.clone(), key);
            } else {
                plain.push(condition);
            }
        }
        let rows = self.require(rows, &needed)?;
        let plain = rows.bind_all(plain, scope)?;
        let columns = scope.iter().flat_map(|schema| build::columns(schema)).collect();
        let rows =
            Keyed { plan: build::filter(rows.plan, plain)?, keys: rows.keys }.project(columns, self.names)?;
        let nested = rows.bind_all(nested, scope)?;
        Ok(Keyed { plan: build::filter(rows.plan, nested)?, keys: rows.keys })
    }

    /// Groups by the keys too. Parameter values without rows get no group, even if there is no `GROUP BY`.
    pub fn group(&self, aggregate: &Aggregate) -> Result<Keyed> {
        if aggregate.aggr_expr.iter().any(|call| call.contains_outer() && !call.any_column_refs()) {
            // The standard gives such an aggregate to the outer query, which the planner has not done.
            return not_impl_err!("an aggregate in a subquery over the outer query's columns alone");
        }
        if matches!(aggregate.group_expr[..], [Expr::GroupingSet(_)]) {
            return not_impl_err!("ROLLUP, CUBE or GROUPING SETS over rows that depend on an outer query");
        }
        let (input, mut groups) =
            self.bind_operator(&LogicalPlan::Aggregate(aggregate.clone()), &aggregate.input)?;
        let calls = groups.split_off(aggregate.group_expr.len());
        groups.extend(input.key_values());
        Ok(Keyed { plan: build::aggregate(input.plan, groups, calls)?, keys: input.keys })
    }

    /// An aggregate without `GROUP BY` has one row for every parameter value.
    fn total(&self, aggregate: &Aggregate) -> Result<Keyed> {
        let groups = self.group(aggregate)?;
        let domain = self.values(|parameter| groups.keys.contains_key(parameter))?;
        let conditions = matching(&domain.keys, &groups.keys)?;
        let plan = build::join(domain.plan, JoinType::Left, groups.plan, conditions)?;
        let mut results = Vec::new();
        for (call, (table, field)) in aggregate.aggr_expr.iter().zip(aggregate.schema.iter()) {
            let name = Column::from((table, field));
            let result = build::or_empty_result(Expr::Column(name.clone()), call, field.data_type())?;
            results.push(build::named(result, &name));
        }
        Keyed { plan, keys: domain.keys }.project(results, self.names)
    }

    fn window(&self, plan: &LogicalPlan, window: &Window) -> Result<Keyed> {
        let (input, calls) = self.bind_operator(plan, &window.input)?;
        let names = plan.schema().columns().split_off(window.input.schema().fields().len());
        let partitioned =
            calls.into_iter().zip(&names).map(|(call, name)| match call.unalias_nested().data {
                Expr::WindowFunction(mut call) => {
                    call.params.partition_by.splice(0..0, input.key_values());
                    Ok(build::named(Expr::WindowFunction(call), name))
                }
                other => not_impl_err!("{other} as a window function in a correlated subquery"),
            });
        let window = Window::try_new(partitioned.collect::<Result<_>>()?, Arc::new(input.plan))?;
        Ok(Keyed { plan: LogicalPlan::Window(window), keys: input.keys })
    }

    fn union(&self, plan: &LogicalPlan, union: &Union) -> Result<Keyed> {
        let needed = references::of_plan(plan)?;
        let mut branches = Vec::new();
        for input in &union.inputs {
            branches.push(self.require(self.flatten(input)?, &needed)?);
        }
        let mut keys = self.parameters.clone();
        keys.retain(|parameter, _| branches.iter().all(|branch| branch.keys.contains_key(parameter)));
        // Where the domain is exact, each branch has every key, and otherwise only the needed ones.
        let key_names: Vec<_> =
            keys.keys().map(|_| Column::new_unqualified(self.names.next("__key"))).collect();
        let value_names: Vec<_> =
            plan.schema().iter().map(|_| Column::new_unqualified(self.names.next("__value"))).collect();
        let mut inputs = Vec::new();
        for (branch, input) in branches.into_iter().zip(&union.inputs) {
            let values = build::columns(input.schema()).into_iter().chain(branch.key_values());
            let names = value_names.iter().chain(&key_names);
            let exprs = values.zip(names).map(|(value, name)| build::named(value, name)).collect();
            inputs.push(Arc::new(build::project(branch.plan, exprs)?));
        }
        keys.values_mut().zip(key_names).for_each(|(key, name)| key.value = Expr::Column(name));
        let values = named_like(value_names.into_iter().map(Expr::Column).collect(), plan);
        Keyed { plan: LogicalPlan::Union(Union::try_new_with_loose_types(inputs)?), keys }
            .project(values, self.names)
    }

    fn limit(&self, limit: &Limit) -> Result<Keyed> {
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) =
            (limit.get_skip_type()?, limit.get_fetch_type()?)
        else {
            return not_impl_err!("a LIMIT or OFFSET in a correlated subquery that is not a plain number");
        };
        match &*limit.input {
            // The sort may lie further down.
            LogicalPlan::Projection(Projection { input, .. })
            | LogicalPlan::SubqueryAlias(SubqueryAlias { input, .. }) => {
                let lowered = LogicalPlan::Limit(Limit { input: input.clone(), ..limit.clone() });
                self.flatten(&build::with_input(limit.input.as_ref().clone(), &lowered)?)
            }
            sorted @ LogicalPlan::Sort(sort) if sort.fetch.is_none() => {
                let input = self.require(self.flatten(&sort.input)?, &references::of_operator(sorted)?)?;
                let order = input.bind_order(&sort.expr, &references::scope(sorted))?;
                self.keep_ranks(input, Vec::new(), order, skip, fetch)
            }
            input => self.keep_ranks(self.flatten(input)?, Vec::new(), Vec::new(), skip, fetch),
        }
    }

    /// Applies `OFFSET skip LIMIT fetch` within each of `groups`, for each parameter value.
    fn keep_ranks(
        &self,
        rows: Keyed,
        groups: Vec<Expr>,
        order: Vec<SortExpr>,
        skip: usize,
        fetch: Option<usize>,
    ) -> Result<Keyed> {
        let mut call = WindowFunction::new(row_number_udwf(), Vec::new());
        call.params.partition_by = rows.key_values().chain(groups).collect();
        call.params.order_by = order;
        call.params.window_frame = WindowFrame::new(Some(true));
        let name = Column::new_unqualified(self.names.next("__rank"));
        let ranked = Window::try_new(vec![build::named(call.into(), &name)], Arc::new(rows.plan))?;
        let rank = Expr::Column(name);
        let mut bounds = vec![rank.clone().gt(lit(skip as u64))];
        bounds.extend(fetch.map(|fetch| rank.lt_eq(lit(skip.saturating_add(fetch) as u64))));
        Ok(Keyed { plan: build::filter(LogicalPlan::Window(ranked), bounds)?, keys: rows.keys })
    }
}

impl Keyed {
    /// Puts the keys in the place of the parameters. `scope` is what the expression could see before.
    fn bind(&self, expr: Expr, scope: &[DFSchemaRef]) -> Result<Expr> {
        let direct =
            self.keys.iter().map(|(parameter, key)| (parameter.clone(), key.value.clone())).collect();
        references::replace_in_expr(expr, scope, &direct, &self.key_references())
    }

    pub fn bind_all(&self, exprs: Vec<Expr>, scope: &[DFSchemaRef]) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.bind(expr, scope)).collect()
    }

    fn bind_order(&self, order: &[SortExpr], scope: &[DFSchemaRef]) -> Result<Vec<SortExpr>> {
        order.iter().map(|key| Ok(key.with_expr(self.bind(key.expr.clone().unalias(), scope)?))).collect()
    }
}

fn named_like(values: Vec<Expr>, plan: &LogicalPlan) -> Vec<Expr> {
    values.into_iter().zip(plan.schema().columns()).map(|(value, name)| build::named(value, &name)).collect()
}

/// Reads `inner = parameter`.
fn equated_key(condition: &Expr) -> Option<(&Column, Key)> {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = condition else { return None };
    [(left, right), (right, left)].into_iter().find_map(|(outer, inner)| {
        let Expr::OuterReferenceColumn(field, parameter) = &**outer else { return None };
        let data_type = field.data_type().clone();
        let is_key = !(inner.contains_outer() || inner.is_volatile() || data_type.is_nested());
        is_key.then(|| (parameter, Key { value: (**inner).clone(), data_type, nullable: false }))
    })
}
