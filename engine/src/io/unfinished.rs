//! The files and folders that a process must not leave behind, though it ends without unwinding.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::{fs, io};

use datafusion::execution::disk_manager::DiskManager;
use parking_lot::Mutex;
use tempfile::TempDir;

type Removal = Arc<dyn Fn() + Send + Sync>;

static PATHS: Mutex<Vec<(PathBuf, Removal)>> = Mutex::new(Vec::new());
static IS_ENDING: Mutex<bool> = Mutex::new(false);
/// DataFusion makes its folder when it first spills.
static SPILLERS: Mutex<Vec<Weak<DiskManager>>> = Mutex::new(Vec::new());

/// For work that lists a path, or that could bring a removed folder back. The removal waits for it, or else it fails.
pub(super) fn unless_ending<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let is_ending = IS_ENDING.lock();
    if *is_ending { Err(io::Error::other("the program is ending")) } else { work() }
}

/// Keeps a path on the list. Removing it in the usual course is left to its owner.
#[derive(Debug)]
pub(super) struct Unfinished(PathBuf);

impl Unfinished {
    pub fn make<T: AsRef<Path>>(make: impl FnOnce() -> io::Result<T>) -> io::Result<(T, Self)> {
        unless_ending(|| {
            let made = make()?;
            let path = made.as_ref().to_owned();
            let listed = Self::elsewhere(made.as_ref(), move || remove(&path));
            Ok((made, listed))
        })
    }

    pub fn elsewhere(path: &Path, remove: impl Fn() + Send + Sync + 'static) -> Self {
        PATHS.lock().push((path.into(), Arc::new(remove)));
        Self(path.into())
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        PATHS.lock().retain(|(path, _)| *path != self.0);
    }
}

/// A new folder in the one that `TMPDIR` names. Dropping it removes it, and so does [`remove_unfinished_files`].
#[derive(Debug)]
pub struct TemporaryFolder {
    folder: TempDir,
    _listed: Unfinished,
}

impl TemporaryFolder {
    /// Its name starts with `prefix`.
    pub fn new(prefix: &str) -> io::Result<Self> {
        Unfinished::make(|| TempDir::with_prefix(prefix))
            .map(|(folder, listed)| Self { folder, _listed: listed })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

pub(crate) fn list_spills(spiller: &Arc<DiskManager>) {
    let mut spillers = SPILLERS.lock();
    spillers.retain(|known| known.strong_count() > 0);
    spillers.push(Arc::downgrade(spiller));
}

/// Removes the drafts of `COPY ... TO` and of exports, temporary databases and folders, spilled rows, and leases in buckets.
/// Call it just before [`std::process::exit`], since no draft or folder can be made afterwards.
pub fn remove_unfinished_files() {
    *IS_ENDING.lock() = true;
    let spills: Vec<_> =
        SPILLERS.lock().iter().filter_map(Weak::upgrade).flat_map(|it| it.temp_dir_paths()).collect();
    let listed = PATHS.lock().clone();
    listed.iter().for_each(|(_, remove)| remove());
    spills.iter().for_each(|path| remove(path));
}

fn remove(path: &Path) {
    if fs::remove_file(path).is_ok() {
        return;
    }
    // Work that is still running adds files by the old name. One may be under way.
    let aside = path.with_added_extension("removed");
    let path = if fs::rename(path, &aside).is_ok() { &aside } else { path };
    let _ = (0..5).any(|_| fs::remove_dir_all(path).is_ok());
}
