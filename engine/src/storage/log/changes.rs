//! What a commit did to each table and view.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::rebase::changed_names;
use crate::catalog::{Catalog, Entry};

/// A deletion vector counts as a file, so deleting rows removes the old one and adds a new one.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EntryChange {
    /// After the commit, unless that dropped it.
    pub name: String,
    /// A view has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    added: Vec<String>,
    removed: Vec<String>,
}

/// In the order of their names.
pub(super) fn changes_between(before: &Catalog, after: &Catalog) -> Vec<EntryChange> {
    let mut sides = BTreeMap::<_, [Option<&Entry>; 2]>::new();
    for key in changed_names(before, after) {
        for (side, catalog) in [before, after].into_iter().enumerate() {
            let Some(entry) = catalog.get(key) else { continue };
            // A table is followed through a change of its name.
            sides.entry(id_of(entry).ok_or(key)).or_default()[side] = Some(entry);
        }
    }
    let change = |[before, after]: [Option<&Entry>; 2]| {
        let entry = after.or(before)?;
        let old = files_of(before);
        let new = files_of(after);
        Some(EntryChange {
            name: entry.name().into(),
            id: id_of(entry),
            added: new.difference(&old).map(|&name| name.into()).collect(),
            removed: old.difference(&new).map(|&name| name.into()).collect(),
        })
    };
    let mut changes: Vec<_> = sides.into_values().filter_map(change).collect();
    changes.sort_by_cached_key(|change| change.name.to_lowercase());
    changes
}

fn id_of(entry: &Entry) -> Option<u64> {
    if let Entry::Table(table) = entry { Some(table.id) } else { None }
}

fn files_of(entry: Option<&Entry>) -> BTreeSet<&str> {
    match entry {
        Some(Entry::Table(table)) => table.files().map(|file| &*file.name).collect(),
        _ => BTreeSet::new(),
    }
}
