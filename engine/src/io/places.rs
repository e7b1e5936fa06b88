//! Files by path or URL, for the engine and for the programs around it.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::bucket::{Bucket, is_url};
use super::file_system::{FileSystem, PathKind};
use super::local::LocalFileSystem;

pub(crate) fn file_system_of(path: &Path) -> Arc<dyn FileSystem> {
    if is_url(path) { Arc::new(Bucket::default()) } else { Arc::new(LocalFileSystem) }
}

/// One for each bucket among a reader's paths, since it remembers what it has seen.
#[derive(Default)]
pub(crate) struct FileSystems(HashMap<PathBuf, Arc<dyn FileSystem>>);

impl FileSystems {
    pub fn of(&mut self, path: &Path) -> Arc<dyn FileSystem> {
        let bucket = path.components().take(if is_url(path) { 2 } else { 0 }).collect();
        self.0.entry(bucket).or_insert_with(|| file_system_of(path)).clone()
    }
}

/// The names in a folder, in no order.
pub fn list(folder: &Path) -> io::Result<Vec<String>> {
    let fs = file_system_of(folder);
    let names = fs.list(folder)?;
    // A bucket lists what is not there as empty.
    if names.is_empty() { fs.kind(folder).map(|_| names) } else { Ok(names) }
}

/// Whether there is a folder. In a bucket, that is a start of some object's name.
pub fn is_folder(path: &Path) -> bool {
    matches!(file_system_of(path).kind(path), Ok(PathKind::Folder))
}

/// The bytes in each file.
pub fn sizes<P: AsRef<Path>>(files: impl IntoIterator<Item = P>) -> impl Iterator<Item = io::Result<u64>> {
    let mut file_systems = FileSystems::default();
    files.into_iter().map(move |file| match file_systems.of(file.as_ref()).kind(file.as_ref())? {
        PathKind::File { size } => Ok(size),
        _ => Ok(0),
    })
}

/// The content of a file.
pub fn open(file: &Path) -> io::Result<impl Read + use<>> {
    match is_url(file) {
        true => file_system_of(file).stream(file, 0..u64::MAX),
        // It may be a pipe, which cannot seek.
        false => Ok(Box::new(std::fs::File::open(file)?) as _),
    }
}

/// Puts a whole file in the place of any that has the path, or else changes nothing.
pub fn write(file: &Path, mut content: impl Read) -> io::Result<()> {
    let draft = file_system_of(file).draft_file(file)?;
    io::copy(&mut content, &mut draft.writer()?)?;
    draft.publish()
}
