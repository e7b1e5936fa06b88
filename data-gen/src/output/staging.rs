//! Keeps a half-written set from looking whole.
//!
//! Files are written under `unfinished/` inside the output folder, and moved up at the end with `Batch1`
//! last. Nothing can be loaded without `Batch1`. Staging inside the folder, not beside it, also works when
//! that is a mount point or the working directory, and makes a second generator fail at once.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::calendar::Batch;

const UNFINISHED: &str = "unfinished";

/// Removes what was written when dropped, unless it was published.
pub(crate) struct Staging {
    folder: PathBuf,
    unfinished: PathBuf,
    made_folder: bool,
    moved: Vec<PathBuf>,
}

impl Staging {
    pub fn claim(folder: &Path, makes_folder: bool) -> Result<Self, Error> {
        if folder.as_os_str().is_empty() {
            return Err(Error::invalid("the output folder's name is empty".to_owned()));
        }
        let unfinished = folder.join(UNFINISHED);
        let refuse = |why| Err(Error::invalid(format!("cannot generate into {}: {why}", folder.display())));
        let made_folder = match fs::read_dir(folder).map(|mut entries| entries.next().is_none()) {
            Ok(true) => false,
            Ok(false) if unfinished.is_dir() => {
                return refuse("it holds an unfinished set; if no generator is still running, empty it");
            }
            Ok(false) => return refuse("it is not empty; name a new or empty folder"),
            Err(cause) if cause.kind() == ErrorKind::NotADirectory => return refuse("it is not a folder"),
            Err(cause) if cause.kind() == ErrorKind::NotFound && makes_folder => true,
            Err(cause) => return Err(Error::at("read", folder)(cause)),
        };
        if made_folder {
            fs::create_dir_all(folder).map_err(Error::at("create", folder))?;
        }
        fs::create_dir(&unfinished).map_err(Error::at("create", &unfinished))?;
        Ok(Self { folder: folder.to_owned(), unfinished, made_folder, moved: Vec::new() })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.unfinished.join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<(), Error> {
        let path = self.path(name);
        fs::write(&path, bytes).map_err(Error::at("write", &path))
    }

    pub fn publish(mut self) -> Result<(), Error> {
        let mut names = fs::read_dir(&self.unfinished)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>, _>>())
            .map_err(Error::at("read", &self.unfinished))?;
        let history = Batch::HISTORY.to_string();
        names.sort_by_key(|name| *name == *history);
        for name in names {
            let target = self.folder.join(&name);
            fs::rename(self.path(name), &target).map_err(Error::at("create", &target))?;
            self.moved.push(target);
        }
        self.moved.clear();
        self.made_folder = false;
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // Failures here are ignored: they would hide the first error, and what stays has no `Batch1`.
        for path in self.moved.iter().chain([&self.unfinished]) {
            let _ = fs::remove_dir_all(path).or_else(|_| fs::remove_file(path));
        }
        if self.made_folder {
            let _ = fs::remove_dir(&self.folder);
        }
    }
}
