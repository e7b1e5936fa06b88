//! Changes that are not committed yet. Statements may add to them side by side.

use std::collections::HashMap;
use std::ops::DerefMut;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};

use super::log::{Manifest, PendingFile, Store, changed_names, conflict, rebase};
use super::table::{RowIds, Written, delete_rows};
use super::temporary_files::keep_with_tables;
use super::upkeep::{compact, purge};
use crate::catalog::{
    Catalog, Entry, LoadRecord, Part, Persistence, Snapshot, Subtable, Table, split_built_in_schema,
    unique_id,
};
use crate::common::{Error, Result, begin_to_finish, fold_case};
use crate::io::Pin;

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

type Tidy = fn(&Arc<Store>, &Table, &mut Vec<PendingFile>) -> Result<Vec<Part>>;

/// What a statement does to one subtable of a table.
pub(crate) struct Change {
    pub subtable: Subtable,
    pub deleted: RowIds,
    pub written: Written,
}

/// A table with its changes made, which the transaction does not know of yet.
pub(crate) struct Rewrite {
    pub persistence: Persistence,
    /// `None` if the table is new.
    seen: Option<Arc<Table>>,
    pub table: Table,
    files: Vec<PendingFile>,
}

pub(crate) enum TableLock {
    Shared { _guard: OwnedRwLockReadGuard<()> },
    Exclusive { _guard: OwnedRwLockWriteGuard<()> },
}

#[derive(Debug)]
struct State {
    current: Snapshot,
    files: Vec<PendingFile>,
    /// The ids of the tables whose earlier versions end with the commit.
    given_up: Vec<u64>,
    /// Of earlier versions whose files the commit will name again.
    pins: Vec<Pin>,
    ended: bool,
}

