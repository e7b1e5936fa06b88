//! Searching and rewriting bound expressions. Neither enters a subquery.

use std::mem;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema};
use datafusion::logical_expr::Expr;

use crate::common::{Error, Result};
use crate::syntax::{MAX_EXPANDED, exceeded};

pub(super) fn contains(expr: &Expr, test: fn(&Expr) -> bool) -> bool {
    find(expr, test).is_some()
}

pub(super) fn find(expr: &Expr, test: fn(&Expr) -> bool) -> Option<&Expr> {
    let mut found = None;
    _ = expr.apply(|part| {
        found = Some(part).filter(|part| test(part));
        Ok(if found.is_some() { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    });
    found
}

/// The outermost parts that pass the test, each once.
pub(super) fn collect(exprs: &[&mut Expr], test: fn(&Expr) -> bool) -> Vec<Expr> {
    let mut found = Vec::new();
    for expr in exprs {
        _ = expr.apply(|part| {
            if !test(part) {
                return Ok(TreeNodeRecursion::Continue);
            } else if !found.contains(part) {
                found.push(part.clone());
            }
            Ok(TreeNodeRecursion::Jump)
        });
    }
    found
}

/// Goes from the top down, and not into a replacement.
pub(super) fn replace(
    expr: &mut Expr,
    replacement: &mut dyn FnMut(&Expr) -> Result<Option<Expr>>,
) -> Result<()> {
    let replaced = mem::take(expr).transform_down(|part| {
        Ok(match replacement(&part)? {
            Some(new) => Transformed::new(new, true, TreeNodeRecursion::Jump),
            None => Transformed::no(part),
        })
    });
    *expr = replaced?.data;
    Ok(())
}

/// Puts each column in the place of the value that it holds.
pub(super) fn use_columns(exprs: &mut [&mut Expr], held: &[(Expr, String)]) -> Result<()> {
    let mut column_for =
        |part: &Expr| Ok(held.iter().find(|(value, _)| value == part).map(|(_, name)| column(name)));
    exprs.iter_mut().try_for_each(|expr| replace(expr, &mut column_for))
}

pub(super) fn column(name: &str) -> Expr {
    Expr::Column(Column::new_unqualified(name))
}

/// One of the plan's columns, for a message.
pub(super) fn described(name: &str) -> String {
    if name.starts_with(|it: char| it.is_ascii_uppercase()) {
        "a computed value".into()
    } else {
        format!("column {name}")
    }
}

pub(super) fn all_columns(schema: &DFSchema) -> Vec<Expr> {
    schema.columns().into_iter().map(Expr::Column).collect()
}

/// Gives each value a name that no column of `beside` has. DataFusion's own names leave out casts and brackets, and so collide.
pub(super) fn with_names(values: Vec<Expr>, beside: &DFSchema) -> Vec<(Expr, String)> {
    let mut number = 0;
    let name = |value: Expr| {
        let kind = match &value {
            Expr::AggregateFunction(call) => call.func.name(),
            Expr::WindowFunction(call) => call.fun.name(),
            Expr::Unnest(_) => "unnest",
            _ => "computed",
        };
        loop {
            number += 1;
            let name = format!("{} {number}", kind.to_uppercase());
            if !beside.has_column_with_unqualified_name(&name) {
                break (value, name);
            }
        }
    };
    values.into_iter().map(name).collect()
}

pub(super) fn aliased(named: &[(Expr, String)]) -> impl Iterator<Item = Expr> {
    named.iter().map(|(value, name)| value.clone().alias(name))
}

pub(super) fn is_aggregate(expr: &Expr) -> bool {
    matches!(expr, Expr::AggregateFunction(_))
}

pub(super) fn is_window(expr: &Expr) -> bool {
    matches!(expr, Expr::WindowFunction(_))
}

pub(super) fn is_unnest(expr: &Expr) -> bool {
    matches!(expr, Expr::Unnest(_))
}

/// It needs an operator of its own.
pub(super) fn is_computed_over_rows(expr: &Expr) -> bool {
    is_aggregate(expr) || is_window(expr) || is_unnest(expr)
}

pub(super) fn has_subquery(expr: &Expr) -> bool {
    contains(expr, |part| {
        matches!(
            part,
            Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_) | Expr::SetComparison(_)
        )
    })
}

/// Fails if a part passes the test, which is one of those above. `place` is where the expression stands.
pub(super) fn forbid(expr: &Expr, test: fn(&Expr) -> bool, place: &str) -> Result<()> {
    let kind = match find(expr, test) {
        Some(Expr::AggregateFunction(_)) => "an aggregate",
        Some(Expr::WindowFunction(_)) => "a window function",
        Some(_) => "unnest",
        None => return Ok(()),
    };
    Err(Error::unsupported(format!("{kind} in {place}")))
}

/// For an expression in which parts have been repeated.
pub(super) fn within_limit(expr: Expr, what: &str) -> Result<Expr> {
    let mut size = 0;
    expr.apply(|_| {
        size += 1;
        Ok(if size > MAX_EXPANDED { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    })?;
    if size > MAX_EXPANDED { Err(exceeded(what, MAX_EXPANDED)) } else { Ok(expr) }
}
