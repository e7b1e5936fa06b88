//! `GROUP BY` and aggregates.

use std::slice;
use std::sync::Arc;

use datafusion::common::{Column as PlanColumn, DFSchema};
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::{Aggregate, Expr, GroupingSet, LogicalPlan, lit};
use datafusion::sql::sqlparser::ast::{self, GroupByExpr, Select};
use datafusion::sql::sqlparser::tokenizer::{Location, Span};

use super::select_list::SelectList;
use super::unnest::compute_unnests;
use crate::bind::binder::Binder;
use crate::bind::relation::{extend, settle};
use crate::bind::scope::{Column, Rank, Scope};
use crate::bind::trees::{
    aliased, collect, column, contains, described, forbid, has_subquery, is_aggregate, is_unnest, is_window,
    replace, use_columns, with_names,
};
use crate::common::{Error, Result};
use crate::rules::outer_columns_of;

#[derive(Default)]
pub(super) struct Keys<'a> {
    /// Each is a value or a `GroupingSet`.
    keys: Vec<Expr>,
    pub written: Vec<&'a ast::Expr>,
}

impl Keys<'_> {
    pub fn of(keys: Vec<Expr>) -> Self {
        Self { keys, written: Vec::new() }
    }

    /// Each once.
    pub fn values(&self) -> Vec<Expr> {
        let values = self
            .keys
            .iter()
            .flat_map(|key| if let Expr::GroupingSet(set) = key { set.distinct_expr() } else { vec![key] });
        each_once(values.cloned().collect())
    }

    pub fn have_column(&self, name: &str, scope: &Scope) -> bool {
        scope
            .columns
            .iter()
            .any(|column| column.name == name && !column.needs_table && self.values().contains(&column.value))
    }
}

impl Binder<'_> {
    /// `None` without `GROUP BY`.
    pub(super) fn group_keys<'a>(
        &self,
        select: &'a Select,
        list: &SelectList,
        scope: &Scope,
    ) -> Result<Option<Keys<'a>>> {
        let items = match &select.group_by {
            GroupByExpr::Expressions(items, _) if items.is_empty() => return Ok(None),
            GroupByExpr::Expressions(items, _) => items,
            GroupByExpr::All(_) => {
                let is_key = |value: &&Expr| !contains(value, |part| is_aggregate(part) || is_window(part));
                let keys = list.items.iter().map(|item| &item.value).filter(is_key).cloned().collect();
                return Ok(Some(Keys::of(keys)));
            }
        };
        let aliases = list.aliases(|_| Rank::AfterColumns, |_| None);
        let scope = Scope { aliases: &aliases, ..*scope };
        let mut written = Vec::new();
        let mut values = |set: &'a [ast::Expr]| -> Result<Vec<Expr>> {
            written.extend(set);
            let value = |key| {
                let value = match list.position(key, "GROUP BY")? {
                    Some(position) => list.items[position].value.clone(),
                    None => self.expression(key, &scope)?,
                };
                forbid(&value, |part| is_aggregate(part) || is_window(part), "GROUP BY").map(|()| value)
            };
            set.iter().map(value).collect()
        };
        let mut keys = Vec::new();
        for item in items {
            let (ast::Expr::Rollup(sets) | ast::Expr::Cube(sets) | ast::Expr::GroupingSets(sets)) = item
            else {
                keys.extend(values(if let ast::Expr::Tuple(row) = item {
                    row
                } else {
                    slice::from_ref(item)
                })?);
                continue;
            };
            let sets = sets.iter().map(|set| values(set)).collect::<Result<Vec<_>>>()?;
            let repeats = sets.iter().enumerate().any(|(at, set)| sets[..at].contains(set));
            let has_rows = repeats || sets.iter().any(|set| set.len() != 1);
            keys.push(Expr::GroupingSet(match item {
                ast::Expr::Cube(_) if has_rows => {
                    return Err(Error::unsupported("a row of keys, or a key twice, in CUBE"));
                }
                ast::Expr::Cube(_) => GroupingSet::Cube(sets.concat()),
                ast::Expr::Rollup(_) if has_rows => GroupingSet::GroupingSets(
                    (0..=sets.len()).map(|n| each_once(sets[..n].concat())).collect(),
                ),
                ast::Expr::Rollup(_) => GroupingSet::Rollup(sets.concat()),
                _ => GroupingSet::GroupingSets(sets.into_iter().map(each_once).collect()),
            }));
        }
        Ok(Some(Keys { keys, written }))
    }
}

fn each_once(values: Vec<Expr>) -> Vec<Expr> {
    values
        .iter()
        .enumerate()
        .filter(|(at, value)| !values[..*at].contains(value))
        .map(|(_, value)| value.clone())
        .collect()
}

/// Sets an item that is a bare number apart from the same number within a call, since a set may make the item NULL.
pub(super) fn mark_numbers(select: &Select, list: &mut SelectList) {
    let is_set = |key: &ast::Expr| {
        matches!(key, ast::Expr::Rollup(_) | ast::Expr::Cube(_) | ast::Expr::GroupingSets(_))
    };
    let has_sets = matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.iter().any(is_set));
    for value in list.values().filter(|_| has_sets) {
        if let Some(kind) = value.as_literal().map(|it| it.data_type()).filter(|kind| kind.is_numeric()) {
            *value = datafusion::logical_expr::cast(value.clone(), kind);
        }
    }
}

