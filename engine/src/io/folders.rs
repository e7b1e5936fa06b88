//! Local folders.

use std::fs::{self, File};
use std::io;
use std::path::Path;

pub(super) fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

pub(super) fn sync_dir(folder: &Path) -> io::Result<()> {
    // Windows cannot open a folder as a file.
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
