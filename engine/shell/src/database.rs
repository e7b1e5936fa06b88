//! The database that the shell has open.

use std::path::{Path, PathBuf};

use tpcdi_engine::{Connection, Database, OpenOptions, files};

use crate::cancel::Cancel;

pub struct OpenDatabase {
    pub connection: Connection,
    pub database: Database,
    /// For the next one.
    pub options: OpenOptions,
    path: Option<PathBuf>,
    read_only: bool,
    is_new: bool,
}

impl OpenDatabase {
    /// Without a path, the database is temporary. Ctrl-C acts on it from now on.
    pub fn open(
        path: Option<&Path>,
        read_only: bool,
        options: OpenOptions,
        cancel: &Cancel,
    ) -> anyhow::Result<Self> {
        let is_new = path.is_none_or(|path| !files::is_folder(path));
        let database = match path {
            Some(path) => options.clone().read_only(read_only).open(path)?,
            None => options.open_temporary()?,
        };
        let connection = database.connect();
        cancel.aim_at(Some(connection.clone()));
        Ok(Self { connection, database, options, path: path.map(Into::into), read_only, is_new })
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
