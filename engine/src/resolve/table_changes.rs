//! `table_changes('t', from, to)`: the rows that each commit has deleted and inserted.

use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{FunctionArg, FunctionArgExpr};

use crate::bind::{Binder, Input};
use crate::catalog::{Column, Entry, Persistence, Snapshot, Table, key_of, tables_in, widen};
use crate::common::{Error, Result, check_interrupt};
use crate::storage::{ChangeLog, Difference};
use crate::syntax::table_named;

/// Its name, syntax and description.
pub(crate) const TABLE_CHANGES: (&str, &str, &str) = (
    "table_changes",
    "table_changes('table', from [, to])",
    "The rows that the commits after version `from` deleted and inserted, up to and including `to` or the latest, with `change` and `version`.",
);

pub(super) fn table_changes(binder: &Binder, arguments: &[FunctionArg]) -> Result<Input> {
    let values = arguments.iter().map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => Some(value),
        _ => None,
    });
    let (table, first, last) = match values.collect::<Option<Vec<_>>>().as_deref() {
        Some(&[table, first]) => (table, binder.version_number(first)?, binder.store.latest()?.version),
        Some(&[table, first, last]) => (table, binder.version_number(first)?, binder.version_number(last)?),
        _ => return Err(Error::sql(format!("the call is {}", TABLE_CHANGES.1))),
    };
    let name = table_named(table).map_or_else(|| binder.constant(table).map(|name| name.to_string()), Ok)?;
    let id = match binder.snapshot.find(&name) {
        Some((Persistence::Stored, Entry::Table(table))) => Some(table.id),
        Some((Persistence::Stored, other)) => {
            return Err(Error::sql(format!("{} is a {}, not a table", other.name(), other.kind())));
        }
        Some((_, other)) => {
            return Err(Error::sql(format!("{} is temporary, and so has no versions", other.name())));
        }
        None => None,
    };
    let start = binder.store.snapshot_at(first)?;
    binder.store.snapshot_at(last)?;
    if first > last {
        return Err(Error::sql(format!("version {first} comes after version {last}")));
    }
    let mut states = Vec::new();
    for version in first..=last {
        check_interrupt()?;
        let state = state_in(&binder.store.snapshot_at(version)?, &name, id);
        states.push(state.map_err(|error| error.context(format!("version {version}")))?);
    }
    let newest = states.iter().flatten().next_back().cloned().or(state_in(binder.snapshot, &name, id)?);
    let newest = newest.ok_or_else(|| binder.snapshot.not_found("table", &name))?;

    let mut log = ChangeLog::new(&seen_as(None, &newest), start.pin);
    for (version, pair) in (first + 1..).zip(states.windows(2)) {
        let [old, new] = [&pair[0], &pair[1]].map(|state| Arc::new(seen_as(state.as_deref(), &newest)));
        let Difference { deleted, inserted } = Difference::between(binder.store, &old, &new)?;
        for (state, table, ids, change) in
            [(&pair[0], old, deleted, "delete"), (&pair[1], new, inserted, "insert")]
        {
            if let Some(state) = state.as_ref().filter(|_| !ids.is_empty()) {
                check_types(state, &table, version)?;
                log.push(binder.store, &table, &ids, change, version);
            }
        }
    }
    let names = newest.columns.iter().map(|it| it.name.clone()).chain(["change".into(), "version".into()]);
    Ok(Input::of(Arc::new(log), names.collect(), None, false))
}

/// A table is followed through a new name, and back to one that it has replaced.
fn state_in(snapshot: &Snapshot, name: &str, id: Option<u64>) -> Result<Option<Arc<Table>>> {
    let is_same = |table: &&Arc<Table>| Some(table.id) == id;
    if let Some(table) = tables_in(&snapshot.stored).find(is_same) {
        return Ok(Some(table.clone()));
    }
    let is_namesake = |table: &&Arc<Table>| key_of(&table.name) == key_of(name);
    match snapshot.given_up.iter().find(|table| is_same(table) || is_namesake(table)) {
        Some(erased) => Err(snapshot.not_found("table", &erased.name)),
        None => Ok(tables_in(&snapshot.stored).find(is_namesake).cloned()),
    }
}

/// The rows of `state` under the columns of `newest`. One that it lacks is NULL.
fn seen_as(state: Option<&Table>, newest: &Table) -> Table {
    let column = |wanted: &Column| {
        let own = state.and_then(|state| match state.id == newest.id {
            true => state.columns.iter().find(|it| it.stored_as == wanted.stored_as),
            false => state.column_position(&wanted.name).ok().map(|at| &state.columns[at]),
        });
        Column {
            stored_as: own.map_or(String::new(), |it| it.stored_as.clone()),
            nullable: true,
            ..wanted.clone()
        }
    };
    newest
        .holding(newest.columns.iter().map(column).collect(), state.map_or(Vec::new(), |it| it.parts.clone()))
}

/// A conversion that may round would show rows that never were.
fn check_types(state: &Table, seen: &Table, version: u64) -> Result<()> {
    for column in &seen.columns {
        let Some(own) = state.columns.iter().find(|it| it.stored_as == column.stored_as) else { continue };
        let wanted = column.data_type.to_arrow();
        if widen(&own.data_type.to_open_arrow(), &wanted) != Some(wanted) {
            return Err(Error::sql(format!(
                "version {version} changed rows in which {}.{} is {}, and later it is {}; ask for the changes before and after that of its type",
                seen.name, column.name, own.data_type, column.data_type
            )));
        }
    }
    Ok(())
}
