//! The database that the shell has open.

use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::TempDir;
use tpcdi_engine::{Connection, Database, OpenOptions, files};

use crate::cancel::{Cancel, Target};

pub struct OpenDatabase {
    pub connection: Connection,
    pub database: Database,
    /// For the next one.
    pub options: OpenOptions,
    path: Option<PathBuf>,
    read_only: bool,
    is_new: bool,
    /// Ours and not the engine's, so that it can be removed even if a statement will not stop.
    _temporary_folder: Option<TempDir>,
}

impl OpenDatabase {
    /// Without a path, the database is temporary. Ctrl-C acts on it from now on.
    pub fn open(
        path: Option<&Path>,
        read_only: bool,
        options: OpenOptions,
        cancel: &Cancel,
    ) -> anyhow::Result<Self> {
        let (folder, temporary) = match path {
            Some(path) => (path.to_owned(), None),
            None => {
                let folder = TempDir::with_prefix("tpcdi-").context("cannot create a temporary database")?;
                (folder.path().to_owned(), Some(folder))
            }
        };
        let is_new = !files::is_folder(&folder);
        let database = options.clone().read_only(read_only && path.is_some()).open(&folder)?;
        let connection = database.connect();
        let temporary_folder = temporary.is_some().then_some(folder);
        cancel.aim_at(Some(Target { connection: connection.clone(), temporary_folder }));
        let path = path.map(Into::into);
        Ok(Self { connection, database, options, path, read_only, is_new, _temporary_folder: temporary })
    }

    pub fn greeting(&self) -> String {
        match &self.path {
            None => "This database is temporary. To keep your work, first enter .open FOLDER".into(),
            Some(path) if self.is_new => format!("Created a new database in {}", path.display()),
            Some(path) if self.read_only => format!("Opened {}, read-only", path.display()),
            Some(path) => format!("Opened {}", path.display()),
        }
    }
}
