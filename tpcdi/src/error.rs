//! Why a load or an audit could not finish.

use std::io;
use std::path::{Path, PathBuf};

/// The result of a load or an audit.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a load or an audit could not finish. An audit that finds faults is no error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file of a source or a pipeline is missing or unreadable, or its folder is not laid out as it should be.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    Source {
        /// The file or folder at fault.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A statement of one of the SQL files failed, most often on bad input.
    #[error("{cause} (in {file}:{line})")]
    #[non_exhaustive]
    Statement {
        /// The file's path: below `sql/` for a built-in one.
        file: String,
        /// The line of the fault if that is known, or else the one on which the statement starts.
        line: u64,
        /// What the engine said.
        cause: tpcdi_engine::Error,
    },
    /// A batch was rolled back. Those before it stay loaded.
    #[error("Batch{batch} was not loaded: {cause}")]
    #[non_exhaustive]
    Batch {
        /// The batch's number.
        batch: u32,
        /// What stopped it.
        cause: Box<Error>,
    },
    /// The database could not be read or committed to.
    #[error(transparent)]
    Engine(#[from] tpcdi_engine::Error),
    /// The SQL files, or the database's tables, are not what the harness needs.
    #[error("{0}")]
    Setup(String),
}

impl Error {
    pub(crate) fn in_source(path: &Path, problem: impl ToString) -> Self {
        Self::Source { path: path.into(), problem: problem.to_string() }
    }

    pub(crate) fn unreadable(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::in_source(path, cause)
    }
}
