//! The names under which a result's columns are shown: as they were declared, though plans hold them case-folded.

use std::collections::{HashMap, HashSet};

use datafusion::sql::sqlparser::ast::{Expr, Ident, Query, Select, SelectItem, SetExpr};

use super::parse::Parsed;
use crate::storage::fold_case;

#[derive(Debug, Default)]
pub(super) struct DisplayNames(HashMap<String, String>);

impl DisplayNames {
    /// Notes a table's column or an inner alias. The first spelling of a name stands.
    pub fn declare(&mut self, spelling: &str) {
        self.0.entry(fold_case(spelling)).or_insert_with(|| spelling.into());
    }

    pub fn display(&self, name: &str) -> String {
        self.0.get(name).map_or(name, String::as_str).into()
    }

    /// Names the query's result columns. An expression without an alias is shown as its SQL.
    /// DataFusion refuses two columns of one name, so the second gets a name of its own in the plan.
    pub fn name_results(&mut self, query: &mut Query, parsed: &Parsed) {
        let Some(select) = first_select(&mut query.body) else { return };
        let mut taken = HashSet::new();
        for (position, item) in select.projection.iter_mut().enumerate() {
            let (expr, name, shown) = match &*item {
                SelectItem::UnnamedExpr(Expr::CompoundIdentifier(parts))
                    if taken.insert(item.to_string()) =>
                {
                    taken.extend(parts.last().map(|name| name.value.clone()));
                    continue;
                }
                SelectItem::UnnamedExpr(Expr::Identifier(name)) if taken.insert(name.value.clone()) => {
                    continue;
                }
                SelectItem::ExprWithAlias { expr, alias } => {
                    (expr, alias.value.clone(), parsed.spelling(alias))
                }
                SelectItem::UnnamedExpr(expr) => {
                    let shown = match expr {
                        Expr::Identifier(name) => parsed.spelling(name),
                        Expr::CompoundIdentifier(parts) => {
                            parts.last().map(|n| parsed.spelling(n)).unwrap_or_default()
                        }
                        other => other.to_string(),
                    };
                    // Users' names have no capitals, so this is none of them.
                    (expr, format!("COLUMN {position}"), shown)
                }
                _ => continue,
            };
            let name = if taken.insert(name.clone()) { name } else { format!("COLUMN {position}") };
            self.0.insert(name.clone(), shown);
            *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias: Ident::with_quote('"', name) };
        }
    }
}

/// The select list that names a query's columns.
fn first_select(mut body: &mut SetExpr) -> Option<&mut Select> {
    loop {
        body = match body {
            SetExpr::Select(select) => return Some(select),
            SetExpr::Query(query) => &mut query.body,
            SetExpr::SetOperation { left, .. } => left,
            _ => return None,
        };
    }
}
