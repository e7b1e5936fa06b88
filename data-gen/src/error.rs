//! What can go wrong.

use std::path::Path;
use std::{fmt, io};

/// Why no data set was written. The message names the argument or file, and the cause.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A number is out of range, or the output is not a missing or empty folder. Nothing was written.
    InvalidArgument,
    /// The operating system refused, as it does on a full disk.
    Io(io::ErrorKind),
}

impl Error {
    /// Tells bad arguments from I/O failures.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn invalid(message: String) -> Self {
        Self { kind: ErrorKind::InvalidArgument, message }
    }

    pub(crate) fn io(action: impl fmt::Display, cause: &io::Error) -> Self {
        Self { kind: ErrorKind::Io(cause.kind()), message: format!("cannot {action}: {cause}") }
    }

    /// For `map_err`: a failure to `verb` the file or folder at `path`.
    pub(crate) fn at(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::io(format_args!("{verb} {}", path.display()), &cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
