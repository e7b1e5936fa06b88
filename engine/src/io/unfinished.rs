//! The files and folders that a process must not leave behind, though it ends without unwinding.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use datafusion::execution::disk_manager::DiskManager;
use parking_lot::Mutex;

type Removal = Arc<dyn Fn() + Send + Sync>;

static PATHS: Mutex<Vec<(PathBuf, Removal)>> = Mutex::new(Vec::new());
/// DataFusion makes its folder when it first spills.
static SPILLERS: Mutex<Vec<Weak<DiskManager>>> = Mutex::new(Vec::new());

/// Keeps a path on the list. Removing it in the usual course is left to its owner.
#[derive(Debug)]
pub(super) struct Unfinished(PathBuf);

impl Unfinished {
    pub fn new(path: &Path) -> Self {
        let own = path.to_owned();
        Self::elsewhere(path, move || remove(&own))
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

pub(crate) fn list_spills(spiller: &Arc<DiskManager>) {
    let mut spillers = SPILLERS.lock();
    spillers.retain(|known| known.strong_count() > 0);
    spillers.push(Arc::downgrade(spiller));
}

/// Removes the drafts of `COPY ... TO` and of exports, spilled rows, and leases in buckets. Call it just before [`std::process::exit`].
pub fn remove_unfinished_files() {
    let spills: Vec<_> =
        SPILLERS.lock().iter().filter_map(Weak::upgrade).flat_map(|it| it.temp_dir_paths()).collect();
    let listed = PATHS.lock().clone();
    listed.iter().for_each(|(_, remove)| remove());
    spills.iter().for_each(|path| remove(path));
}

fn remove(path: &Path) {
    // A statement that is still running may add a file while its folder is being emptied.
    let _ = fs::remove_file(path).is_ok() || (0..5).any(|_| fs::remove_dir_all(path).is_ok());
}
