//! What the query of a materialized view means now.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use super::resolver::{Found, Resolver};
use crate::bind::{Binder, Input};
use crate::catalog::{Column, Entry, Persistence, Table, View};
use crate::common::{Params, Result};
use crate::syntax::alias;

pub(crate) struct Definition {
    pub plan: LogicalPlan,
    pub columns: Vec<Column>,
    /// The stored tables that it reads, by the names of their scans.
    pub tables: BTreeMap<String, Arc<Table>>,
    /// Of its query and those of the views within, with macros expanded.
    pub text: String,
    /// Set if it also reads what keeps no record of its changes.
    pub other_input: Option<&'static str>,
    pub reads_past: bool,
}

/// The binder's snapshot has nothing temporary.
pub(crate) fn define(name: &str, sql: &str, binder: &Binder) -> Result<Definition> {
    let view = View { name: name.into(), sql: sql.into(), params: Params::new() };
    let mut found = Found::default();
    let mut resolver = Resolver::new(binder, &mut found);
    let input = resolver.view(binder.snapshot, Persistence::Stored, &view, None)?;
    let item = resolver.add(input, alias(name, []));
    let (plan, columns) =
        Binder { inputs: &found.inputs, is_in_view: true, ..binder.clone() }.stored_view(&item)?;

    let (mut tables, mut text, mut other_input) = (BTreeMap::new(), String::new(), None);
    for input in &found.inputs {
        match input {
            Input::Rows { table: Some(key), .. } => {
                if let Some((_, Entry::Table(table))) = binder.snapshot.find(key) {
                    text += key;
                    tables.insert(key.clone(), table.clone());
                }
            }
            Input::Rows { is_file: true, .. } => other_input = Some("it reads files"),
            Input::Rows { .. } if found.reads_past => other_input = Some("it reads earlier versions"),
            Input::Rows { .. } | Input::Validation(_) => other_input = Some("it reads a table function"),
            Input::View(view) => text += &view.query.to_string(),
            Input::Summary(query) => text += &query.to_string(),
        }
    }
    Ok(Definition { plan, columns, tables, text, other_input, reads_past: found.reads_past })
}
