//! An open database: finding and pinning its versions.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use super::changes::changes_between;
use super::file_cache::FileCache;
use super::folder::Folder;
use super::manifest::Manifest;
use super::new_file::NewFile;
use crate::catalog::{Catalog, Snapshot, Table, tables_in};
use crate::common::{Error, ErrorKind, Result, Samples, fold_case};
use crate::io::{FileLock, Pin, SpillFile, file_system_of, unless_missing};
use crate::parquet::{ColumnCache, Footer};

const MAX_CACHE_BYTES: usize = 1 << 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    ReadOnly,
    /// Creates the database if the folder is missing or empty.
    ReadWrite,
}

/// What another process must know of a database.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Whereabouts {
    root: PathBuf,
    version: u64,
    row_group_rows: usize,
}

pub(crate) struct Commit {
    pub version: u64,
    /// Microseconds since 1970, UTC.
    pub committed_at: i64,
    /// The tables and views that it created, changed or dropped.
    pub changed: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Store {
    pub folder: Folder,
    access: Access,
    /// Of the first row group in each new file.
    pub row_group_rows: usize,
    pub newest_seen: Mutex<Arc<Manifest>>,
    /// Transactions on one version share a pin, and so one open file.
    last_pin: Mutex<(u64, Weak<FileLock>)>,
    /// Spares the threads of one process a race that only one can win.
    pub committing: Mutex<()>,
    pub footers: FileCache<Footer>,
    pub deletion_vectors: FileCache<Arc<RoaringBitmap>>,
    /// For each state of a table.
    pub samples: FileCache<Arc<Samples>, 128>,
    pub columns: Arc<ColumnCache>,
    spill: Mutex<Weak<SpillFile>>,
}

impl Store {
    pub fn open(folder: Folder, access: Access, row_group_rows: usize) -> Result<Self> {
        if access == Access::ReadWrite && !folder.holds_database()? {
            folder.initialize()?;
        }
        // A database of a newer format is refused before anything is added to it.
        let newest = folder.read_newest()?;
        if access == Access::ReadWrite {
            folder.check_commits()?;
            folder.create_dir(&folder.data())?;
        }
        Ok(Self::at(folder, access, row_group_rows, newest))
    }

    fn at(folder: Folder, access: Access, row_group_rows: usize, newest: Manifest) -> Self {
        let newest_seen = Mutex::new(Arc::new(newest));
        let (last_pin, committing, footers, deletion_vectors, samples, columns, spill) = Default::default();
        Self {
            folder,
            access,
            row_group_rows,
            newest_seen,
            last_pin,
            committing,
            footers,
            deletion_vectors,
            samples,
            columns,
            spill,
        }
    }

    pub fn whereabouts(&self) -> Result<Whereabouts> {
        let root =
            self.folder.fs.full_path(self.root()).map_err(|cause| Error::io("find", self.root(), cause))?;
        Ok(Whereabouts {
            root,
            version: self.newest_seen.lock().version,
            row_group_rows: self.row_group_rows,
        })
    }

    /// For a process that reads and writes data files on behalf of another, which has the pin and commits.
    pub fn on_behalf(Whereabouts { root, version, row_group_rows }: &Whereabouts) -> Self {
        let folder = Folder::new(file_system_of(root), root);
        Self::at(folder, Access::ReadOnly, *row_group_rows, Manifest::empty(*version))
    }

    pub fn with_memory_limit(self, limit: usize) -> Self {
        let cache = ColumnCache::new((limit / 16).min(MAX_CACHE_BYTES), self.row_group_rows / 32);
        Self { columns: Arc::new(cache), ..self }
    }

    /// Drops what is kept in memory of the tables' rows.
    pub fn forget_values(&self) {
        self.columns.clear();
        self.samples.clear();
    }

    /// All temporary tables share one, which is closed when none has rows in it.
    pub fn spill_file(&self) -> Arc<SpillFile> {
        let mut shared = self.spill.lock();
        let file = shared.upgrade().unwrap_or_default();
        *shared = Arc::downgrade(&file);
        file
    }

    pub fn root(&self) -> &Path {
        &self.folder.root
    }

    pub fn check_writable(&self) -> Result<()> {
        match self.access {
            Access::ReadWrite => Ok(()),
            Access::ReadOnly => Err(Error::sql("the database is open read-only")),
        }
    }

    pub fn new_data_file(&self, extension: &str) -> Result<NewFile> {
        let version = self.newest_seen.lock().version;
        NewFile::create(&self.folder.fs, &self.folder.data(), version, extension)
    }

    /// The latest version, whichever process committed it.
    pub fn latest(&self) -> Result<Arc<Manifest>> {
        let mut seen = self.newest_seen.lock();
        let folder = &self.folder;
        loop {
            // Counting on is quicker than listing a long history.
            let mut version = seen.version;
            while folder.has_version(version + 1)? {
                version += 1;
            }
            // Old versions are removed oldest first, so the next one can only be gone if this one is too.
            if version == seen.version && folder.has_version(version)? {
                return Ok(seen.clone());
            }
            match folder.read_version(version)? {
                Some(newest) => {
                    *seen = Arc::new(newest);
                    return Ok(seen.clone());
                }
                None => *seen = Arc::new(folder.read_newest()?),
            }
        }
    }

