//! Finding a table again as a materialized view last read it.

use std::sync::Arc;

use super::log::{Manifest, Store};
use crate::catalog::{Catalog, Entry, SourceState, Table, tables_in};
use crate::common::Result;
use crate::io::Pin;

/// Notes a version for each state that a refresh has read: the new one, or else the one that the transaction began on.
pub(super) fn settle_views(catalog: &mut Catalog, version: u64, base: &Manifest) {
    let is_new =
        |table: &Table| table.view.iter().flat_map(|it| &it.sources).any(|it| it.uncommitted.is_some());
    if !tables_in(catalog).any(|table| is_new(table)) {
        return;
    }
    let candidates = [(version, &catalog.clone()), (base.version, &base.catalog)];
    for entry in catalog.values_mut() {
        let Entry::Table(table) = entry else { continue };
        if !is_new(table) {
            continue;
        }
        for source in Arc::make_mut(table).view.iter_mut().flat_map(|view| &mut view.sources) {
            let found = candidates.iter().find(|(_, catalog)| tables_in(catalog).any(|it| it.is_in(source)));
            (source.version, source.uncommitted) = (found.map(|(version, _)| *version), None);
        }
    }
}

impl Store {
    /// What `now` was in that state, and the pin that keeps its files. `None` if no version has it any longer.
    pub fn table_in(&self, now: &Table, state: &SourceState) -> Result<Option<(Arc<Table>, Option<Pin>)>> {
        if let Some((columns, parts)) = state.uncommitted.as_deref() {
            return Ok(Some((Arc::new(now.holding(columns.clone(), parts.clone())), None)));
        }
        // If `VACUUM` has removed that version, the oldest that is left may still have the same state.
        let kept = self.folder.versions()?;
        let Some(&version) = state.version.and_then(|version| kept.range(version..).next()) else {
            return Ok(None);
        };
        let Some(then) = self.kept_snapshot(version)? else { return Ok(None) };
        Ok(tables_in(&then.stored).find(|it| it.is_in(state)).map(|it| (it.clone(), then.pin.clone())))
    }
}
