//! `DROP TABLE`, `DROP VIEW` and `DROP MACRO`.

use datafusion::sql::sqlparser::ast::ObjectName;

use super::context::Context;
use super::outcome::Outcome;
use super::target::check_writable;
use crate::catalog::{Entry, Snapshot};
use crate::common::{Error, Result};
use crate::syntax::{is_external_table, simple_name};

pub(super) fn drop(
    context: &Context,
    snapshot: &Snapshot,
    kind: &str,
    names: &[ObjectName],
    if_exists: bool,
) -> Result<Outcome> {
    let is_external = |entry: &Entry| matches!(entry, Entry::View(view) if is_external_table(&view.sql));
    let mut dropped = Vec::new();
    for name in names {
        let name = context.parsed.spelling(simple_name(name)?);
        match snapshot.find(&name) {
            Some((scope, entry)) if entry.kind() == kind || kind == "table" && is_external(entry) => {
                check_writable(context, scope)?;
                dropped.push((scope, name));
            }
            Some((_, other)) => {
                return Err(Error::sql(format!("{} is a {}, not a {kind}", other.name(), other.kind())));
            }
            None if if_exists => {}
            None => return Err(snapshot.not_found(kind, &name)),
        }
    }
    context.transaction.remove(&dropped)?;
    Ok(Outcome::Done)
}
