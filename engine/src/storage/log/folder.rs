//! A database's folder: where its files lie, and the steps from which opening, committing and upkeep are made.

use std::collections::BTreeSet;
use std::hash::Hasher;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use twox_hash::XxHash3_64;

use super::manifest::{Manifest, Preamble};
use super::new_file::{NewFile, PendingFile};
use crate::catalog::StoredFile;
use crate::common::{Error, ErrorKind, Result};
use crate::io::{BlockHasher, Checksums, FileSystem, Pin, ReadableFile, unless_missing};

const MANIFESTS: &str = "manifests";
const DATA: &str = "data";
/// The extension of a manifest that has no version number yet.
const DRAFT: &str = "draft";
const LAST_COMMIT: &str = "last-commit.json";
const CHUNK_BYTES: u64 = 1024 * 1024;

#[derive(Debug, Clone)]
pub(crate) struct Folder {
    pub fs: Arc<dyn FileSystem>,
    pub root: PathBuf,
}

impl Folder {
    pub fn new(fs: Arc<dyn FileSystem>, root: &Path) -> Self {
        Self { fs, root: root.into() }
    }

    pub fn holds_database(&self) -> Result<bool> {
        Ok(self.list(&self.root)?.iter().any(|name| name == MANIFESTS) && !self.versions()?.is_empty())
    }

    pub fn manifests(&self) -> PathBuf {
        self.root.join(MANIFESTS)
    }

    pub fn data(&self) -> PathBuf {
        self.root.join(DATA)
    }

    pub fn manifest_path(&self, version: u64) -> PathBuf {
        self.manifests().join(Manifest::file_name(version))
    }

    pub fn last_commit_path(&self) -> PathBuf {
        self.root.join(LAST_COMMIT)
    }

    pub fn data_path(&self, file: &StoredFile) -> PathBuf {
        self.data().join(&file.name)
    }

    /// Fails if it has not the size that it was written with.
    pub fn open(&self, file: &StoredFile) -> Result<Box<dyn ReadableFile>> {
        let path = self.data_path(file);
        let unreadable = |cause: io::Error| Error::io("read", &path, cause);
        let opened =
            unless_missing(self.fs.open(&path)).map_err(unreadable)?.ok_or_else(|| missing(&path))?;
        let size = opened.size().map_err(unreadable)?;
        if size == file.bytes {
            return Ok(opened);
        }
        let how = if size < file.bytes { "truncated" } else { "altered" };
        Err(Error::damaged(&path, format!("it is {how}, with {size} bytes instead of {}", file.bytes)))
    }

    /// The content of a small file.
    pub fn read_verified(&self, file: &StoredFile) -> Result<Vec<u8>> {
        let path = self.data_path(file);
        let content = self.fs.read(&path).map_err(|cause| Error::io("read", &path, cause))?;
        if XxHash3_64::oneshot(&content) == file.checksum { Ok(content) } else { Err(Error::altered(&path)) }
    }

    /// Reads the whole file, and gives the checksums of its blocks.
    pub fn verify(&self, file: &StoredFile) -> Result<Checksums> {
        let opened = self.open(file)?;
        let path = self.data_path(file);
        let mut whole = XxHash3_64::new();
        let mut blocks = BlockHasher::default();
        let mut chunk = Vec::new();
        for offset in (0..file.bytes).step_by(CHUNK_BYTES as usize) {
            chunk.resize(CHUNK_BYTES.min(file.bytes - offset) as usize, 0);
            opened.read_exact_at(offset, &mut chunk).map_err(|cause| Error::io("read", &path, cause))?;
            whole.write(&chunk);
            blocks.write(&chunk);
        }
        if whole.finish() == file.checksum { Ok(blocks.checksums()) } else { Err(Error::altered(&path)) }
    }

    pub fn versions(&self) -> Result<BTreeSet<u64>> {
        Ok(self.list(&self.manifests())?.iter().filter_map(|name| Manifest::version_of(name)).collect())
    }

    pub fn has_version(&self, version: u64) -> Result<bool> {
        let path = self.manifest_path(version);
        self.fs.exists(&path).map_err(|cause| Error::io("look for", &path, cause))
    }

    /// `None` if it is not there, or no longer.
    pub fn read_version(&self, version: u64) -> Result<Option<Manifest>> {
        let path = self.manifest_path(version);
        match self.read_manifest(&path)? {
            Some(other) if other.version != version => {
                Err(Error::damaged(&path, format!("it describes version {}", other.version)))
            }
            manifest => Ok(manifest),
        }
    }

    pub fn read_manifest(&self, path: &Path) -> Result<Option<Manifest>> {
        let content = unless_missing(self.fs.read(path)).map_err(|cause| Error::io("read", path, cause))?;
        content.map(|content| Manifest::decode(path, &content)).transpose()
    }

    pub(super) fn read_newest(&self) -> Result<Manifest> {
        let mut missed = None;
        loop {
            // Others may commit and vacuum while the folder is listed, so a miss counts only if it repeats.
            let newest = self.versions()?.last().copied();
            if let Some(manifest) = newest.map(|version| self.read_version(version)).transpose()?.flatten() {
                return Ok(manifest);
            } else if missed.replace(newest) == Some(newest) {
                return Err(self.no_database());
            }
        }
    }

