//! The one pass over a syntax tree that makes it fit for DataFusion's planner.

use std::mem;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Query, Select, SelectItem, SetExpr, TableAlias, TableFactor, Value, VisitMut,
};

use super::limits::{MAX_JOINED, exceeded};
use super::parse::{IS_DISTINCT_FROM, IS_NOT_DISTINCT_FROM, simple_name};
use super::planner::Planner;
use super::readers::open_reader;
use super::semantics::{cut_to_length, refuse_ignored_clauses, type_text_in_values};
use super::walk::{Node, walk};
use super::where_aliases::inline_windows;
use crate::error::{Error, Result};

pub(super) fn rewrite(planner: &Planner, tree: &mut impl VisitMut) -> Result<()> {
    walk(tree, &mut |node| match node {
        Node::Query(query) => rewrite_query(planner, query),
        Node::Select(select) => rewrite_select(planner, select),
        Node::Table(table) => rewrite_table(planner, table),
        Node::Expr(expr) => {
            refuse_ignored_clauses(planner, expr)?;
            cut_to_length(expr);
            rewrite_expression(planner, expr)
        }
        Node::Value(value) => rewrite_value(planner, &mut value.value).map_err(|error| error.at(value.span)),
    })
}

fn rewrite_query(planner: &Planner, query: &mut Query) -> Result<()> {
    if let SetExpr::Insert(_) | SetExpr::Update(_) | SetExpr::Delete(_) | SetExpr::Merge(_) = *query.body {
        return Err(Error::sql("a statement that writes cannot follow WITH or stand in a query"));
    }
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
        // DataFusion would pass over the clause and read every row.
        if sample.is_some() {
            return Err(Error::unsupported("TABLESAMPLE"));
        }
    }
    open_reader(planner, table)
}

fn rewrite_expression(planner: &Planner, expr: &mut Expr) -> Result<()> {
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
        let [left, right] =
            [left, right].map(|side| Box::new(mem::replace(&mut **side, Expr::value(Value::Null))));
        *expr = build(left, right);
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
