//! Which materialized views read what.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::catalog::{Entry, Persistence, Snapshot, Table};
use crate::common::{Error, Result, fold_case};
use crate::execute::context::Context;
use crate::resolve::{calls_macro, needs_of};
use crate::storage::Rewrite;

/// The keys of the tables and views that it reads itself.
pub(super) fn needs(table: &Table, snapshot: &Snapshot) -> BTreeSet<String> {
    table.view.as_ref().map(|view| needs_of(&view.sql, snapshot)).unwrap_or_default()
}

fn view_named<'a>(snapshot: &'a Snapshot, key: &str) -> Option<&'a Arc<Table>> {
    match snapshot.stored.get(key) {
        Some(Entry::Table(table)) if table.view.is_some() => Some(table),
        _ => None,
    }
}

/// The view with this key, or all of them, each after those that it reads.
pub(super) fn in_order(snapshot: &Snapshot, key: Option<&str>) -> Vec<Arc<Table>> {
    if let Some(key) = key {
        return view_named(snapshot, key).cloned().into_iter().collect();
    }
    let mut ordered = Vec::new();
    let mut begun = BTreeSet::new();
    let mut pending: Vec<_> = snapshot.stored.keys().rev().map(|key| (key.clone(), false)).collect();
    while let Some((key, is_ready)) = pending.pop() {
        let Some(view) = view_named(snapshot, &key) else { continue };
        if is_ready {
            ordered.push(view.clone());
        } else if begun.insert(key.clone()) {
            pending.push((key, true));
            pending.extend(needs(view, snapshot).into_iter().rev().map(|need| (need, false)));
        }
    }
    ordered
}

pub(super) fn check_does_not_read_itself(name: &str, sql: &str, snapshot: &Snapshot) -> Result<()> {
    let mut reached = BTreeSet::new();
    let mut pending: Vec<_> = needs_of(sql, snapshot).into_iter().collect();
    while let Some(key) = pending.pop() {
        if key == fold_case(name) {
            return Err(Error::sql("it would read itself"));
        } else if let Some(view) = view_named(snapshot, &key).filter(|_| reached.insert(key)) {
            pending.extend(needs(view, snapshot));
        }
    }
    Ok(())
}

/// Lets the views that come later see a change.
pub(super) fn note_rewrite(snapshot: &mut Snapshot, rewrite: &Rewrite) {
    snapshot.stored.insert(fold_case(&rewrite.table.name), Entry::Table(Arc::new(rewrite.table.clone())));
}

/// What a `DROP` removes. It fails if a materialized view needs any of it, unless that may go too.
pub(in crate::execute) fn with_dependents(
    context: &Context,
    mut entries: Vec<(Persistence, String)>,
    cascade: bool,
) -> Result<Vec<(Persistence, String)>> {
    if entries.iter().all(|(persistence, _)| *persistence == Persistence::Temporary) {
        return Ok(entries);
    }
    let snapshot = context.transaction.snapshot()?;
    for view in in_order(&snapshot, None) {
        let own = (Persistence::Stored, fold_case(&view.name));
        let (read, sql) = (needs(&view, &snapshot), view.view.as_ref().map_or("", |it| &it.sql));
        let is_needed = |(persistence, key): &&(Persistence, String)| {
            *persistence == Persistence::Stored && (read.contains(key) || calls_macro(sql, &snapshot, key))
        };
        let needed = entries.iter().find(is_needed).and_then(|(_, key)| snapshot.stored.get(key));
        match needed.filter(|_| !entries.contains(&own)) {
            Some(needed) if !cascade => {
                return Err(Error::sql(format!(
                    "materialized view {} needs {} {}; CASCADE drops both",
                    view.name,
                    needed.kind(),
                    needed.name()
                )));
            }
            Some(_) => {
                context.notice(format!("materialized view {} is dropped too", view.name));
                entries.push(own);
            }
            None => {}
        }
    }
    Ok(entries)
}
