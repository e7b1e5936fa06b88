//! Names in `ORDER BY` that are both an alias of the select list and a column of `FROM`.
//!
//! A name by itself is the alias. Within an expression it is the column, as in `sum(x) AS x … ORDER BY sum(x)`, unless grouping or
//! `DISTINCT` has hidden that. DataFusion always takes the alias.

use datafusion::execution::SessionState;
use datafusion::sql::sqlparser::ast::{
    Distinct, Expr, GroupByExpr, Ident, OrderBy, OrderByKind, Select, SelectItem,
};

use crate::common::Result;
use crate::syntax::{simple_name, walk_own_expressions};

/// Visits each name that is an alias, and that means a column if `FROM` has one of that name.
pub(super) fn walk_shadowing_names(
    session: &SessionState,
    select: &Select,
    order: &mut OrderBy,
    visit: &mut dyn FnMut(&mut Expr),
) -> Result<()> {
    let OrderByKind::Expressions(terms) = &mut order.kind else { return Ok(()) };
    for term in terms.iter_mut().filter(|term| !is_name(&term.expr)) {
        walk_own_expressions(&mut term.expr, &mut |expr| match expr {
            Expr::Identifier(name) if is_alias(select, name) && stays_visible(select, name) => {
                visit(expr);
                Ok(())
            }
            Expr::Function(call)
                if call.over.is_none()
                    && simple_name(&call.name)
                        .is_ok_and(|name| session.aggregate_functions().contains_key(&name.value)) =>
            {
                walk_own_expressions(expr, &mut |part| {
                    if matches!(part, Expr::Identifier(name) if is_alias(select, name)) {
                        visit(part);
                    }
                    Ok(())
                })
            }
            _ => Ok(()),
        })?;
    }
    Ok(())
}

fn is_name(term: &Expr) -> bool {
    match term {
        Expr::Nested(inner) => is_name(inner),
        _ => matches!(term, Expr::Identifier(_)),
    }
}

fn names_column(value: &Expr, column: &Ident) -> bool {
    match value {
        Expr::Identifier(name) => name.value == column.value,
        Expr::CompoundIdentifier(parts) => parts.last().is_some_and(|name| name.value == column.value),
        _ => false,
    }
}

/// Of anything but the column of that name.
fn is_alias(select: &Select, name: &Ident) -> bool {
    select.projection.iter().any(|item| {
        matches!(item, SelectItem::ExprWithAlias { expr, alias } if alias.value == name.value && !names_column(expr, name))
    })
}

fn stays_visible(select: &Select, column: &Ident) -> bool {
    let is_grouped_by = match &select.group_by {
        GroupByExpr::Expressions(keys, _) => {
            keys.is_empty() || keys.iter().any(|key| names_column(key, column))
        }
        GroupByExpr::All(_) => false,
    };
    is_grouped_by && select.distinct.as_ref().is_none_or(|distinct| *distinct == Distinct::All)
}
