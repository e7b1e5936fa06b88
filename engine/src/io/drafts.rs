//! Local output for other programs. It has a temporary name until it is whole, and is removed if it never is.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempDir, TempPath};

use super::file_system::{DRAFT_PREFIX, DraftFile, DraftFolder, not_empty, unless_missing};
use super::folders::{names_in, sync_dir};
use super::unfinished::{Unfinished, unless_ending};

pub(super) struct LocalDraftFile {
    path: PathBuf,
    draft: TempPath,
    file: File,
    _listed: Unfinished,
}

impl LocalDraftFile {
    /// It gets the permissions of the file that it will replace, or else the usual ones and not a temporary file's.
    pub fn create(path: &Path) -> io::Result<Self> {
        unless_ending(|| fs::create_dir_all(folder_of(path)))?;
        let mut builder = Builder::new();
        builder.prefix(DRAFT_PREFIX);
        let (draft, listed) = Unfinished::make(|| match fs::symlink_metadata(path) {
            Ok(existing) if !existing.is_file() => Err(io::Error::other("it is not a regular file")),
            Ok(existing) => {
                let draft = builder.tempfile_in(folder_of(path))?;
                draft.as_file().set_permissions(existing.permissions())?;
                Ok(draft)
            }
            Err(_) => builder.make_in(folder_of(path), |draft| File::create_new(draft)),
        })?;
        let (file, draft) = draft.into_parts();
        Ok(Self { path: path.into(), draft, file, _listed: listed })
    }
}

impl DraftFile for LocalDraftFile {
    fn writer(&self) -> io::Result<Box<dyn Write + Send>> {
        Ok(Box::new(self.file.try_clone()?))
    }

    fn publish(self: Box<Self>) -> io::Result<()> {
        self.file.sync_all()?;
        self.draft.persist(&self.path)?;
        sync_dir(folder_of(&self.path))
    }
}

pub(super) struct LocalDraftFolder {
    folder: PathBuf,
    draft: TempDir,
    _listed: Unfinished,
    _lock: File,
}

impl LocalDraftFolder {
    pub fn create(folder: &Path, may_have_others: bool) -> io::Result<Self> {
        unless_ending(|| fs::create_dir_all(folder))?;
        let lock = File::open(folder)?;
        lock.try_lock().map_err(|_| io::Error::other("another export is writing there"))?;
        for name in names_in(folder)? {
            if name.starts_with(DRAFT_PREFIX) {
                // A writer that was killed has left it.
                let _ = fs::remove_dir_all(folder.join(name));
            } else if !may_have_others {
                return Err(not_empty(&name));
            }
        }
        let (draft, listed) = Unfinished::make(|| Builder::new().prefix(DRAFT_PREFIX).tempdir_in(folder))?;
        Ok(Self { folder: folder.into(), draft, _listed: listed, _lock: lock })
    }
}

impl DraftFolder for LocalDraftFolder {
    fn path(&self) -> &Path {
        self.draft.path()
    }

    fn publish(self: Box<Self>, outdated: &[String]) -> io::Result<()> {
        let new = names_in(self.path())?;
        let replaced = Builder::new().prefix(DRAFT_PREFIX).tempdir_in(self.path())?;
        for name in outdated.iter().chain(&new) {
            unless_missing(fs::rename(self.folder.join(name), replaced.path().join(name)))?;
            unless_missing(fs::rename(self.path().join(name), self.folder.join(name)))?;
        }
        sync_dir(&self.folder)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}
