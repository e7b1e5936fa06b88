//! The seam that every access to a database's files passes, so that tests can make any of them fail.

use std::fmt::Debug;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

/// Dropping it releases the lock.
#[derive(Debug)]
pub(crate) struct FileLock {
    _file: File,
}

pub(crate) trait FileSystem: Debug + Send + Sync {
    /// Creates a folder whose parent exists.
    fn create_dir(&self, path: &Path) -> io::Result<()>;

    /// Creates a file that must not exist yet.
    fn create(&self, path: &Path) -> io::Result<Box<dyn WritableFile>>;

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadableFile>>;

    fn exists(&self, path: &Path) -> io::Result<bool>;

    /// The names in a folder, in no order.
    fn list(&self, path: &Path) -> io::Result<Vec<String>>;

    /// Gives a file a second name, atomically. Fails with `AlreadyExists` if the name is taken.
    fn link(&self, existing: &Path, new: &Path) -> io::Result<()>;

    /// Replaces any file that has the new name.
    fn rename(&self, old: &Path, new: &Path) -> io::Result<()>;

    fn remove(&self, path: &Path) -> io::Result<()>;

    /// Makes the names in a folder survive a power cut.
    fn sync_dir(&self, path: &Path) -> io::Result<()>;

    /// A file's size, and when it was last written.
    fn facts(&self, path: &Path) -> io::Result<(u64, SystemTime)>;

    /// Waits while another has the file locked alone.
    fn lock_shared(&self, path: &Path) -> io::Result<FileLock>;

    /// `None` if anyone has it locked, in this process or another.
    fn try_lock_alone(&self, path: &Path) -> io::Result<Option<FileLock>>;

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = self.open(path)?;
        let mut content = vec![0; file.size()? as usize];
        file.read_exact_at(0, &mut content)?;
        Ok(content)
    }
}

pub(crate) trait WritableFile: Write + Send {
    /// Makes the content survive a power cut.
    fn sync(&mut self) -> io::Result<()>;
}

pub(crate) trait ReadableFile: Send + Sync {
    fn size(&self) -> io::Result<u64>;

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
}

#[derive(Debug)]
pub(crate) struct LocalFileSystem;

impl FileSystem for LocalFileSystem {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        fs::create_dir(path)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn WritableFile>> {
        Ok(Box::new(File::create_new(path)?))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadableFile>> {
        Ok(Box::new(File::open(path)?))
    }

    fn exists(&self, path: &Path) -> io::Result<bool> {
        fs::exists(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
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
        // Windows cannot open a folder as a file.
        if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
    }

    fn facts(&self, path: &Path) -> io::Result<(u64, SystemTime)> {
        fs::symlink_metadata(path).and_then(|facts| Ok((facts.len(), facts.modified()?)))
    }

    fn lock_shared(&self, path: &Path) -> io::Result<FileLock> {
        let file = File::open(path)?;
        match file.lock_shared() {
            // Where there are no locks `VACUUM` fails, so there is nothing to guard against.
            Err(cause) if cause.kind() != io::ErrorKind::Unsupported => Err(cause),
            _ => Ok(FileLock { _file: file }),
        }
    }

    fn try_lock_alone(&self, path: &Path) -> io::Result<Option<FileLock>> {
        let file = File::open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(FileLock { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }
}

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
        io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
        io::Read::read_exact(&mut file, buffer)
    }
}

pub(crate) fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// While a pin is held, `VACUUM` keeps that version and all later ones, and the files that writers have made since.
/// It is a shared lock on the version's manifest, so it ends with its process and needs no right to write.
pub(crate) type Pin = Arc<FileLock>;
