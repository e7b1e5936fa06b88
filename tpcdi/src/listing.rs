//! The files of one source folder, found whatever the case of their names and whether or not they are compressed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tpcdi_engine::files;

use crate::error::{Error, Result};

pub(crate) struct Listing {
    folder: PathBuf,
    /// The true names, by their plain form: in lower case, and without `.gz` or `.zst`.
    names: BTreeMap<String, Vec<String>>,
}

impl Listing {
    pub fn read(folder: &Path) -> Result<Self> {
        Ok(Self::of(folder, files::list(folder).map_err(Error::unreadable(folder))?))
    }

    pub fn of(folder: &Path, mut all: Vec<String>) -> Self {
        all.sort();
        let mut names = BTreeMap::<_, Vec<_>>::new();
        // macOS leaves a hidden twin beside each file that it copies.
        for name in all.into_iter().filter(|name| !name.starts_with('.')) {
            let lower = name.to_lowercase();
            let plain = lower.strip_suffix(".gz").or(lower.strip_suffix(".zst")).unwrap_or(&lower);
            names.entry(plain.into()).or_default().push(name);
        }
        Self { folder: folder.into(), names }
    }

    /// In order.
    pub fn plain_names(&self) -> impl Iterator<Item = &str> {
        self.names.keys().map(String::as_str)
    }

    /// The path of the file or folder that goes by this name.
    pub fn find(&self, name: &str) -> Result<Option<String>> {
        match self.names.get(&name.to_lowercase()).map(Vec::as_slice) {
            Some([first, second, ..]) => {
                Err(self.error(second, format!("{first} stands for the same file; keep one")))
            }
            Some([only]) => self
                .folder
                .join(only)
                .to_str()
                .map(|path| Some(path.into()))
                .ok_or_else(|| self.error(only, "the path is not UTF-8")),
            _ => Ok(None),
        }
    }

    pub fn require(&self, name: &str) -> Result<String> {
        self.find(name)?.ok_or_else(|| self.error(name, "the file is missing"))
    }

    pub fn error(&self, name: &str, problem: impl ToString) -> Error {
        let true_name = self.names.get(name).and_then(|names| names.last());
        Error::in_source(&self.folder.join(true_name.map_or(name, String::as_str)), problem)
    }
}