fn is_grouping(part: &Expr) -> bool {
    matches!(part, Expr::AggregateFunction(call) if call.func.name() == "grouping")
}

/// Groups the rows, and computes the aggregates within `uses`. These then refer to the groups.
pub(super) fn aggregate(
    mut plan: LogicalPlan,
    mut keys: Keys,
    uses: &mut [&mut Expr],
    columns: &[Column],
) -> Result<LogicalPlan> {
    if keys.keys.iter().any(|key| contains(key, is_unnest)) {
        let mut calls = collect(&keys.keys.iter_mut().collect::<Vec<_>>(), is_unnest);
        let written = calls.clone();
        plan = compute_unnests(plan, &mut calls.iter_mut().collect::<Vec<_>>())?;
        let held: Vec<_> =
            written.into_iter().zip(calls.iter().map(|call| call.qualified_name().1)).collect();
        use_columns(&mut keys.keys.iter_mut().collect::<Vec<_>>(), &held)?;
        use_columns(uses, &held)?;
    }
    let input = plan.schema().clone();
    let computed =
        with_names(keys.values().into_iter().filter(|key| key.try_as_col().is_none()).collect(), &input);
    let written_calls = collect(uses, is_aggregate);
    let mut calls = with_names(written_calls.clone(), &input);
    let is_of_keys = |call: &Expr| matches!(call, Expr::AggregateFunction(call) if call.params.args.iter().all(|it| keys.values().contains(it)));
    if written_calls.iter().any(|call| is_grouping(call) && !is_of_keys(call)) {
        return Err(Error::sql("grouping takes only keys of GROUP BY"));
    }

    let has_sets = keys.keys.iter().any(|key| matches!(key, Expr::GroupingSet(_)));
    let group_keys = if has_sets || written_calls.iter().any(is_grouping) {
        // DataFusion tells the keys of sets, and the arguments of `grouping`, apart by their names.
        plan = if computed.is_empty() { plan } else { extend(plan, aliased(&computed))? };
        for (call, name) in calls.iter_mut().filter(|(call, _)| is_grouping(call)) {
            use_columns(&mut [&mut *call], &computed)?;
            *name = call.schema_name().to_string();
        }
        use_columns(&mut keys.keys.iter_mut().collect::<Vec<_>>(), &computed)?;
        if has_sets { keys.keys } else { keys.values() }
    } else {
        let name = |key: Expr| {
            computed.iter().find(|(value, _)| *value == key).map_or(key.clone(), |(_, name)| key.alias(name))
        };
        keys.values().into_iter().map(name).collect()
    };
    let mut aggregates: Vec<_> = calls
        .iter()
        .map(|(call, name)| if is_grouping(call) { call.clone() } else { call.clone().alias(name) })
        .collect();
    if aggregates.is_empty() && group_keys.is_empty() {
        aggregates.push(count(lit(1_i64)));
    }
    let plan = settle(LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(plan), group_keys, aggregates)?))?;

    let held: Vec<_> =
        written_calls.into_iter().zip(calls).map(|(call, (_, name))| (call, name)).chain(computed).collect();
    for expr in uses {
        let mut is_whole = true;
        replace(expr, &mut |part| {
            // The 2 in `round(x, 2)` is not the key 2. Other constants differ from their key only where a set leaves it out.
            let is_number = part.as_literal().is_some_and(|it| it.data_type().is_numeric());
            let may_be_key = std::mem::take(&mut is_whole) || !is_constant(part) || has_sets && !is_number;
            Ok(held
                .iter()
                .find(|(value, _)| value == part)
                .filter(|_| may_be_key)
                .map(|(_, name)| column(name)))
        })?;
        check_is_grouped(expr, &input, plan.schema(), columns)?;
    }
    Ok(plan)
}

fn is_constant(value: &Expr) -> bool {
    !(value.any_column_refs() || contains(value, is_aggregate) || has_subquery(value) || value.is_volatile())
}

fn check_is_grouped(value: &Expr, input: &DFSchema, groups: &DFSchema, columns: &[Column]) -> Result<()> {
    let in_subqueries = outer_columns_of(value)?;
    let used = value.column_refs().into_iter().chain(in_subqueries.iter().filter(|it| input.has_column(it)));
    let Some(PlanColumn { name, relation, spans }) = used.filter(|it| !groups.has_column(it)).min() else {
        return Ok(());
    };
    // An alias of a table's columns is not in the plan.
    let in_scope = columns
        .iter()
        .find(|it| it.value.try_as_col().is_some_and(|own| own.name == *name && own.relation == *relation));
    let shown = in_scope.map_or_else(|| described(name), |it| format!("column {}", it.name));
    let error = Error::sql(format!("{shown} must be in GROUP BY, or within an aggregate"));
    let location = |at: datafusion::common::Location| Location::new(at.line, at.column);
    Err(spans
        .first()
        .map_or(error.clone(), |span| error.at(Span::new(location(span.start), location(span.end)))))
}
