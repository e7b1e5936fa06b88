//! Opening a database.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, thread};

use datafusion::execution::SessionState;
use parking_lot::Mutex;

use super::Connection;
use super::runtime::{Runtime, wait};
use super::session::build_session;
use super::session_pool::SessionPool;
use crate::common::{Error, Planning, Result, Tuning, default_memory_limit};
use crate::execute::{ExportOptions, export};
use crate::io::{FileSystem, TemporaryFolder, file_system_of, is_url};
use crate::spread::{Catalogue, Cluster, Spreader};
use crate::storage::{Access, CheckReport, Folder, Store};

/// A folder of tables, and the threads that query it. Clones share both.
///
/// Any number of processes may have one database open, for reading and for writing.
#[derive(Clone)]
pub struct Database(Arc<Shared>);

struct Shared {
    store: Arc<Store>,
    sessions: Mutex<SessionPool>,
    runtime: Runtime,
    /// Removed when the database is dropped.
    _temporary_folder: Option<TemporaryFolder>,
}

impl Database {
    /// Opens the database in a folder or at a bucket's URL, or creates one if the folder is missing or empty.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        OpenOptions::new().open(path)
    }

    /// Creates a database that is removed when the last handle to it is dropped.
    pub fn temporary() -> Result<Self> {
        OpenOptions::new().open_temporary()
    }

    /// Whether a folder holds a database.
    pub fn exists(path: impl AsRef<Path>) -> Result<bool> {
        Folder::new(file_system_of(path.as_ref()), path.as_ref()).holds_database()
    }

    /// Reads every file of every version that is kept, and holds it against its size and checksum. It needs no open
    /// database, since a damaged one may not open, and others may go on writing.
    pub fn check(path: impl AsRef<Path>) -> Result<CheckReport> {
        Folder::new(file_system_of(path.as_ref()), path.as_ref()).check()
    }

    /// Starts a session.
    pub fn connect(&self) -> Connection {
        Connection::new(self.clone())
    }

    /// Writes each table of the latest version to `<folder>/<Table>/`, and returns the tables' names and row
    /// counts. If this fails, the folder stays as it was.
    pub fn export(
        &self,
        folder: impl AsRef<Path>,
        options: impl Into<ExportOptions>,
    ) -> Result<Vec<(String, u64)>> {
        wait(self.runtime().spawn(export(self.store().clone(), folder.as_ref().into(), options.into())))?
    }

    pub(super) fn store(&self) -> &Arc<Store> {
        &self.0.store
    }

    pub(super) fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }

    pub(super) fn sessions(&self) -> &Mutex<SessionPool> {
        &self.0.sessions
    }

    /// How many of its threads, or of its cluster's tasks, can work at once.
    pub fn threads(&self) -> usize {
        Tuning::of(self.session().config()).threads
    }

    /// Whether it is in a folder and has no cluster, so that statements seldom wait for anything but its threads.
    pub fn is_local(&self) -> bool {
        !is_url(self.store().root()) && Spreader::of(&self.session()).is_none()
    }

    pub(super) fn session(&self) -> Arc<SessionState> {
        self.0.sessions.lock().lend()
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Database").field(&self.0.store.root()).finish()
    }
}

/// How to open a [`Database`].
#[derive(Debug, Clone)]
#[must_use]
pub struct OpenOptions {
    threads: Option<NonZeroUsize>,
    memory_limit: Option<usize>,
    planning: Planning,
    access: Access,
    overwrite: bool,
    cluster: Option<Arc<dyn Cluster>>,
    /// Tests give one that fails.
    fs: Option<Arc<dyn FileSystem>>,
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self {
            threads: None,
            memory_limit: None,
            planning: Planning::Auto,
            access: Access::ReadWrite,
            overwrite: false,
            cluster: None,
            fs: None,
        }
    }
}

impl OpenOptions {
    /// For reading and writing, on every core.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many threads run statements.
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// How many bytes of rows all statements and temporary tables may hold. The default is 80% of the memory on
    /// Linux, and no limit elsewhere. Work that does not fit spills to the system's temporary folder, or fails
    /// with [`ErrorKind::Memory`](crate::ErrorKind::Memory).
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// How statements are planned. Only a test wants another way than the default.
    pub fn planning(self, planning: Planning) -> Self {
        Self { planning, ..self }
    }

    /// Never writes to the folder, which must hold a database. Temporary tables still work.
    pub fn read_only(self, read_only: bool) -> Self {
        Self { access: if read_only { Access::ReadOnly } else { Access::ReadWrite }, ..self }
    }

    /// Discards all that the database holds. Files that are not the database's are never touched.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Runs the large parts of statements there. Its machines must reach the database and all files by the same paths.
    pub fn cluster(self, cluster: Arc<dyn Cluster>) -> Self {
        Self { cluster: Some(cluster), ..self }
    }

    fn folder(&self, path: &Path) -> Folder {
        Folder::new(self.fs.clone().unwrap_or_else(|| file_system_of(path)), path)
    }

    #[cfg(test)]
    pub(crate) fn file_system(self, fs: Arc<dyn FileSystem>) -> Self {
        Self { fs: Some(fs), ..self }
    }

    /// See [`Database::open`].
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Database> {
        let store = Store::open(self.folder(path.as_ref()), self.access, self.planning.row_group_rows())?;
        if self.overwrite {
            store.clear()?;
        }
        // An `ERASE` may have been killed. If this fails, the database is still whole, and `VACUUM` tells why.
        _ = store.finish_erasing();
        self.start(store, None)
    }

    /// See [`Database::temporary`].
    pub fn open_temporary(&self) -> Result<Database> {
        let folder = TemporaryFolder::new("tpcdi-")
            .map_err(|e| Error::io("create a folder in", std::env::temp_dir(), e))?;
        let store =
            Store::open(self.folder(folder.path()), Access::ReadWrite, self.planning.row_group_rows())?;
        self.start(store, Some(folder))
    }

    fn start(&self, store: Store, temporary_folder: Option<TemporaryFolder>) -> Result<Database> {
        let threads =
            self.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let memory_limit = self.memory_limit.unwrap_or_else(default_memory_limit);
        let mut session = build_session(Tuning {
            planning: self.planning,
            threads,
            memory_limit,
            row_bytes: 0,
            task_memory: self.cluster.as_ref().map(|cluster| cluster.capacity().task_memory),
        })?;
        if let Some(cluster) = self.cluster.clone() {
            let functions = Arc::new(Catalogue::of(&session));
            session.config_mut().set_extension(Arc::new(Spreader { cluster, functions }));
        }
        Ok(Database(Arc::new(Shared {
            store: Arc::new(store.with_memory_limit(memory_limit)),
            sessions: Mutex::new(SessionPool::new(session)),
            runtime: Runtime::new(threads)?,
            _temporary_folder: temporary_folder,
        })))
    }
}
