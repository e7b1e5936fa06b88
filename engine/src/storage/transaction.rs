//! Changes that are not committed yet. Statements may add to them side by side.

use std::collections::HashMap;
use std::ops::DerefMut;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};

use super::log::{Manifest, PendingFile, Store, changed_names, conflict, rebase};
use super::table::{RowIds, Written, delete_rows};
use super::upkeep::compact;
use crate::catalog::{
    Catalog, Entry, LoadRecord, Persistence, Snapshot, Subtable, Table, split_built_in_schema, unique_id,
};
use crate::common::{Error, Result, begin_to_finish, fold_case};

/// The temporary tables, views and macros of one connection.
#[derive(Debug, Clone, Default)]
pub(crate) struct TemporaryCatalog(Arc<Mutex<Catalog>>);

#[derive(Debug)]
pub(crate) struct Transaction {
    store: Arc<Store>,
    temporary: TemporaryCatalog,
    base: Arc<Manifest>,
    base_temporary: Catalog,
    state: Mutex<State>,
    table_locks: Mutex<HashMap<String, Arc<RwLock<()>>>>,
}

/// What a statement does to one subtable of a table.
pub(crate) struct Change {
    pub subtable: Subtable,
    pub deleted: RowIds,
    pub written: Written,
}

pub(crate) enum TableLock {
    Shared { _guard: OwnedRwLockReadGuard<()> },
    Exclusive { _guard: OwnedRwLockWriteGuard<()> },
}

#[derive(Debug)]
struct State {
    current: Snapshot,
    files: Vec<PendingFile>,
    ended: bool,
}

impl Transaction {
    pub fn begin(store: Arc<Store>, temporary: TemporaryCatalog) -> Result<Self> {
        let (base, pin) = store.pin_latest()?;
        let base_temporary = temporary.0.lock().clone();
        let current =
            Snapshot { stored: base.catalog.clone(), temporary: base_temporary.clone(), pin: Some(pin) };
        let state = Mutex::new(State { current, files: Vec::new(), ended: false });
        Ok(Self { store, temporary, base, base_temporary, state, table_locks: Mutex::default() })
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.store
    }

    /// The version this transaction began on, with the work of its finished statements.
    pub fn snapshot(&self) -> Result<Snapshot> {
        Ok(self.open_state()?.current.clone())
    }

    /// Makes the statements that change one table take turns, except appends to a table without
    /// keys. Take it before the snapshot.
    pub async fn lock_table(&self, name: &str, appends: bool) -> Result<TableLock> {
        let key = fold_case(split_built_in_schema(name).1);
        let lock = self.table_locks.lock().entry(key).or_default().clone();
        let has_keys = matches!(self.open_state()?.current.find(name), Some((_, Entry::Table(table))) if !table.keys.is_empty());
        Ok(match appends && !has_keys {
            true => TableLock::Shared { _guard: lock.read_owned().await },
            false => TableLock::Exclusive { _guard: lock.write_owned().await },
        })
    }

    /// Puts `altered` in the place of `seen`, under its own name. It gains the rows in `written`.
    pub fn alter(
        &self,
        persistence: Persistence,
        seen: &Table,
        mut altered: Table,
        written: Written,
    ) -> Result<()> {
        let mut state = self.state_to_change()?;
        state.table_mut(persistence, seen, |now| now.lineage == seen.lineage)?;
        let old_key = fold_case(&seen.name);
        let new_key = fold_case(&altered.name);
        let catalog = state.current.catalog_mut(persistence);
        if let Some(other) = catalog.get(&new_key).filter(|_| new_key != old_key) {
            return Err(Error::sql(format!("{} {} already exists", other.kind(), other.name())));
        }
        altered.parts.extend(written.parts);
        catalog.remove(&old_key);
        catalog.insert(new_key, Entry::Table(Arc::new(altered)));
        state.files.extend(written.files);
        Ok(())
    }

    /// Adds an entry. A table starts with the rows in `written`.
    pub fn create(
        &self,
        persistence: Persistence,
        mut entry: Entry,
        written: Written,
        replace: bool,
    ) -> Result<()> {
        let mut state = self.state_to_change()?;
        let catalog = state.current.catalog_mut(persistence);
        let key = entry.key();
        if catalog.contains_key(&key) && !replace {
            return Err(conflict(Some(&entry), &key));
        }
        if let Entry::Table(table) = &mut entry {
            Arc::make_mut(table).parts = written.parts;
        }
        catalog.insert(key, entry);
        state.files.extend(written.files);
        Ok(())
    }

