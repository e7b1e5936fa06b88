//! Messages for the person who runs a command.

use std::io::{self, Write};

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic if stderr is closed.
pub fn notice(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{message}");
}
