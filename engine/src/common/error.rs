//! The engine's one error type.

use std::path::Path;
use std::{fmt, io};

use datafusion::error::DataFusionError;
use datafusion::sql::sqlparser::tokenizer::Span;
use serde::{Deserialize, Serialize};

/// The result of anything the engine does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an [`Error`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The statement does not parse, or makes no sense for this database.
    Sql,
    /// A value is wrong: in a file, for a column, or for a function.
    Data,
    /// Another writer changed the same table first. Running the transaction again may succeed.
    Conflict,
    /// The operating system refused a file operation.
    Io,
    /// The folder is no database that this version can read, or a stored file is damaged.
    Storage,
    /// The work does not fit the [memory limit](crate::OpenOptions::memory_limit).
    Memory,
    /// [`Connection::interrupt`](crate::Connection::interrupt) stopped the statement.
    Interrupted,
    /// A bug in the engine.
    Internal,
}

/// Where in an input file a bad record stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InputLocation {
    /// The path, as the statement gave it.
    pub file: String,
    /// The line, counted from 1.
    pub line: u64,
    /// The column that the bad value was meant for, unless the whole record is at fault.
    pub field: Option<String>,
}

/// The stretch of SQL text that an error is about. Lines and columns count characters from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Position {
    /// The line of its first character.
    pub line: u64,
    /// The column of its first character.
    pub column: u64,
    /// The line of the first character after it.
    pub end_line: u64,
    /// The column of the first character after it.
    pub end_column: u64,
}

/// Why a call failed. A failed statement has changed nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Error {
    kind: ErrorKind,
    breaks_constraint: bool,
    message: String,
    location: Option<Box<InputLocation>>,
    position: Option<Position>,
}

impl Error {
    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether a row would have broken `NOT NULL`, a key or a `CHECK`. Its kind is then [`ErrorKind::Data`].
    pub fn breaks_constraint(&self) -> bool {
        self.breaks_constraint
    }

    /// The place of the bad record, when reading a file failed on one.
    pub fn input_location(&self) -> Option<&InputLocation> {
        self.location.as_deref()
    }

    /// The place in the text that was passed to the connection, when the fault has one.
    pub fn position(&self) -> Option<Position> {
        self.position
    }

    /// Sets the position, unless it is known already.
    pub(crate) fn at(self, Span { start, end }: Span) -> Self {
        let position =
            Position { line: start.line, column: start.column, end_line: end.line, end_column: end.column };
        Self { position: self.position.or((start.line > 0).then_some(position)), ..self }
    }

    /// For a fault in other text than the statement's, such as a view's.
    pub(crate) fn without_position(self) -> Self {
        Self { position: None, ..self }
    }

    /// Makes the position count from the start of the text that comes `before` the statement.
    pub(crate) fn after(mut self, before: &str) -> Self {
        if let Some(Position { line, column, end_line, end_column }) = &mut self.position {
            let last_line = before.rsplit('\n').next().unwrap_or_default();
            for (line, column) in [(line, column), (end_line, end_column)] {
                *column += if *line == 1 { last_line.chars().count() as u64 } else { 0 };
                *line += before.matches('\n').count() as u64;
            }
        }
        self
    }

    /// Suggests the nearest of the `known` names, if one is near.
    pub(crate) fn not_found<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Self {
        let wanted = name.rsplit('.').next().unwrap_or(name).to_lowercase();
        let distance = |other: &str| {
            strsim::osa_distance(&wanted, &other.rsplit('.').next().unwrap_or(other).to_lowercase())
        };
        let near = known
            .map(|other| (distance(other), other))
            .filter(|(distance, _)| *distance <= wanted.len().div_ceil(4).min(wanted.len() / 2));
        Self::sql(match near.min() {
            Some((_, nearest)) => format!("there is no {kind} {name}; did you mean {nearest}?"),
            None => format!("there is no {kind} {name}"),
        })
    }

    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, breaks_constraint: false, message: message.to_string(), location: None, position: None }
    }

    pub(crate) fn sql(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Sql, message)
    }

    pub(crate) fn data(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    pub(crate) fn constraint(message: impl fmt::Display) -> Self {
        Self { breaks_constraint: true, ..Self::data(message) }
    }

    pub(crate) fn unsupported(what: impl fmt::Display) -> Self {
        Self::sql(format!("{what} is not supported"))
    }

    /// Fails on the first clause that is present, so that none is ignored.
    pub(crate) fn refuse(clauses: &[(&str, bool)]) -> Result<()> {
        clauses
            .iter()
            .find(|(_, present)| *present)
            .map_or(Ok(()), |(clause, _)| Err(Self::unsupported(clause)))
    }

    pub(crate) fn input(file: &str, line: u64, field: Option<&str>, message: impl fmt::Display) -> Self {
        let location = InputLocation { file: file.into(), line, field: field.map(Into::into) };
        Self { location: Some(Box::new(location)), ..Self::data(message) }
    }

    pub(crate) fn io(action: &str, path: impl AsRef<Path>, cause: io::Error) -> Self {
        let path = path.as_ref().to_string_lossy();
        Self::new(
            ErrorKind::Io,
            format!("cannot {action} {}: {cause}", super::secrets::without_secrets(&path)),
        )
    }

    pub(crate) fn damaged(path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Storage, format!("{} is damaged: {cause}", path.display()))
    }

    pub(crate) fn altered(path: &Path) -> Self {
        Self::damaged(path, "it is altered, as its checksum shows")
    }

    pub(crate) fn advice(mut self, advice: impl fmt::Display) -> Self {
        self.message = format!("{}; {advice}", self.message);
        self
    }

    pub(crate) fn context(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{}, line {}", location.file, location.line)?;
            if let Some(field) = &location.field {
                write!(f, ", field {field}")?;
            }
            f.write_str(": ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::new(ErrorKind::Internal, format!("internal error: {error}"))
    }
}
