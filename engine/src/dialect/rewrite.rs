//! The one pass over a syntax tree that makes it fit for DataFusion's planner.

use std::mem;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Query, Select, SelectItem, SetExpr, TableAlias, TableFactor, Value, VisitMut,
};

use super::limits::{MAX_JOINED, exceeded};
use super::parse::{IS_DISTINCT_FROM, IS_NOT_DISTINCT_FROM, simple_name};
use super::planner::Planner;
use super::readers::open_reader;
use super::semantics::{
    cast_to_geography, cut_to_length, refuse_ignored_clauses, type_extreme_number, type_text_in_values,
};
use super::standard_forms::{escape_with_backslash, fetch_as_limit, quote_field_names, row_in_as_exists};
use super::syntax::take;
use super::using::{shares_columns, spell_out_using};
use super::walk::{Node, walk, walk_own_expressions};
use super::where_aliases::inline_windows;
use crate::error::{Error, Result};

pub(super) fn rewrite(planner: &Planner, tree: &mut impl VisitMut) -> Result<()> {
    let mut has_using = false;
    walk(tree, &mut |node| match node {
        Node::Query(query) => rewrite_query(planner, query),
        Node::QueryEnd(_) => Ok(()),
        Node::Select(select) => {
            has_using |= shares_columns(&mut select.from);
            rewrite_select(planner, select)
        }
        Node::Table(table) => rewrite_table(planner, table),
        Node::Expr(expr) => {
            refuse_ignored_clauses(planner, expr)?;
            cut_to_length(expr);
            type_extreme_number(expr);
            cast_to_geography(expr)?;
            escape_with_backslash(expr)?;
            quote_field_names(expr);
            rewrite_expression(planner, expr)
        }
        Node::Value(value) => rewrite_value(planner, &mut value.value).map_err(|error| error.at(value.span)),
    })?;
    if has_using { spell_out_using(planner, tree) } else { Ok(()) }
}

fn rewrite_query(planner: &Planner, query: &mut Query) -> Result<()> {
    if let SetExpr::Insert(_) | SetExpr::Update(_) | SetExpr::Delete(_) | SetExpr::Merge(_) = *query.body {
        return Err(Error::sql(
            "only INSERT can follow WITH, and no statement that writes can stand in a query",
        ));
    }
    Error::refuse(&[
        ("FOR", !query.locks.is_empty() || query.for_clause.is_some()),
        ("SETTINGS", query.settings.is_some()),
        ("FORMAT", query.format_clause.is_some()),
    ])?;
    fetch_as_limit(query)?;
    type_text_in_values(&mut query.body);
    query.with.iter().flat_map(|with| &with.cte_tables).for_each(|cte| declare_columns(planner, &cte.alias));
    Ok(())
}

fn rewrite_select(planner: &Planner, select: &mut Select) -> Result<()> {
    if select.into.is_some() {
        return Err(Error::sql("write CREATE TABLE ... AS SELECT instead of SELECT ... INTO"));
    }
    if select.from.iter().map(|item| 1 + item.joins.len()).sum::<usize>() > MAX_JOINED {
        return Err(exceeded("tables in one FROM", MAX_JOINED));
    }
    Error::refuse(&[("PREWHERE", select.prewhere.is_some()), ("CONNECT BY", !select.connect_by.is_empty())])?;
    select.selection.iter_mut().for_each(row_in_as_exists);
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
    inline_windows(&mut select.selection, &select.named_window)
}

fn rewrite_table(planner: &Planner, table: &mut TableFactor) -> Result<()> {
    if let TableFactor::Table { alias, sample, .. } | TableFactor::Derived { alias, sample, .. } = table {
        alias.iter().for_each(|alias| declare_columns(planner, alias));
        Error::refuse(&[("TABLESAMPLE", sample.is_some())])?;
    }
    Error::refuse(&[
        ("PIVOT", matches!(table, TableFactor::Pivot { .. })),
        ("UNPIVOT", matches!(table, TableFactor::Unpivot { .. })),
        ("MATCH_RECOGNIZE", matches!(table, TableFactor::MatchRecognize { .. })),
    ])?;
    open_reader(planner, table)
}

fn rewrite_expression(planner: &Planner, expr: &mut Expr) -> Result<()> {
    Error::refuse(&[("SIMILAR TO", matches!(expr, Expr::SimilarTo { .. }))])?;
    if let Expr::Function(call) = expr
        && let Ok(name) = simple_name(&call.name)
    {
        planner.check_function(name)?;
    }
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
