//! `GROUP BY` and `DISTINCT` over intervals, which are equal if their lengths are.
//!
//! A group is found by its length, and shows one of its own values: a month is not the same as 30 days in a sum with a date.

use datafusion::common::{Column, DFSchema, Result, not_impl_err};
use datafusion::functions_aggregate::first_last::first_value_udaf;
use datafusion::logical_expr::{Aggregate, Distinct, Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder};

use crate::common::INTERVAL;
use crate::functions::{fit_sort_keys, use_length};

fn is_interval(value: &Expr, schema: &DFSchema) -> bool {
    value.get_type(schema).is_ok_and(|kind| kind == INTERVAL)
}

pub(super) fn group_by_length(plan: LogicalPlan) -> Result<LogicalPlan> {
    match plan {
        LogicalPlan::Aggregate(aggregate) => regroup(aggregate),
        LogicalPlan::Distinct(Distinct::All(input))
            if input.schema().fields().iter().any(|field| *field.data_type() == INTERVAL) =>
        {
            let keys = input.schema().columns().into_iter().map(Expr::Column).collect();
            regroup(Aggregate::try_new(input, keys, Vec::new())?)
        }
        LogicalPlan::Distinct(Distinct::On(mut distinct)) => {
            let schema = distinct.input.schema();
            distinct.on_expr.iter_mut().try_for_each(|key| use_length(key, schema))?;
            distinct.sort_expr.iter_mut().try_for_each(|keys| fit_sort_keys(keys, schema))?;
            // The order must start with them.
            let sorted = distinct.on_expr.iter_mut().zip(distinct.sort_expr.iter().flatten());
            sorted.for_each(|(key, fitted)| *key = fitted.expr.clone());
            Ok(LogicalPlan::Distinct(Distinct::On(distinct)))
        }
        other => Ok(other),
    }
}

fn regroup(aggregate: Aggregate) -> Result<LogicalPlan> {
    let schema = aggregate.input.schema();
    if let [Expr::GroupingSet(sets)] = &aggregate.group_expr[..]
        && sets.distinct_expr().into_iter().any(|key| is_interval(key, schema))
    {
        return not_impl_err!("an interval in ROLLUP, CUBE or GROUPING SETS");
    }
    if !aggregate.group_expr.iter().any(|key| is_interval(key, schema)) {
        return Ok(LogicalPlan::Aggregate(aggregate));
    }
    let mut keys = aggregate.group_expr.clone();
    let mut calls = aggregate.aggr_expr.clone();
    let columns = aggregate.schema.columns();
    let mut shown: Vec<_> = columns.iter().cloned().map(Expr::Column).collect();
    for (position, key) in keys.iter_mut().enumerate().filter(|(_, key)| is_interval(key, schema)) {
        let mut value = key.clone().unalias();
        let name = format!("INTERVAL {position}");
        calls.push(first_value_udaf().call(vec![value.clone()]).alias(&name));
        let column = &columns[position];
        shown[position] = Expr::Column(Column::new_unqualified(name))
            .alias_qualified(column.relation.clone(), &column.name);
        use_length(&mut value, schema)?;
        *key = value.alias(format!("LENGTH {position}"));
    }
    let grouped = LogicalPlan::Aggregate(Aggregate::try_new(aggregate.input.clone(), keys, calls)?);
    LogicalPlanBuilder::from(grouped).project(shown)?.build()
}