impl Transaction {
    pub fn begin(store: Arc<Store>, temporary: TemporaryCatalog) -> Result<Self> {
        let (base, pin) = store.pin_latest()?;
        let base_temporary = temporary.0.lock().clone();
        let current = Snapshot {
            stored: base.catalog.clone(),
            temporary: base_temporary.clone(),
            pin: Some(pin),
            given_up: Vec::new(),
        };
        let state = Mutex::new(State {
            current,
            files: Vec::new(),
            given_up: Vec::new(),
            pins: Vec::new(),
            ended: false,
        });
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

    /// A plain insert, which conflicts with no other unless it `claims_files` that may be loaded only once.
    /// `seen` is the table as the statement saw it.
    pub fn append(
        &self,
        persistence: Persistence,
        seen: &Table,
        written: Written,
        claims_files: bool,
    ) -> Result<()> {
        let lineage = claims_files.then(unique_id).transpose()?;
        let mut state = self.state_to_change()?;
        let still_fits =
            |now: &Table| now.columns == seen.columns && (!claims_files || now.lineage == seen.lineage);
        let table = state.table_mut(persistence, seen, still_fits)?;
        table.parts.extend(written.parts);
        table.lineage = lineage.unwrap_or(table.lineage);
        state.files.extend(written.files);
        Ok(())
    }

    /// Puts `table` with the changes in the place of `seen`, whose rows it has and whose definition it may widen.
    /// Without `seen` the table is new. Tells whether that has changed anything.
    pub fn modify(
        &self,
        persistence: Persistence,
        seen: Option<&Arc<Table>>,
        table: &Table,
        changes: Vec<Change>,
    ) -> Result<bool> {
        let is_idle = |change: &Change| change.deleted.is_empty() && change.written.parts.is_empty();
        if changes.iter().all(is_idle) && seen.is_some_and(|seen| seen.has_definition_of(table)) {
            return Ok(false);
        }
        self.put(vec![self.rewrite(persistence, seen, table, changes, compact)?], Vec::new(), None)
            .map(|()| true)
    }

    /// As `modify`, for a table as it was in the version that `pin` keeps.
    pub fn restore(
        &self,
        seen: Option<&Arc<Table>>,
        table: &Table,
        changes: Vec<Change>,
        pin: Option<Pin>,
    ) -> Result<()> {
        self.put(vec![self.rewrite(Persistence::Stored, seen, table, changes, compact)?], Vec::new(), pin)
    }

    /// The table without the deleted rows, and without any file that holds one.
    pub fn purged(
        &self,
        persistence: Persistence,
        table: &Arc<Table>,
        deleted: Vec<(Subtable, RowIds)>,
    ) -> Result<Rewrite> {
        let change = |(subtable, deleted)| Change { subtable, deleted, written: Written::default() };
        self.rewrite(persistence, Some(table), table, deleted.into_iter().map(change).collect(), purge)
    }

    /// A materialized view with its changes made. With `purges`, no file is left that holds a deleted row.
    pub fn refreshed(
        &self,
        seen: Option<&Arc<Table>>,
        view: &Table,
        changes: Vec<Change>,
        purges: bool,
    ) -> Result<Rewrite> {
        self.rewrite(Persistence::Stored, seen, view, changes, if purges { purge } else { compact })
    }

    /// All or none.
    pub fn put_all(&self, rewrites: Vec<Rewrite>) -> Result<()> {
        self.put(rewrites, Vec::new(), None)
    }

    /// The commit will also give up the earlier versions of the tables with these ids, and remove their files.
    pub fn erase(&self, purged: Vec<Rewrite>, given_up: Vec<u64>) -> Result<()> {
        self.put(purged, given_up, None)
    }

    fn rewrite(
        &self,
        persistence: Persistence,
        seen: Option<&Arc<Table>>,
        table: &Table,
        changes: Vec<Change>,
        tidy: Tidy,
    ) -> Result<Rewrite> {
        let mut table = Table { lineage: unique_id()?, ..table.clone() };
        let mut files = Vec::new();
        for Change { subtable, deleted, written } in changes {
            let Some(parts) = table.parts_of(subtable) else { continue };
            *parts = delete_rows(&self.store, parts, &deleted, &mut files)?;
            parts.extend(written.parts);
            files.extend(written.files);
            let tidied = tidy(&self.store, &table.stored_form(subtable), &mut files)?;
            if let Some(parts) = table.parts_of(subtable) {
                *parts = tidied;
            }
        }
        Ok(Rewrite { persistence, seen: seen.cloned(), table, files })
    }

    fn put(&self, rewrites: Vec<Rewrite>, given_up: Vec<u64>, pin: Option<Pin>) -> Result<()> {
        let mut state = self.state_to_change()?;
        for Rewrite { persistence, seen, table, .. } in &rewrites {
            let is_as_seen = match (state.current.find_in(*persistence, &table.name), seen) {
                (Some(Entry::Table(now)), Some(seen)) => {
                    now.lineage == seen.lineage && now.parts.len() == seen.parts.len()
                }
                (now, seen) => now.is_none() && seen.is_none(),
            };
            if !is_as_seen {
                return Err(conflict(None, &table.name));
            }
        }
        for Rewrite { persistence, table, files, .. } in rewrites {
            state
                .current
                .catalog_mut(persistence)
                .insert(fold_case(&table.name), Entry::Table(Arc::new(table)));
            state.files.extend(files);
        }
        state.given_up.extend(given_up);
        state.pins.extend(pin);
        Ok(())
    }

    /// Follows the change that the load has made, while the statement still has its turn.
    pub fn record_load(
        &self,
        persistence: Persistence,
        table: &str,
        load: LoadRecord,
        is_only_change: bool,
    ) -> Result<()> {
        let lineage = is_only_change.then(unique_id).transpose()?;
        if let Some(Entry::Table(table)) =
            self.open_state()?.current.catalog_mut(persistence).get_mut(&fold_case(table))
        {
            let table = Arc::make_mut(table);
            table.loads.recent.push(Arc::new(load));
            table.lineage = lineage.unwrap_or(table.lineage);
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
        let State { current, files, given_up, pins, .. } = &mut *state;
        let mut temporary = None;
        if !changed_names(&self.base_temporary, &current.temporary).is_empty() {
            keep_with_tables(&mut current.temporary, files, current.pin.as_ref());
            let catalog = self.temporary.0.lock();
            temporary = Some((rebase(&self.base_temporary, &current.temporary, &catalog)?, catalog));
        }
        if !changed_names(&self.base.catalog, &current.stored).is_empty() {
            let pins: Vec<_> = current.pin.iter().chain(&*pins).collect();
            self.store.commit(&self.base, &current.stored, files, given_up, &pins)?;
        }
        if let Some((rebased, mut catalog)) = temporary {
            *catalog = rebased;
        }
        if given_up.is_empty() {
            return Ok(());
        }
        // With its own pin, what killed writers have left would look like work in progress.
        (current.pin, *pins, *files) = Default::default();
        let unfinished = |error: Error| {
            error.context("the erasure is committed, but its files stay until a VACUUM can remove them")
        };
        self.store.finish_erasing().map_err(unfinished)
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
