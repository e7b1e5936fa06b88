//! Replaying a transaction's changes on top of what others have committed since it began.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::catalog::{Catalog, Entry, Table, keys_in_schema};
use crate::common::{Error, ErrorKind, Result};

/// `latest` with the difference between `base` and `mine` applied. Both sides may have changed
/// one entry only if both just appended to it.
pub(crate) fn rebase(base: &Catalog, mine: &Catalog, latest: &Catalog) -> Result<Catalog> {
    let mut result = latest.clone();
    for name in changed_names(base, mine) {
        let base = base.get(name);
        let mine = mine.get(name);
        let theirs = latest.get(name);
        let merged = if same(base, theirs) {
            mine.cloned()
        } else {
            Some(merge_appends(base, mine, theirs).ok_or_else(|| conflict(mine.or(base), name))?)
        };
        match merged {
            Some(entry) => result.insert(name.clone(), entry),
            None => result.remove(name),
        };
    }
    // One side may have added to a schema that the other has dropped, or taken a name that its new schema would hold.
    for (with, without) in [(mine, latest), (latest, mine)] {
        for (key, schema) in with.iter().filter(|(key, _)| !without.contains_key(*key)) {
            let Entry::Schema(name) = schema else { continue };
            let strays = keys_in_schema(if result.contains_key(key) { without } else { &result }, name);
            if strays.iter().any(|key| result.contains_key(*key)) {
                return Err(conflict(Some(schema), key));
            }
        }
    }
    Ok(result)
}

pub(crate) fn changed_names<'a>(before: &'a Catalog, after: &'a Catalog) -> BTreeSet<&'a String> {
    before.keys().chain(after.keys()).filter(|name| !same(before.get(*name), after.get(*name))).collect()
}

pub(crate) fn conflict(entry: Option<&Entry>, name: &str) -> Error {
    let (kind, name) = entry.map_or(("table", name), |entry| (entry.kind(), entry.name()));
    let message =
        format!("write conflict: another writer changed {kind} {name} first; nothing was written, try again");
    Error::new(ErrorKind::Conflict, message)
}

fn same(a: Option<&Entry>, b: Option<&Entry>) -> bool {
    match (a, b) {
        (None, None) => true,
        (Some(Entry::Table(a)), Some(Entry::Table(b))) => {
            // An append that was compacted may leave as many parts as there were.
            let have_same_files = || a.files().map(|it| &it.name).eq(b.files().map(|it| &it.name));
            Arc::ptr_eq(a, b) || a.lineage == b.lineage && a.parts.len() == b.parts.len() && have_same_files()
        }
        (Some(Entry::View(a)), Some(Entry::View(b))) => a == b,
        (Some(Entry::Macro(a)), Some(Entry::Macro(b))) => a == b,
        (Some(Entry::Schema(a)), Some(Entry::Schema(b))) => a == b,
        _ => false,
    }
}

fn merge_appends(base: Option<&Entry>, mine: Option<&Entry>, theirs: Option<&Entry>) -> Option<Entry> {
    let (Entry::Table(base), Entry::Table(mine), Entry::Table(theirs)) = (base?, mine?, theirs?) else {
        return None;
    };
    if mine.lineage != base.lineage || theirs.lineage != base.lineage {
        return None;
    }
    let mut merged = Table::clone(theirs);
    merged.parts.extend_from_slice(mine.parts.get(base.parts.len()..)?);
    merged.loads.recent.extend(mine.loads.uncommitted().cloned());
    Some(Entry::Table(Arc::new(merged)))
}
