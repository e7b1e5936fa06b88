//! The one pass over a syntax tree that makes it fit for DataFusion's planner.

use std::mem;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Query, Select, SelectItem, SetExpr, TableAlias, TableFactor, Value, VisitMut,
};

use super::call_clauses::refuse_ignored_clauses;
use super::ignored_clauses::{refuse_in_expression, refuse_in_query, refuse_in_select, refuse_in_table};
use super::macros::expand_macros;
use super::named_windows::{inline_windows, refuse_window_name};
use super::ordering::{sort_result, spell_out_positions};
use super::planner::Planner;
use super::precedence::regroup_concatenation;
use super::readers::open_reader;
use super::recursion::check_recursion;
use super::row_comparisons::spell_out_rows;
use super::shadowed_columns::may_sort_by_shadowed;
use super::standard_forms::{
    escape_with_backslash, fetch_as_limit, heed_nulls_in_list, list_as_call, quote_field_names,
    row_in_as_exists,
};
use super::typed_syntax::{
    cast_to_geography, cut_to_length, refuse_fewer_digits, type_extreme_number, type_rank,
    type_text_in_values, widen_positions,
};
use super::using::{needs_spelling_out, spell_out_using};
use crate::common::{Error, Result};
use crate::functions::{call_timezone, label_arguments, label_cast, round_average_once};
use crate::syntax::{
    IS_DISTINCT_FROM, IS_NOT_DISTINCT_FROM, MAX_JOINED, Node, exceeded, simple_name, take, walk,
    walk_own_expressions,
};

impl Planner<'_> {
    pub(super) fn rewrite(&self, tree: &mut impl VisitMut) -> Result<()> {
        expand_macros(tree, self.snapshot)?;
        rewrite(self, tree)
    }
}

fn rewrite(planner: &Planner, tree: &mut impl VisitMut) -> Result<()> {
    let mut has_doubtful_names = false;
    walk(tree, &mut |node| match node {
        Node::Query(query) => rewrite_query(planner, query),
        Node::QueryEnd(query) => {
            if let SetExpr::Select(select) = &*query.body {
                has_doubtful_names |= may_sort_by_shadowed(select, query.order_by.as_mut())?;
            }
            Ok(())
        }
        Node::Select(select) => {
            has_doubtful_names |= needs_spelling_out(select);
            rewrite_select(planner, select)
        }
        Node::Table(table) => rewrite_table(planner, table),
        Node::Expr(expr) => rewrite_expression(planner, expr),
        Node::Value(value) => rewrite_value(planner, &mut value.value).map_err(|error| error.at(value.span)),
    })?;
    if has_doubtful_names { spell_out_using(planner, tree) } else { Ok(()) }
}

fn rewrite_query(planner: &Planner, query: &mut Query) -> Result<()> {
    if let SetExpr::Insert(_) | SetExpr::Update(_) | SetExpr::Delete(_) | SetExpr::Merge(_) = *query.body {
        return Err(Error::sql(
            "only INSERT can follow WITH, and no statement that writes can stand in a query",
        ));
    }
    refuse_in_query(query)?;
    let recursive = query.with.iter_mut().filter(|with| with.recursive);
    recursive.flat_map(|with| &mut with.cte_tables).try_for_each(check_recursion)?;
    sort_result(query);
    if let SetExpr::Select(select) = &mut *query.body {
        inline_windows(select, query.order_by.as_mut())?;
    }
    fetch_as_limit(query)?;
    type_text_in_values(&mut query.body);
    query.with.iter().flat_map(|with| &with.cte_tables).for_each(|cte| declare_columns(planner, &cte.alias));
    Ok(())
}

fn rewrite_select(planner: &Planner, select: &mut Select) -> Result<()> {
    refuse_in_select(select)?;
    if select.from.iter().map(|item| 1 + item.joins.len()).sum::<usize>() > MAX_JOINED {
        return Err(exceeded("tables in one FROM", MAX_JOINED));
    }
    spell_out_positions(select)?;
    // Otherwise it waits, since a shared column must be spelt out before it moves into a subquery.
    if !needs_spelling_out(select) {
        select.selection.iter_mut().for_each(row_in_as_exists);
    }
    walk_own_expressions(&mut select.from, &mut |expr| {
        Error::refuse(&[(
            "a window function in FROM or ON",
            matches!(expr, Expr::Function(call) if call.over.is_some()),
        )])
    })?;
    // `FROM t` alone would give rows without columns.
    if select.projection.is_empty() {
        select.projection.push(SelectItem::Wildcard(Default::default()));
    }
    for item in &select.projection {
        if let SelectItem::ExprWithAlias { alias, .. } = item {
            planner.declare_name(alias);
        }
    }
    inline_windows(select, None)
}

fn rewrite_table(planner: &Planner, table: &mut TableFactor) -> Result<()> {
    refuse_in_table(table)?;
    if let TableFactor::Table { alias, .. } | TableFactor::Derived { alias, .. } = table {
        alias.iter().for_each(|alias| declare_columns(planner, alias));
    }
    open_reader(planner, table)
}

fn rewrite_expression(planner: &Planner, expr: &mut Expr) -> Result<()> {
    refuse_in_expression(expr)?;
    refuse_ignored_clauses(planner, expr)?;
    refuse_window_name(expr)?;
    regroup_concatenation(expr);
    round_average_once(expr);
    refuse_fewer_digits(expr)?;
    cut_to_length(expr);
    type_extreme_number(expr);
    cast_to_geography(expr)?;
    call_timezone(expr);
    escape_with_backslash(expr)?;
    quote_field_names(expr);
    spell_out_rows(expr)?;
    heed_nulls_in_list(expr)?;
    label_arguments(planner, expr)?;
    label_cast(expr);
    list_as_call(expr);
    if let Expr::Function(call) = expr
        && let Ok(name) = simple_name(&call.name)
    {
        planner.check_function(name)?;
    }
    type_rank(expr);
    widen_positions(expr);
    if let Expr::BinaryOp { left, op: BinaryOperator::Custom(operator), right } = expr {
        let build = match operator.as_str() {
            IS_DISTINCT_FROM => Expr::IsDistinctFrom,
            IS_NOT_DISTINCT_FROM => Expr::IsNotDistinctFrom,
            other => return Err(Error::unsupported(format!("the operator {other}"))),
        };
        *expr = build(Box::new(take(left)), Box::new(take(right)));
    }
    Ok(())
}

fn rewrite_value(planner: &Planner, value: &mut Value) -> Result<()> {
    match value {
        Value::Placeholder(name) => planner.bind(name)?,
        Value::DollarQuotedString(text) => *value = Value::SingleQuotedString(mem::take(&mut text.value)),
        _ => {}
    }
    Ok(())
}

fn declare_columns(planner: &Planner, alias: &TableAlias) {
    alias.columns.iter().for_each(|column| planner.declare_name(&column.name));
}
