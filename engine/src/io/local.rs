//! The machine's own files.

use std::fs::{self, File, TryLockError};
use std::io::{self, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use glob::Pattern;

use super::drafts::{LocalDraftFile, LocalDraftFolder};
use super::file_system::{
    DraftFile, DraftFolder, FileLock, FileSystem, Lock, PathKind, ReadableFile, Stream, WritableFile,
};
use super::folders::{names_in, sync_dir};
use super::unfinished::unless_ending;

#[derive(Debug)]
pub(crate) struct LocalFileSystem;

impl FileSystem for LocalFileSystem {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        unless_ending(|| fs::create_dir(path))
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn WritableFile>> {
        Ok(Box::new(File::create_new(path)?))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadableFile>> {
        Ok(Box::new(File::open(path)?))
    }

    fn stream(&self, path: &Path, expected: Range<u64>) -> io::Result<Stream> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(expected.start))?;
        Ok(Box::new(file))
    }

    fn kind(&self, path: &Path) -> io::Result<PathKind> {
        Ok(match fs::metadata(path)? {
            facts if facts.is_file() => PathKind::File { size: facts.len() },
            facts if facts.is_dir() => PathKind::Folder,
            _ => PathKind::Other,
        })
    }

    fn matching(&self, pattern: &Pattern) -> io::Result<Vec<PathBuf>> {
        glob::glob(pattern.as_str())
            .map_err(io::Error::other)?
            .map(|found| found.map_err(Into::into))
            .collect()
    }

    fn full_path(&self, path: &Path) -> io::Result<PathBuf> {
        fs::canonicalize(path)
    }

    fn exists(&self, path: &Path) -> io::Result<bool> {
        fs::exists(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        names_in(path)
    }

    fn link(&self, existing: &Path, new: &Path) -> io::Result<()> {
        fs::hard_link(existing, new)
    }

    fn rename(&self, old: &Path, new: &Path) -> io::Result<()> {
        fs::rename(old, new)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        sync_dir(path)
    }

    fn draft_file(&self, path: &Path) -> io::Result<Box<dyn DraftFile>> {
        Ok(Box::new(LocalDraftFile::create(path)?))
    }

    fn draft_folder(&self, path: &Path, may_have_others: bool) -> io::Result<Box<dyn DraftFolder>> {
        Ok(Box::new(LocalDraftFolder::create(path, may_have_others)?))
    }

    fn facts(&self, path: &Path) -> io::Result<(u64, SystemTime)> {
        fs::metadata(path).and_then(|facts| Ok((facts.len(), facts.modified()?)))
    }

    fn lock_shared(&self, path: &Path) -> io::Result<FileLock> {
        let file = File::open(path)?;
        match file.lock_shared() {
            // Where there are no locks `VACUUM` fails, so there is nothing to guard against.
            Err(cause) if cause.kind() != io::ErrorKind::Unsupported => Err(cause),
            _ => Ok(Box::new(file)),
        }
    }

    fn try_lock_alone(&self, path: &Path) -> io::Result<Option<FileLock>> {
        let file = File::open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Box::new(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }
}

impl Lock for File {}

impl WritableFile for File {
    fn sync(&mut self) -> io::Result<()> {
        self.sync_all()
    }
}

impl ReadableFile for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    #[cfg(unix)]
    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(self, buffer, offset)
    }

    /// Moving the cursor is safe since each scan opens its own handle.
    #[cfg(not(unix))]
    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut file = self;
        file.seek(SeekFrom::Start(offset))?;
        io::Read::read_exact(&mut file, buffer)
    }
}
