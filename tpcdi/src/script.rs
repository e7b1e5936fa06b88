//! One SQL file: compiled into the crate, or read from a user's pipeline.

use std::path::Path;
use std::sync::OnceLock;

use include_dir::{Dir, File, include_dir};
use tpcdi_engine::{Connection, Params, ScriptStatement, TableAccess, split_script};

use crate::error::{Error, Result};

static SQL: Dir = include_dir!("$CARGO_MANIFEST_DIR/sql");

#[derive(Debug, Clone, Copy)]
pub(crate) struct Script<'a> {
    /// Below `sql/`, or below the user's folder.
    pub path: &'a Path,
    pub text: &'a str,
    pub users_folder: Option<&'a Path>,
}

impl Script<'static> {
    pub fn at(path: &str) -> Result<Self> {
        SQL.get_file(path)
            .map(Self::built_in)
            .ok_or_else(|| Error::Setup(format!("there is no SQL file {path}")))
    }

    /// In the order of their names.
    pub fn all_in(folder: &str) -> Vec<Self> {
        let mut scripts: Vec<_> =
            SQL.get_dir(folder).into_iter().flat_map(Dir::files).map(Self::built_in).collect();
        scripts.sort_by_key(|script| script.name());
        scripts
    }

    fn built_in(file: &'static File) -> Self {
        Self { path: file.path(), text: file.contents_utf8().unwrap_or_default(), users_folder: None }
    }
}

impl<'a> Script<'a> {
    /// The file's name without `.sql`.
    pub fn name(self) -> &'a str {
        self.path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
    }

    /// As an error shows it.
    pub fn shown_path(self) -> String {
        self.users_folder.unwrap_or(Path::new("")).join(self.path).display().to_string()
    }

    pub fn statements(self) -> Vec<ScriptStatement<'a>> {
        split_script(self.text)
    }

    /// Returns the number of rows written or deleted.
    pub fn run(self, connection: &Connection, params: &Params) -> Result<u64> {
        self.run_each(&self.statements(), connection, params)
    }

    fn run_each(
        self,
        statements: &[ScriptStatement],
        connection: &Connection,
        params: &Params,
    ) -> Result<u64> {
        let run = |statement: &ScriptStatement| {
            connection.execute_with(statement.sql, params).map_err(|cause| self.error(statement, cause))
        };
        statements.iter().map(run).sum()
    }

    pub fn access(self, connection: &Connection) -> Result<TableAccess> {
        connection.table_access(self.text).map_err(|cause| {
            let line = cause.position().map_or(1, |within| within.line);
            Error::Statement { file: self.shown_path(), line, cause }
        })
    }

    pub fn error(self, statement: &ScriptStatement, cause: tpcdi_engine::Error) -> Error {
        let line = statement.line + cause.position().map_or(0, |within| within.line - 1);
        Error::Statement { file: self.shown_path(), line, cause }
    }
}

/// One SQL file. It starts when the steps that it waits for have finished.
#[derive(Debug)]
pub(crate) struct Step<'a> {
    pub script: Script<'a>,
    /// Positions in the phase's list of steps.
    pub after: Vec<usize>,
    statements: OnceLock<Vec<ScriptStatement<'a>>>,
}

impl<'a> Step<'a> {
    pub fn new(script: Script<'a>, after: Vec<usize>) -> Self {
        Self { script, after, statements: OnceLock::new() }
    }

    pub fn statements(&self) -> &[ScriptStatement<'a>] {
        self.statements.get_or_init(|| self.script.statements())
    }

    pub fn run(&self, connection: &Connection, params: &Params) -> Result<u64> {
        self.script.run_each(self.statements(), connection, params)
    }
}
