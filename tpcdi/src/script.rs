//! The SQL files that are compiled into the crate.

use include_dir::{Dir, File, include_dir};
use tpcdi_engine::{Connection, Params, ScriptStatement, split_script};

use crate::error::{Error, Result};

static SQL: Dir = include_dir!("$CARGO_MANIFEST_DIR/sql");

#[derive(Debug, Clone, Copy)]
pub(crate) struct Script(&'static File<'static>);

impl Script {
    /// `path` is below `sql/`.
    pub fn at(path: &str) -> Result<Self> {
        SQL.get_file(path).map(Self).ok_or_else(|| Error::Setup(format!("there is no SQL file {path}")))
    }

    /// In the order of their names.
    pub fn all_in(folder: &str) -> Vec<Self> {
        let mut scripts: Vec<_> = SQL.get_dir(folder).into_iter().flat_map(Dir::files).map(Self).collect();
        scripts.sort_by_key(|script| script.name());
        scripts
    }

    /// The file's name without `.sql`.
    pub fn name(self) -> &'static str {
        self.0.path().file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
    }

    pub fn text(self) -> &'static str {
        self.0.contents_utf8().unwrap_or_default()
    }

    pub fn statements(self) -> Vec<ScriptStatement<'static>> {
        split_script(self.text())
    }

    /// Returns the number of rows written or deleted.
    pub fn run(self, connection: &Connection, params: &Params) -> Result<u64> {
        let run = |statement: &ScriptStatement| {
            connection.execute_with(statement.sql, params).map_err(|cause| self.error(statement, cause))
        };
        self.statements().iter().map(run).sum()
    }

    pub fn error(self, statement: &ScriptStatement, cause: tpcdi_engine::Error) -> Error {
        Error::Statement { file: self.0.path().display().to_string(), line: statement.line, cause }
    }
}
