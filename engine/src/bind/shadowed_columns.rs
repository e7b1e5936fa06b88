//! Names in `ORDER BY` that are both an alias of the select list and a column of `FROM`.
//!
//! A name by itself is the alias. Within an expression it is the column, as in `sum(x) AS x … ORDER BY sum(x)`, unless grouping or
//! `DISTINCT` has hidden that. DataFusion takes the alias, and cannot sort by a column beside an alias of its name. So such a
//! key moves to the end of the select list, and a query around this one leaves it out again.

use datafusion::execution::SessionState;
use datafusion::sql::sqlparser::ast::{
    Distinct, ExcludeSelectItem, Expr, GroupByExpr, Ident, OrderBy, OrderByKind, Query, Select, SelectItem,
    SetExpr,
};

use crate::common::Result;
use crate::syntax::{alias, derived, quoted, select_all, simple_name, table, take, walk_own_expressions};

/// Whether a key may mean a column that an alias shadows. Only the columns of `FROM` can tell.
pub(super) fn may_sort_by_shadowed(select: &Select, order: Option<&mut OrderBy>) -> Result<bool> {
    let mut found = false;
    for key in compound_keys(order) {
        walk_own_expressions(key, &mut |part| {
            found |= column_name(part).is_some_and(|name| aliased(select, name).is_some());
            Ok(())
        })?;
    }
    Ok(found)
}

/// Gives the names of the columns that it has added. `column` finds one of `FROM`.
pub(super) fn sort_by_columns(
    session: &SessionState,
    select: &mut Select,
    order: Option<&mut OrderBy>,
    column: &dyn Fn(&Ident) -> Option<Expr>,
) -> Result<Vec<Ident>> {
    let mut added = Vec::new();
    for key in compound_keys(order) {
        qualify_in_aggregates(session, select, key, column)?;
        let is_column = |name: &Ident| stays_visible(select, name) && column(name).is_some();
        let mut needs_column = false;
        walk_own_expressions(key, &mut |part| {
            needs_column |= column_name(part).is_some_and(|name| {
                let is_qualified = matches!(part, Expr::CompoundIdentifier(_));
                aliased(select, name).is_some()
                    && (is_column(name) || is_qualified && stays_visible(select, name))
            });
            Ok(())
        })?;
        if !needs_column {
            continue;
        }
        // The select list does not see its own aliases.
        walk_own_expressions(key, &mut |part| {
            if let Expr::Identifier(name) = part
                && let Some(value) = aliased(select, name).filter(|_| !is_column(name))
            {
                *part = Expr::Nested(Box::new(value.clone()));
            }
            Ok(())
        })?;
        let name = quoted(&format!("SORT KEY {}", added.len()));
        select.projection.push(SelectItem::ExprWithAlias { expr: take(key), alias: name.clone() });
        *key = Expr::Identifier(name.clone());
        added.push(name);
    }
    Ok(added)
}

/// Puts a query around this one that leaves those columns out. It keeps the order of the rows.
pub(super) fn hide_sort_keys(query: &mut Query, keys: Vec<Ident>) {
    if keys.is_empty() {
        return;
    }
    let sorted = std::mem::replace(query, select_all(table(quoted("SORTED").into())));
    *query = select_all(derived(sorted, alias("SORTED", [])));
    if let SetExpr::Select(select) = &mut *query.body
        && let [SelectItem::Wildcard(options)] = &mut select.projection[..]
    {
        options.opt_exclude = Some(ExcludeSelectItem::Multiple(keys.into_iter().map(Into::into).collect()));
    }
}

fn qualify_in_aggregates(
    session: &SessionState,
    select: &Select,
    key: &mut Expr,
    column: &dyn Fn(&Ident) -> Option<Expr>,
) -> Result<()> {
    let is_aggregate = |name: &Ident| session.aggregate_functions().contains_key(&name.value);
    walk_own_expressions(key, &mut |call| {
        if !matches!(call, Expr::Function(call) if call.over.is_none() && simple_name(&call.name).is_ok_and(is_aggregate))
        {
            return Ok(());
        }
        walk_own_expressions(call, &mut |part| {
            if let Expr::Identifier(name) = part
                && let Some(value) = aliased(select, name).and_then(|_| column(name))
            {
                *part = value;
            }
            Ok(())
        })
    })
}

/// Those that are more than a name without a qualifier.
fn compound_keys(order: Option<&mut OrderBy>) -> Vec<&mut Expr> {
    fn is_name(key: &Expr) -> bool {
        if let Expr::Nested(inner) = key { is_name(inner) } else { matches!(key, Expr::Identifier(_)) }
    }
    let Some(OrderBy { kind: OrderByKind::Expressions(terms), .. }) = order else { return Vec::new() };
    terms.iter_mut().map(|term| &mut term.expr).filter(|key| !is_name(key)).collect()
}

fn column_name(value: &Expr) -> Option<&Ident> {
    match value {
        Expr::Identifier(name) => Some(name),
        Expr::CompoundIdentifier(parts) => parts.last(),
        _ => None,
    }
}

fn is_named(value: &Expr, name: &Ident) -> bool {
    column_name(value).is_some_and(|own| own.value == name.value)
}

/// What an alias stands for, unless that is the column of its name.
fn aliased<'a>(select: &'a Select, name: &Ident) -> Option<&'a Expr> {
    select.projection.iter().find_map(|item| match item {
        SelectItem::ExprWithAlias { expr, alias } if alias.value == name.value && !is_named(expr, name) => {
            Some(expr)
        }
        _ => None,
    })
}

fn stays_visible(select: &Select, column: &Ident) -> bool {
    let has_column = |key: &Expr| match key {
        Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) => {
            sets.iter().flatten().any(|key| is_named(key, column))
        }
        _ => is_named(key, column),
    };
    let is_grouped_by = match &select.group_by {
        GroupByExpr::Expressions(keys, _) => keys.is_empty() || keys.iter().any(has_column),
        GroupByExpr::All(_) => false,
    };
    is_grouped_by && select.distinct.as_ref().is_none_or(|distinct| *distinct == Distinct::All)
}
