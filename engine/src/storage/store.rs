//! A database's folder: finding its latest version and committing the next.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parking_lot::Mutex;
use roaring::RoaringBitmap;

use super::catalog::{Catalog, Snapshot, StoredFile};
use super::fs::FileSystem;
use super::manifest::Manifest;
use super::new_file::{NewFile, PendingFile};
use super::rebase::{changed_names, rebase};
use crate::error::{Error, ErrorKind, Result};

const MANIFESTS: &str = "manifests";
const DATA: &str = "data";
/// The extension of a manifest that has no version number yet.
const DRAFT: &str = "draft";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    ReadOnly,
    /// Creates the database if the folder is missing or empty.
    ReadWrite,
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
    pub(super) fs: Arc<dyn FileSystem>,
    root: PathBuf,
    access: Access,
    newest_seen: Mutex<Arc<Manifest>>,
    /// Spares the threads of one process a race that only one can win.
    committing: Mutex<()>,
    pub(super) footers: FileCache<ArrowReaderMetadata>,
    pub(super) deletion_vectors: FileCache<Arc<RoaringBitmap>>,
}

impl Store {
    pub fn open(fs: Arc<dyn FileSystem>, root: &Path, access: Access) -> Result<Self> {
        if access == Access::ReadWrite {
            if newest_version(&*fs, root)?.is_none() {
                initialize(&fs, root)?;
            }
            create_dir(&*fs, &root.join(DATA))?;
        }
        let newest = read_newest(&*fs, root)?;
        Ok(Self {
            fs,
            root: root.into(),
            access,
            newest_seen: Mutex::new(Arc::new(newest)),
            committing: Mutex::default(),
            footers: FileCache::default(),
            deletion_vectors: FileCache::default(),
        })
    }