    /// Takes the entries' keys.
    pub fn remove(&self, entries: &[(Persistence, String)]) -> Result<()> {
        let mut state = self.state_to_change()?;
        for (persistence, key) in entries {
            state.current.catalog_mut(*persistence).remove(key);
        }
        Ok(())
    }

    /// A plain insert, which never conflicts with another. `seen` is the table as the statement saw it.
    pub fn append(&self, persistence: Persistence, seen: &Table, written: Written) -> Result<()> {
        let mut state = self.state_to_change()?;
        state.table_mut(persistence, seen, |now| now.columns == seen.columns)?.parts.extend(written.parts);
        state.files.extend(written.files);
        Ok(())
    }

    /// Puts `table` with the changes in the place of `seen`, whose rows it has and whose definition it may widen.
    /// Without `seen` the table is new.
    pub fn modify(
        &self,
        persistence: Persistence,
        seen: Option<&Table>,
        table: &Table,
        changes: Vec<Change>,
    ) -> Result<()> {
        let is_idle = |change: &Change| change.deleted.is_empty() && change.written.parts.is_empty();
        if changes.iter().all(is_idle) && seen.is_some_and(|seen| seen.has_definition_of(table)) {
            return Ok(());
        }
        let mut table = Table { lineage: unique_id()?, ..table.clone() };
        let mut files = Vec::new();
        for Change { subtable, deleted, written } in changes {
            let Some(parts) = table.parts_of(subtable) else { continue };
            *parts = delete_rows(&self.store, parts, &deleted, &mut files)?;
            parts.extend(written.parts);
            files.extend(written.files);
            let hidden = table.history.as_ref().map(|history| table.subtable(subtable, &history.rules));
            let compacted = compact(&self.store, hidden.as_ref().unwrap_or(&table), &mut files)?;
            if let Some(parts) = table.parts_of(subtable) {
                *parts = compacted;
            }
        }
        let mut state = self.state_to_change()?;
        let key = fold_case(&table.name);
        match seen {
            Some(seen) => _ = state.table_mut(persistence, seen, |now| now.lineage == seen.lineage)?,
            None if state.current.find_in(persistence, &key).is_some() => {
                return Err(conflict(None, &table.name));
            }
            None => {}
        }
        state.current.catalog_mut(persistence).insert(key, Entry::Table(Arc::new(table)));
        state.files.extend(files);
        Ok(())
    }

    /// Follows the change that the load has made, while the statement still has its turn.
    pub fn record_load(&self, persistence: Persistence, table: &str, load: LoadRecord) -> Result<()> {
        if let Some(Entry::Table(table)) =
            self.open_state()?.current.catalog_mut(persistence).get_mut(&fold_case(table))
        {
            Arc::make_mut(table).loads.recent.push(Arc::new(load));
        }
        Ok(())
    }

    /// A statement that has been interrupted changes nothing.
    fn state_to_change(&self) -> Result<impl DerefMut<Target = State>> {
        begin_to_finish().and_then(|()| self.open_state())
    }

    /// Ends the transaction, whether or not it succeeds.
    pub fn commit(&self) -> Result<()> {
        let mut state = self.open_state()?;
        state.ended = true;
        let State { current, files, .. } = &mut *state;
        let mut temporary = None;
        if !changed_names(&self.base_temporary, &current.temporary).is_empty() {
            let catalog = self.temporary.0.lock();
            temporary = Some((rebase(&self.base_temporary, &current.temporary, &catalog)?, catalog));
        }
        if !changed_names(&self.base.catalog, &current.stored).is_empty() {
            self.store.commit(&self.base, &current.stored, files)?;
        }
        if let Some((rebased, mut catalog)) = temporary {
            *catalog = rebased;
        }
        Ok(())
    }

    /// Its files are removed once the last result that reads them is dropped.
    pub fn rollback(&self) -> Result<()> {
        self.open_state()?.ended = true;
        Ok(())
    }

    fn open_state(&self) -> Result<MutexGuard<'_, State>> {
        let state = self.state.lock();
        if state.ended { Err(Error::sql("the transaction has ended")) } else { Ok(state) }
    }
}

impl State {
    fn table_mut(
        &mut self,
        persistence: Persistence,
        seen: &Table,
        still_fits: impl Fn(&Table) -> bool,
    ) -> Result<&mut Table> {
        match self.current.catalog_mut(persistence).get_mut(&fold_case(&seen.name)) {
            Some(Entry::Table(table)) if still_fits(table) => Ok(Arc::make_mut(table)),
            _ => Err(conflict(None, &seen.name)),
        }
    }
}
