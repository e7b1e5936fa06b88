//! Which call of `surrogate_key_int64` goes on with which stored keys, now that the query may be another.

use crate::catalog::{Column, KeyMap, widen};

/// A map for each of the empty ones that are `wanted`, and then those that only keep a counter. Also tells whether a call
/// has lost its keys.
pub(super) fn carried_over(mut stored: Vec<KeyMap>, wanted: &[KeyMap]) -> (Vec<KeyMap>, bool) {
    let unused_key = stored.iter().map(|map| map.next_key).max().unwrap_or(0);
    let same_origin =
        |call: &KeyMap| stored.iter().position(|map| map.origin == call.origin).map(|at| stored.remove(at));
    let mut found: Vec<_> = wanted.iter().map(same_origin).collect();
    // So a call stays itself when a column is renamed.
    let (orphans, mut spare): (Vec<_>, Vec<_>) = stored.into_iter().partition(|map| !map.columns.is_empty());
    let unmatched: Vec<_> = found.iter_mut().filter(|it| it.is_none()).collect();
    let mut has_lost = false;
    if unmatched.len() == orphans.len() {
        unmatched.into_iter().zip(orphans).for_each(|(call, map)| *call = Some(map));
    } else {
        has_lost = !unmatched.is_empty() && !orphans.is_empty();
        spare.extend(orphans);
    }

    let mut maps = Vec::new();
    for (call, old) in wanted.iter().zip(found) {
        let KeyMap { columns, next_key, mut parts, .. } =
            old.unwrap_or_else(|| KeyMap { next_key: unused_key, ..call.clone() });
        if columns.len() != call.columns.len() || !columns.iter().zip(&call.columns).all(stays_apart) {
            has_lost |= !parts.is_empty();
            parts.clear();
        }
        maps.push(KeyMap { next_key, parts, ..call.clone() });
    }
    let highest = spare.iter().map(|map| map.next_key).max();
    maps.extend(highest.map(|next_key| KeyMap { next_key, ..KeyMap::default() }));
    (maps, has_lost)
}

/// Whether different values are still different in the new type.
fn stays_apart((old, new): (&Column, &Column)) -> bool {
    let [old, new] = [old, new].map(|it| it.data_type.to_arrow());
    old.is_integer() && new.is_string() || widen(&old, &new) == Some(new)
}