    pub fn exists(fs: &dyn FileSystem, root: &Path) -> Result<bool> {
        Ok(newest_version(fs, root)?.is_some())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn check_writable(&self) -> Result<()> {
        match self.access {
            Access::ReadWrite => Ok(()),
            Access::ReadOnly => Err(Error::sql("the database is open read-only")),
        }
    }

    pub(super) fn data_path(&self, file: &StoredFile) -> PathBuf {
        self.root.join(DATA).join(&file.name)
    }

    pub(super) fn new_data_file(&self, extension: &str) -> Result<NewFile> {
        NewFile::create(&self.fs, &self.root.join(DATA), extension)
    }

    /// The latest version, whichever process committed it.
    pub(super) fn latest(&self) -> Result<Arc<Manifest>> {
        let mut seen = self.newest_seen.lock();
        // Old versions are removed oldest first, so the next one can only be gone if this one is too.
        if self.has_version(seen.version + 1)? || !self.has_version(seen.version)? {
            *seen = Arc::new(read_newest(&*self.fs, &self.root)?);
        }
        Ok(seen.clone())
    }

    fn has_version(&self, version: u64) -> Result<bool> {
        let path = manifest_path(&self.root, version);
        self.fs.exists(&path).map_err(|cause| Error::io("look for", &path, cause))
    }

    /// The stored tables and views as an earlier commit left them.
    pub fn snapshot_at(&self, version: u64) -> Result<Snapshot> {
        if !self.has_version(version)? {
            let newest = self.latest()?.version;
            return Err(Error::sql(format!(
                "there is no version {version}; the latest is {newest}, and SHOW VERSIONS lists them"
            )));
        }
        Ok(Snapshot {
            stored: read_version(&*self.fs, &self.root, version)?.catalog,
            temporary: Catalog::new(),
        })
    }

    /// Every version that is kept, oldest first.
    pub fn history(&self) -> Result<Vec<Commit>> {
        let names = list(&*self.fs, &self.root.join(MANIFESTS))?;
        let versions: BTreeSet<_> = names.iter().filter_map(|name| Manifest::version_of(name)).collect();
        let mut before = Catalog::new();
        let commit = |version| {
            let Manifest { committed_at, catalog, .. } = read_version(&*self.fs, &self.root, version)?;
            let entries = changed_names(&before, &catalog)
                .into_iter()
                .filter_map(|key| catalog.get(key).or(before.get(key)));
            let changed = entries.map(|entry| entry.name().to_owned()).collect();
            before = catalog;
            Ok(Commit { version, committed_at, changed })
        };
        versions.into_iter().map(commit).collect()
    }

    /// Makes the difference between `base` and `changed` the next version. `files` are the new files it names.
    pub(super) fn commit(&self, base: &Manifest, changed: &Catalog, files: &mut [PendingFile]) -> Result<()> {
        self.check_writable()?;
        files.iter_mut().try_for_each(PendingFile::wait_until_synced)?;
        if !files.is_empty() {
            sync_dir(&*self.fs, &self.root.join(DATA))?;
        }
        let _committing = self.committing.lock();
        let manifest = loop {
            let latest = self.latest()?;
            if latest.emptied_at > base.version {
                return Err(self.replaced());
            }
            let manifest = latest.followed_by(rebase(&base.catalog, changed, &latest.catalog)?);
            let draft = write_draft(&self.fs, &self.root, &manifest)?;
            // Even a link that reports an error may have been made, so from here the files must stay.
            files.iter_mut().for_each(|file| file.keep = true);
            if publish(&*self.fs, &self.root, &draft, manifest.version)? {
                break manifest;
            }
            files.iter_mut().for_each(|file| file.keep = false);
        };
        let visible = |error: Error| error.context("the commit is visible, but may not survive a power cut");
        // The number may have been free only because the history was removed a moment ago.
        if !self.has_version(manifest.version - 1).map_err(visible)? {
            remove(&*self.fs, &manifest_path(&self.root, manifest.version))?;
            return Err(self.replaced());
        }
        sync_dir(&*self.fs, &self.root.join(MANIFESTS)).map_err(visible)?;
        let mut seen = self.newest_seen.lock();
        if seen.version < manifest.version {
            *seen = Arc::new(manifest);
        }
        Ok(())
    }

    fn replaced(&self) -> Error {
        let root = self.root.display();
        let message = format!("write conflict: the database in {root} was replaced; nothing was written");
        Error::new(ErrorKind::Conflict, message)
    }

    /// Empties the database and removes its history. Other files in the folder stay.
    pub fn clear(&self) -> Result<()> {
        self.check_writable()?;
        let (fs, root, newest) = (&self.fs, &self.root, self.latest()?.version);
        // Listed first, so that no file of a later commit is among them.
        let is_old = |name: &str| Manifest::version_of(name).is_some_and(|version| version <= newest);
        let mut old_files = Vec::new();
        for folder in [root.join(MANIFESTS), root.join(DATA)] {
            let mut names = list(&**fs, &folder)?;
            names.retain(|name| is_old(name) || NewFile::is_name(name));
            names.sort();
            old_files.extend(names.iter().map(|name| folder.join(name)));
        }
        // An empty version comes first, so that a crash never leaves a manifest without its files.
        let empty = Manifest::empty(newest + 1);
        if !publish(&**fs, root, &write_draft(fs, root, &empty)?, empty.version)? {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("another writer is using {}", root.display()),
            ));
        }
        sync_dir(&**fs, &root.join(MANIFESTS))?;
        old_files.iter().try_for_each(|path| remove(&**fs, path))
    }
}

/// Another process may have removed it first.
fn remove(fs: &dyn FileSystem, path: &Path) -> Result<()> {
    match fs.remove(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Error::io("remove", path, cause)),
        _ => Ok(()),
    }
}

fn manifest_path(root: &Path, version: u64) -> PathBuf {
    root.join(MANIFESTS).join(Manifest::file_name(version))
}

/// A missing folder is empty.
fn list(fs: &dyn FileSystem, folder: &Path) -> Result<Vec<String>> {
    match fs.list(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        listed => listed.map_err(|cause| Error::io("list", folder, cause)),
    }
}

