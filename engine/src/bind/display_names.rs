//! The names under which a result's columns are shown: as they were declared, though plans hold them case-folded.

use std::collections::{HashMap, HashSet};

use datafusion::sql::sqlparser::ast::{Expr, Ident, Query, Select, SelectItem, SetExpr};

use crate::common::fold_case;
use crate::syntax::Parsed;

#[derive(Debug, Default)]
pub(super) struct DisplayNames {
    spellings: HashMap<String, String>,
    /// For a result column that repeats a column, that column's name.
    repeats: HashMap<String, String>,
}

impl DisplayNames {
    /// Notes a table's column or an inner alias. The first spelling of a name stands.
    pub fn declare(&mut self, spelling: &str) {
        self.spellings.entry(fold_case(spelling)).or_insert_with(|| spelling.into());
    }

    pub fn display(&self, name: &str) -> String {
        let name = self.repeats.get(name).map_or(name, String::as_str);
        self.spellings.get(name).map_or(name, String::as_str).into()
    }

    /// Names the query's result columns. An expression without an alias is shown as its SQL.
    /// DataFusion refuses two columns of one name, so the second gets a name of its own in the plan.
    pub fn name_results(&mut self, query: &mut Query, parsed: &Parsed) {
        let Some(select) = first_select(&mut query.body) else { return };
        let is_star =
            |item: &SelectItem| matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..));
        let has_star = select.projection.iter().any(is_star);
        let mut taken = HashSet::new();
        for (position, item) in select.projection.iter_mut().enumerate() {
            // Users' names have no capitals, so this is none of them.
            let own_name = format!("COLUMN {position}");
            let (expr, name) = match &*item {
                SelectItem::ExprWithAlias { expr, alias } => {
                    let name = if taken.insert(alias.value.clone()) { alias.value.clone() } else { own_name };
                    self.spellings.insert(name.clone(), parsed.spelling(alias));
                    (expr, name)
                }
                SelectItem::UnnamedExpr(expr) => {
                    match column_name(expr) {
                        Some(column) if taken.insert(column.clone()) && !has_star => continue,
                        Some(column) => self.repeats.insert(own_name.clone(), column.clone()),
                        None => self.spellings.insert(own_name.clone(), expr.to_string()),
                    };
                    (expr, own_name)
                }
                _ => continue,
            };
            *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias: Ident::with_quote('"', name) };
        }
    }
}

fn column_name(expr: &Expr) -> Option<&String> {
    match expr {
        Expr::Identifier(name) => Some(&name.value),
        Expr::CompoundIdentifier(parts) => parts.last().map(|name| &name.value),
        _ => None,
    }
}

/// The select list that names a query's columns.
pub(super) fn first_select(mut body: &mut SetExpr) -> Option<&mut Select> {
    loop {
        body = match body {
            SetExpr::Select(select) => return Some(select),
            SetExpr::Query(query) => &mut query.body,
            SetExpr::SetOperation { left, .. } => left,
            _ => return None,
        };
    }
}
