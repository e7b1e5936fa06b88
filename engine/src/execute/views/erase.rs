//! `ERASE` in the materialized views that may hold the rows, or did.

use std::collections::{BTreeMap, BTreeSet};

use super::dependents::{in_order, needs, note_rewrite};
use super::update::{Reason, update};
use crate::catalog::{Persistence, Snapshot, Table, tables_in};
use crate::common::{Result, fold_case};
use crate::execute::context::Context;
use crate::storage::Rewrite;

/// Refreshes each view that reads a table in `given_up`, which gains their ids and names.
pub(in crate::execute) async fn erase_from_views(
    context: &Context,
    before: &Snapshot,
    purged: &[Rewrite],
    given_up: &mut BTreeMap<u64, String>,
) -> Result<Vec<Rewrite>> {
    let mut snapshot = before.without_temporary();
    for rewrite in purged.iter().filter(|it| it.persistence == Persistence::Stored) {
        note_rewrite(&mut snapshot, rewrite);
    }
    let mut readers = BTreeMap::<u64, BTreeMap<u64, String>>::new();
    let mut seen = BTreeSet::new();
    let mut note_reader = |table: &Table| {
        let Some(view) = &table.view else { return };
        // A view that reads earlier versions has no record of them, but their names.
        let names = if seen.insert(table.id) { needs(table, before) } else { BTreeSet::new() };
        let named =
            tables_in(&before.stored).filter(|it| names.contains(&fold_case(&it.name))).map(|it| it.id);
        for source in view.sources.iter().map(|source| source.id).chain(named) {
            readers.entry(source).or_default().entry(table.id).or_insert_with(|| table.name.clone());
        }
    };
    let views = in_order(&snapshot, None);
    views.iter().for_each(|view| note_reader(view));
    context.transaction.store().each_table_ever(note_reader)?;

    while let Some(more) = given_up.keys().find_map(|id| readers.remove(id)) {
        given_up.extend(more);
    }
    let mut rewrites = Vec::new();
    for view in views.into_iter().filter(|view| given_up.contains_key(&view.id)) {
        let updated = update(context, &snapshot, &view, Reason::Erasure).await;
        let updated =
            updated.map_err(|error| error.advice("ERASE must refresh that view, so mend it or drop it"))?;
        context.notice(format!("materialized view {} is refreshed", view.name));
        updated.rewrite.iter().for_each(|rewrite| note_rewrite(&mut snapshot, rewrite));
        rewrites.extend(updated.rewrite);
    }
    Ok(rewrites)
}