fn sync_dir(fs: &dyn FileSystem, folder: &Path) -> Result<()> {
    fs.sync_dir(folder).map_err(|cause| Error::io("sync", folder, cause))
}

/// Creates a folder and its parents, durably.
fn create_dir(fs: &dyn FileSystem, folder: &Path) -> Result<()> {
    if fs.exists(folder).map_err(|cause| Error::io("look for", folder, cause))? {
        return Ok(());
    }
    let parent = folder.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
    create_dir(fs, parent)?;
    match fs.create_dir(folder) {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => Err(Error::io("create", folder, cause)),
        _ => sync_dir(fs, parent),
    }
}

fn newest_version(fs: &dyn FileSystem, root: &Path) -> Result<Option<u64>> {
    if !list(fs, root)?.iter().any(|name| name == MANIFESTS) {
        return Ok(None);
    }
    Ok(list(fs, &root.join(MANIFESTS))?.iter().filter_map(|name| Manifest::version_of(name)).max())
}

fn read_newest(fs: &dyn FileSystem, root: &Path) -> Result<Manifest> {
    let Some(version) = newest_version(fs, root)? else {
        return Err(Error::new(ErrorKind::Storage, format!("there is no database in {}", root.display())));
    };
    read_version(fs, root, version)
}

fn read_version(fs: &dyn FileSystem, root: &Path, version: u64) -> Result<Manifest> {
    let path = manifest_path(root, version);
    let manifest =
        Manifest::decode(&path, &fs.read(&path).map_err(|cause| Error::io("read", &path, cause))?)?;
    if manifest.version != version {
        return Err(Error::damaged(&path, format!("it describes version {}", manifest.version)));
    }
    Ok(manifest)
}

fn initialize(fs: &Arc<dyn FileSystem>, root: &Path) -> Result<()> {
    let manifests = root.join(MANIFESTS);
    // A first attempt that crashed leaves at most drafts behind.
    let unused = list(&**fs, root)?.iter().all(|name| name == MANIFESTS)
        && list(&**fs, &manifests)?.iter().all(|name| NewFile::is_name(name));
    if !unused {
        // Another process may have just created the database.
        return match newest_version(&**fs, root)? {
            Some(_) => Ok(()),
            None => Err(Error::new(
                ErrorKind::Storage,
                format!("{} is neither a database nor empty", root.display()),
            )),
        };
    }
    create_dir(&**fs, &manifests)?;
    publish(&**fs, root, &write_draft(fs, root, &Manifest::empty(0))?, 0)?;
    sync_dir(&**fs, &manifests)
}

fn write_draft(fs: &Arc<dyn FileSystem>, root: &Path, manifest: &Manifest) -> Result<PendingFile> {
    let mut file = NewFile::create(fs, &root.join(MANIFESTS), DRAFT)?;
    file.write_content(&manifest.encode()?)?;
    let (_, mut draft) = file.finish(0)?;
    draft.wait_until_synced()?;
    Ok(draft)
}

/// The commit point. False if another writer has taken the number.
fn publish(fs: &dyn FileSystem, root: &Path, draft: &PendingFile, version: u64) -> Result<bool> {
    let path = manifest_path(root, version);
    match fs.link(&draft.path, &path) {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(cause) => Err(Error::io("create", &path, cause)),
    }
}

/// What has been decoded from stored files. They never change, so nothing goes stale.
#[derive(Debug)]
pub(super) struct FileCache<T>(Mutex<HashMap<String, T>>);

impl<T> Default for FileCache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> FileCache<T> {
    const CAPACITY: usize = 4096;

    pub fn get_or_load(&self, file: &StoredFile, load: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(known) = self.0.lock().get(&file.name) {
            return Ok(known.clone());
        }
        let loaded = load()?;
        let mut entries = self.0.lock();
        if entries.len() >= Self::CAPACITY {
            entries.clear();
        }
        entries.insert(file.name.clone(), loaded.clone());
        Ok(loaded)
    }
}
