//! What has changed since a view's last refresh, and whether the next can be incremental.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::recipe::Recipe;
use crate::catalog::{MaterializedView, Table};
use crate::common::Result;
use crate::io::Pin;
use crate::storage::{Difference, Store};

/// With fewer changed rows, neither method takes long.
const MANY_CHANGES: u64 = 1000;

pub(super) struct Survey {
    pub is_stale: bool,
    /// Why a refresh must compute every row.
    pub full_since: Option<String>,
    /// By the tables' keys.
    pub changes: BTreeMap<String, TableChange>,
}

pub(super) struct TableChange {
    pub old: Arc<Table>,
    pub rows: Difference,
    _pin: Option<Pin>,
}

impl Survey {
    pub fn of(store: &Arc<Store>, view: &MaterializedView, recipe: &Recipe) -> Result<Self> {
        let stale =
            |reason: String| Ok(Self { is_stale: true, full_since: Some(reason), changes: BTreeMap::new() });
        if let Some(reason) = &recipe.never_fresh {
            return stale(reason.clone());
        }
        let mut changes = BTreeMap::new();
        for (key, table) in &recipe.tables {
            let name = &table.name;
            let Some(state) = view.sources.iter().find(|state| state.id == table.id) else {
                return stale(format!("table {name} has replaced the one that the last refresh read"));
            };
            if table.is_in(state) {
                continue;
            }
            let Some((old, _pin)) = store.table_in(table, state)? else {
                return stale(match state.version {
                    Some(_) => format!("VACUUM or ERASE has removed the changes of table {name}"),
                    None => format!("table {name} changed after the last refresh, and before its commit"),
                });
            };
            if !old
                .columns
                .iter()
                .map(|it| (&it.name, &it.stored_as, &it.data_type))
                .eq(table.columns.iter().map(|it| (&it.name, &it.stored_as, &it.data_type)))
            {
                return stale(format!("table {name} has been altered"));
            }
            let rows = Difference::between(store, &old, table)?;
            if rows.len() > 0 {
                changes.insert(key.clone(), TableChange { old, rows, _pin });
            }
        }
        if view.fingerprint != recipe.fingerprint {
            return stale(
                "a view or macro in its query has changed, or the engine plans it otherwise".into(),
            );
        }
        let reaching = |key: &String| recipe.reach_all.get(key).cloned();
        let full_since = match changes.is_empty() {
            true if recipe.tables.keys().all(|key| reaching(key).is_some()) => {
                recipe.tables.keys().find_map(reaching)
            }
            true => None,
            false => changes.keys().find_map(reaching),
        };
        let changed: u64 = changes.values().map(|change| change.rows.len()).sum();
        let all: u64 = recipe.tables.values().map(|table| table.live_rows()).sum();
        let is_cheaper = changed >= MANY_CHANGES && 2 * changed >= all;
        let cheaper =
            || format!("that is cheaper, with {changed} rows deleted or inserted in tables of {all}");
        let full_since = recipe.refusal.clone().or(full_since).or_else(|| is_cheaper.then(cheaper));
        Ok(Self { is_stale: !changes.is_empty(), full_since, changes })
    }

    /// That of a refresh which has work to do.
    pub fn method(&self) -> &'static str {
        if self.full_since.is_some() { "full" } else { "incremental" }
    }
}
