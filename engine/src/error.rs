//! The engine's one error type, and its passage through DataFusion.

use std::fmt;
use std::io;
use std::path::Path;

use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;

/// The result of anything the engine does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an [`Error`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
    /// [`Connection::interrupt`](crate::Connection::interrupt) stopped the statement.
    Interrupted,
    /// A bug in the engine.
    Internal,
}

/// Where in an input file a bad record stands.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct InputLocation {
    /// The path, as the statement gave it.
    pub file: String,
    /// The line, counted from 1.
    pub line: u64,
    /// The column that the bad value was meant for, unless the whole record is at fault.
    pub field: Option<String>,
}

/// Why a call failed. A failed statement has changed nothing.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    location: Option<Box<InputLocation>>,
}

impl Error {
    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The place of the bad record, when reading a file failed on one.
    pub fn input_location(&self) -> Option<&InputLocation> {
        self.location.as_deref()
    }

    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), location: None }
    }

    pub(crate) fn sql(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Sql, message)
    }

    pub(crate) fn data(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    pub(crate) fn unsupported(what: impl fmt::Display) -> Self {
        Self::sql(format!("{what} is not supported"))
    }

    pub(crate) fn input(file: &str, line: u64, field: Option<&str>, message: impl fmt::Display) -> Self {
        let location = InputLocation { file: file.into(), line, field: field.map(Into::into) };
        Self { location: Some(Box::new(location)), ..Self::data(message) }
    }

    pub(crate) fn io(action: &str, path: impl AsRef<Path>, cause: io::Error) -> Self {
        Self::new(ErrorKind::Io, format!("cannot {action} {}: {cause}", path.as_ref().display()))
    }

    pub(crate) fn damaged(path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Storage, format!("{} is damaged: {cause}", path.display()))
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

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        Self::from(&error)
    }
}

/// Takes the cause out of DataFusion's wrappers, which name only its own stages.
impl From<&DataFusionError> for Error {
    fn from(error: &DataFusionError) -> Self {
        use DataFusionError as E;
        match error.find_root() {
            E::External(cause) => cause.downcast_ref().cloned().unwrap_or_else(|| Self::data(cause)),
            E::ArrowError(cause, _) => Self::from(&**cause),
            E::SQL(cause, _) => Self::sql(cause),
            E::Plan(message) | E::Configuration(message) => Self::sql(message),
            E::SchemaError(cause, _) => Self::sql(cause),
            E::NotImplemented(message) => Self::sql(format!("not supported: {message}")),
            E::Execution(message) | E::ResourcesExhausted(message) => Self::data(message),
            E::IoError(cause) => Self::new(ErrorKind::Io, cause),
            other => Self::new(ErrorKind::Internal, other),
        }
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::from(&error)
    }
}

impl From<&ArrowError> for Error {
    fn from(error: &ArrowError) -> Self {
        use ArrowError as E;
        match error {
            E::ExternalError(cause) => cause.downcast_ref().cloned().unwrap_or_else(|| Self::data(cause)),
            E::CastError(message) | E::ParseError(message) | E::InvalidArgumentError(message) => {
                Self::data(message)
            }
            other => Self::data(other),
        }
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::new(ErrorKind::Internal, format!("internal error: {error}"))
    }
}
