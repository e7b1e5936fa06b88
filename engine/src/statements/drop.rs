//! `DROP TABLE`, `DROP VIEW` and `DROP MACRO`.

use datafusion::sql::sqlparser::ast::ObjectName;

use super::target::check_writable;
use super::{Context, Outcome};
use crate::dialect::simple_name;
use crate::error::{Error, Result};
use crate::storage::Snapshot;

pub(super) fn drop(
    context: &Context,
    snapshot: &Snapshot,
    kind: &str,
    names: &[ObjectName],
    if_exists: bool,
) -> Result<Outcome> {
    let mut dropped = Vec::new();
    for name in names {
        let name = context.parsed.spelling(simple_name(name)?);
        match snapshot.find(&name) {
            Some((scope, entry)) if entry.kind() == kind => {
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