    /// The same, unless a later manifest is lost: a query would then show old rows, and a write make the loss final.
    pub fn latest_unless_lost(&self) -> Result<Arc<Manifest>> {
        let committed = self.folder.last_commit().unwrap_or(0);
        if self.latest()?.version < committed {
            // Counting on stops at a gap.
            let newest = self.folder.read_newest()?;
            if newest.version < committed {
                return Err(self.folder.lost_commit(committed));
            }
            *self.newest_seen.lock() = Arc::new(newest);
        }
        self.latest()
    }

    pub fn pin_latest(&self) -> Result<(Arc<Manifest>, Pin)> {
        loop {
            let latest = self.latest_unless_lost()?;
            let mut last = self.last_pin.lock();
            let held = last.1.upgrade().filter(|pin| last.0 == latest.version && pin.is_held());
            if let Some(pin) = held.map_or_else(|| self.folder.pin(latest.version), |pin| Ok(Some(pin)))? {
                *last = (latest.version, Arc::downgrade(&pin));
                return Ok((latest, pin));
            }
        }
    }

    /// The stored tables and views as an earlier commit left them.
    pub fn snapshot_at(&self, version: u64) -> Result<Snapshot> {
        if let Some(snapshot) = self.kept_snapshot(version)? {
            return Ok(snapshot);
        }
        let newest = self.latest()?.version;
        Err(Error::sql(format!(
            "there is no version {version}; the latest is {newest}, and SHOW VERSIONS lists them"
        )))
    }

    pub fn kept_snapshot(&self, version: u64) -> Result<Option<Snapshot>> {
        let (Some(pin), Some(manifest)) = (self.folder.pin(version)?, self.folder.read_version(version)?)
        else {
            return Ok(None);
        };
        let latest = self.latest()?;
        let mut stored = manifest.catalog;
        let given_up: Vec<_> =
            tables_in(&stored).filter(|it| latest.erasures.has_given_up(it.id, version)).cloned().collect();
        given_up.iter().for_each(|table| _ = stored.remove(&fold_case(&table.name)));
        Ok(Some(Snapshot { stored, temporary: Catalog::new(), pin: Some(pin), given_up }))
    }

    /// Visits the tables of each version, the newest first.
    pub fn each_table_ever(&self, mut visit: impl FnMut(&Table)) -> Result<()> {
        for version in self.folder.versions()?.into_iter().rev() {
            let manifest = self.folder.read_version(version)?;
            manifest.iter().flat_map(|manifest| tables_in(&manifest.catalog)).for_each(|table| visit(table));
        }
        Ok(())
    }

    /// Every version that is kept, oldest first.
    pub fn history(&self) -> Result<Vec<Commit>> {
        let mut commits = Vec::new();
        let mut before = Catalog::new();
        for version in self.folder.versions()? {
            let Some(Manifest { committed_at, catalog, changes, .. }) = self.folder.read_version(version)?
            else {
                continue;
            };
            let changes = changes.unwrap_or_else(|| changes_between(&before, &catalog));
            let mut changed: Vec<_> = changes.into_iter().map(|change| change.name).collect();
            // Replacing a table changes two of one name.
            changed.dedup();
            commits.push(Commit { version, committed_at, changed });
            before = catalog;
        }
        Ok(commits)
    }

    /// Gives a lock unless the version is pinned, which keeps new readers out if it `is_to_go`. `None` if it is gone.
    pub fn try_lock(&self, version: u64, is_to_go: bool) -> Result<Option<Option<FileLock>>> {
        let path = self.folder.manifest_path(version);
        let fs = &self.folder.fs;
        let lock = unless_missing(if is_to_go { fs.try_lock_alone(&path) } else { fs.probe_lock(&path) })
            .map_err(|cause| Error::io("lock", &path, cause))?;
        let lapsed = lock.iter().flatten().flat_map(|lock| lock.lapsed()).collect::<Vec<_>>();
        if !lapsed.is_empty() {
            // A holder may only have been asleep, just before its commit. With that number taken, it looks at its lease again.
            let latest = self.latest()?;
            let draft = self.folder.write_draft(&latest.followed_by(latest.catalog.clone()))?;
            self.folder.publish(&draft, latest.version + 1)?;
            lapsed.into_iter().try_for_each(|lease| self.folder.remove(lease))?;
        }
        Ok(lock)
    }

    /// Empties the database and removes its history, unless that is being read. Other files in the folder stay.
    pub fn clear(&self) -> Result<()> {
        self.check_writable()?;
        let folder = &self.folder;
        let newest = self.latest()?.version;
        // Listed first, so that no file of a later commit is among them.
        let versions = folder.versions()?;
        let files = folder.written_files()?;
        // An empty version comes first, so that a crash never leaves the latest without its files.
        let empty = Manifest::empty(newest + 1);
        let draft = folder.write_draft(&empty)?;
        if !folder.publish(&draft, empty.version)? {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("another writer is using {}", self.root().display()),
            ));
        }
        folder.sync_dir(&folder.manifests())?;
        folder.note_last_commit(draft);
        for &version in versions.range(..=newest) {
            match self.try_lock(version, true)? {
                // A reader needs its files, so the rest is left to `VACUUM`.
                Some(None) => return Ok(()),
                _lock => folder.remove(&folder.manifest_path(version))?,
            }
        }
        files.iter().try_for_each(|(path, _)| folder.remove(path))
    }
}
