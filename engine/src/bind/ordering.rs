//! The keys of `ORDER BY` and `DISTINCT ON`, where DataFusion would take them for something else.

use std::mem;

use datafusion::sql::sqlparser::ast::{
    Distinct, Expr, GroupByExpr, OrderByKind, Query, Select, SelectItem, SetExpr, Value,
};

use super::display_names::first_select;
use crate::common::{Error, Result};
use crate::syntax::{alias, derived, select_all, take, take_body};

/// Has a set operation sorted by its result's columns alone. DataFusion would look into its first branch for others.
pub(super) fn sort_result(query: &mut Query) {
    if let Some(OrderByKind::Expressions(keys)) = query.order_by.as_mut().map(|order| &mut order.kind) {
        keys.iter_mut().for_each(|key| unbracket_position(&mut key.expr));
    }
    let Some(order) = query.order_by.as_mut().filter(|_| !shows_its_tables(&query.body)) else { return };
    if let (OrderByKind::Expressions(keys), Some(first)) = (&mut order.kind, first_select(&mut query.body)) {
        for key in keys.iter_mut().filter(|key| matches!(key.expr, Expr::CompoundIdentifier(_))) {
            if let Some(position) = values(first).position(|value| *value == key.expr) {
                key.expr = Expr::value(Value::Number((position + 1).to_string(), false));
            }
        }
    }
    let body = take_body(query);
    query.body = select_all(derived(body, alias("RESULT", []))).body;
}

fn shows_its_tables(body: &SetExpr) -> bool {
    match body {
        SetExpr::SetOperation { .. } => false,
        SetExpr::Query(inner) => {
            shows_its_tables(&inner.body)
                && inner.body.as_select().is_none_or(|select| select.distinct.is_none())
        }
        _ => true,
    }
}

/// The select list, up to a star.
fn values(select: &Select) -> impl Iterator<Item = &Expr> {
    select.projection.iter().map_while(|item| match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
        _ => None,
    })
}

pub(super) fn is_position(key: &Expr) -> bool {
    match key {
        Expr::Nested(inner) => is_position(inner),
        _ => matches!(key, Expr::Value(literal) if matches!(literal.value, Value::Number(..))),
    }
}

fn unbracket_position(key: &mut Expr) {
    while let Expr::Nested(inner) = key
        && is_position(inner)
    {
        *key = take(inner);
    }
}

/// A number in `DISTINCT ON` or in a grouping set is a position in the select list, as in `ORDER BY`.
pub(super) fn spell_out_positions(select: &mut Select) -> Result<()> {
    let mut distinct = select.distinct.take();
    let mut groups = mem::replace(&mut select.group_by, GroupByExpr::All(Vec::new()));
    let mut keys: Vec<&mut Expr> = Vec::new();
    if let Some(Distinct::On(own)) = &mut distinct {
        keys.extend(own);
    }
    if let GroupByExpr::Expressions(groups, _) = &mut groups {
        for group in groups {
            match group {
                Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) => {
                    keys.extend(sets.iter_mut().flatten())
                }
                plain => unbracket_position(plain),
            }
        }
    }
    for key in keys.into_iter().filter(|key| is_position(key)) {
        unbracket_position(key);
        let position = key.to_string().parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let missing = || Error::sql(format!("{key} is no position in the select list, before any *"));
        *key = position.and_then(|position| values(select).nth(position)).ok_or_else(missing)?.clone();
    }
    (select.distinct, select.group_by) = (distinct, groups);
    Ok(())
}
