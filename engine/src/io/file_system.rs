//! What the engine asks of a place that keeps files.

use std::fmt::Debug;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use glob::Pattern;

pub(crate) type Stream = Box<dyn Read + Send>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PathKind {
    File {
        size: u64,
    },
    Folder,
    /// Such as a pipe, which cannot be read twice.
    Other,
}

/// Whatever a store needs to hold a lock. Dropping it releases that.
pub(crate) trait Lock: Debug + Send + Sync {
    /// False if others may have taken the holder for dead.
    fn is_held(&self) -> bool {
        true
    }

    /// What is left of the locks whose holders this one has taken for dead.
    fn lapsed(&self) -> &[PathBuf] {
        &[]
    }
}

pub(crate) type FileLock = Box<dyn Lock>;

/// Starts the name of a draft.
pub(super) const DRAFT_PREFIX: &str = ".unfinished-";

pub(crate) trait FileSystem: Debug + Send + Sync {
    /// Without them, any path can be written at once.
    fn has_folders(&self) -> bool {
        true
    }

    /// Creates a folder whose parent exists.
    fn create_dir(&self, path: &Path) -> io::Result<()>;

    /// Creates a file that must not exist yet.
    fn create(&self, path: &Path) -> io::Result<Box<dyn WritableFile>>;

    /// For reading ranges.
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadableFile>>;

    /// For reading on from a position. Little is fetched ahead of what is expected to be read.
    fn stream(&self, path: &Path, expected: Range<u64>) -> io::Result<Stream>;

    /// It follows links.
    fn kind(&self, path: &Path) -> io::Result<PathKind>;

    /// In the order of their names.
    fn matching(&self, pattern: &Pattern) -> io::Result<Vec<PathBuf>>;

    /// One spelling for all the paths that lead to a file.
    fn full_path(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.into())
    }

    fn exists(&self, path: &Path) -> io::Result<bool>;

    /// The names in a folder, in no order.
    fn list(&self, path: &Path) -> io::Result<Vec<String>>;

    /// Fails if a link next to this path would replace a file.
    fn check_links(&self, _beside: &Path) -> io::Result<()> {
        Ok(())
    }

    /// Gives a file a second name, atomically. Fails with `AlreadyExists` if the name is taken.
    /// No other file may have the same content.
    fn link(&self, existing: &Path, new: &Path) -> io::Result<()>;

    /// Replaces any file that has the new name.
    fn rename(&self, old: &Path, new: &Path) -> io::Result<()>;

    fn remove(&self, path: &Path) -> io::Result<()>;

    /// Makes the names in a folder survive a power cut.
    fn sync_dir(&self, path: &Path) -> io::Result<()>;

    /// A file's size, and when it was last written.
    fn facts(&self, path: &Path) -> io::Result<(u64, SystemTime)>;

    /// What the store changes whenever a file gets other content, if it has such a thing.
    fn tag(&self, _path: &Path) -> io::Result<Option<String>> {
        Ok(None)
    }

    /// Waits while another has the file locked alone.
    fn lock_shared(&self, path: &Path) -> io::Result<FileLock>;

    /// `None` if anyone has it locked, in this process or another.
    fn try_lock_alone(&self, path: &Path) -> io::Result<Option<FileLock>>;

    /// The same answer, but the lock need not keep anyone out.
    fn probe_lock(&self, path: &Path) -> io::Result<Option<FileLock>> {
        self.try_lock_alone(path)
    }

    /// A file for other programs, which will replace any that has the path. Its folder is created if it is missing.
    fn draft_file(&self, path: &Path) -> io::Result<Box<dyn DraftFile>>;

    /// Future content of a folder, which must be missing or empty unless it `may_have_others`.
    fn draft_folder(&self, path: &Path, may_have_others: bool) -> io::Result<Box<dyn DraftFolder>>;

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = self.open(path)?;
        let mut content = vec![0; file.size()? as usize];
        file.read_exact_at(0, &mut content)?;
        Ok(content)
    }
}

pub(crate) trait WritableFile: Write + Send {
    /// Ends the content. From then on it can be read.
    fn close(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Makes the content survive a power cut.
    fn sync(&mut self) -> io::Result<()>;
}

pub(crate) trait ReadableFile: Send + Sync {
    fn size(&self) -> io::Result<u64>;

    /// Announces the ranges that are read next, so that a distant store can fetch them side by side.
    fn expect(&self, _ranges: Vec<Range<u64>>) {}

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
}

/// Nobody sees it until it is published. Dropping it before that removes it.
pub(crate) trait DraftFile: Send {
    fn writer(&self) -> io::Result<Box<dyn Write + Send>>;

    /// Gives it its name, durably.
    fn publish(self: Box<Self>) -> io::Result<()>;
}

/// As [`DraftFile`].
pub(crate) trait DraftFolder: Send {
    /// Where to write meanwhile.
    fn path(&self) -> &Path;

    /// Each entry takes the place of any that has its name. The `outdated` ones go too.
    fn publish(self: Box<Self>, outdated: &[String]) -> io::Result<()>;
}

pub(super) fn not_empty(name: &str) -> io::Error {
    io::Error::other(format!("it is not empty, but holds {name}; --overwrite replaces an earlier export"))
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