    pub fn no_database(&self) -> Error {
        match self.last_commit() {
            Some(version) => self.lost_commit(version),
            None => {
                Error::new(ErrorKind::Storage, format!("there is no database in {}", self.root.display()))
            }
        }
    }

    /// `None` if the version is gone.
    pub fn pin(&self, version: u64) -> Result<Option<Pin>> {
        let path = self.manifest_path(version);
        let lock =
            unless_missing(self.fs.lock_shared(&path)).map_err(|cause| Error::io("lock", &path, cause))?;
        // `VACUUM` removes a manifest while it holds the lock itself.
        Ok(if self.has_version(version)? { lock.map(Arc::new) } else { None })
    }

    /// So that a store without safe commits is refused before any work. One may still read without the right to write.
    pub(super) fn check_commits(&self) -> Result<()> {
        match self.fs.check_links(&self.manifest_path(0)) {
            Err(cause) if cause.kind() != io::ErrorKind::PermissionDenied => {
                Err(Error::io("write to", &self.root, cause))
            }
            _ => Ok(()),
        }
    }

    /// Makes an empty database, unless the folder holds something else.
    pub(super) fn initialize(&self) -> Result<()> {
        // A first attempt that crashed leaves at most drafts behind.
        let is_unused = self.list(&self.root)?.iter().all(|name| name == MANIFESTS)
            && self.list(&self.manifests())?.iter().all(|name| NewFile::is_name(name));
        if is_unused {
            self.check_commits()?;
            self.create_dir(&self.manifests())?;
            self.publish(&self.write_draft(&Manifest::empty(0))?, 0)?;
            self.sync_dir(&self.manifests())
        } else if self.holds_database()? {
            // Another process has just created it.
            Ok(())
        } else if let Some(version) = self.last_commit() {
            Err(self.lost_commit(version))
        } else {
            Err(Error::new(
                ErrorKind::Storage,
                format!("{} is neither a database nor empty", self.root.display()),
            ))
        }
    }

    pub fn write_draft(&self, manifest: &Manifest) -> Result<PendingFile> {
        let mut file =
            NewFile::create(&self.fs, &self.manifests(), manifest.version.saturating_sub(1), DRAFT)?;
        file.write_content(&manifest.encode()?)?;
        let (_, mut draft) = file.finish(0)?;
        draft.wait_until_synced()?;
        Ok(draft)
    }

    /// The commit point. False if another writer has taken the number.
    pub fn publish(&self, draft: &PendingFile, version: u64) -> Result<bool> {
        let path = self.manifest_path(version);
        match self.fs.link(&draft.path, &path) {
            Ok(()) => Ok(true),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(cause) => Err(Error::io("create", &path, cause)),
        }
    }

    /// Keeps the draft of a durable commit, since nothing else would show the loss of the newest manifest.
    /// It may lag or be lost.
    pub fn note_last_commit(&self, mut draft: PendingFile) {
        draft.keep = self.fs.rename(&draft.path, &self.last_commit_path()).is_ok();
    }

    /// That commit's version, if it can be told.
    pub(super) fn last_commit(&self) -> Option<u64> {
        let path = self.last_commit_path();
        Some(Preamble::decode(&path, &self.fs.read(&path).ok()?).ok()?.version)
    }

    pub fn lost_commit(&self, version: u64) -> Error {
        let lost = self.manifest_path(version);
        let kept = self.last_commit_path();
        let message = format!(
            "{} is missing; copy {} there to get that commit back, or remove it to go on without",
            lost.display(),
            kept.display()
        );
        Error::new(ErrorKind::Storage, message)
    }

    /// The paths and names of data files and drafts. Other files are not the database's.
    pub fn written_files(&self) -> Result<Vec<(PathBuf, String)>> {
        let mut files = Vec::new();
        for folder in [self.manifests(), self.data()] {
            let names = self.list(&folder)?.into_iter().filter(|name| NewFile::is_name(name));
            files.extend(names.map(|name| (folder.join(&name), name)));
        }
        Ok(files)
    }

    /// Another process may have removed it first.
    pub fn remove(&self, path: &Path) -> Result<()> {
        unless_missing(self.fs.remove(path)).map(drop).map_err(|cause| Error::io("remove", path, cause))
    }

    pub fn sync_dir(&self, folder: &Path) -> Result<()> {
        self.fs.sync_dir(folder).map_err(|cause| Error::io("sync", folder, cause))
    }

    /// Creates a folder and its parents, durably.
    pub(super) fn create_dir(&self, folder: &Path) -> Result<()> {
        if !self.fs.has_folders()
            || self.fs.exists(folder).map_err(|cause| Error::io("look for", folder, cause))?
        {
            return Ok(());
        }
        let parent = folder.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        self.create_dir(parent)?;
        match self.fs.create_dir(folder) {
            Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
                Err(Error::io("create", folder, cause))
            }
            _ => self.sync_dir(parent),
        }
    }

    /// A missing folder is empty.
    fn list(&self, folder: &Path) -> Result<Vec<String>> {
        Ok(unless_missing(self.fs.list(folder))
            .map_err(|cause| Error::io("list", folder, cause))?
            .unwrap_or_default())
    }
}

pub(crate) fn missing(path: &Path) -> Error {
    Error::new(ErrorKind::Storage, format!("{} is missing", path.display()))
}
