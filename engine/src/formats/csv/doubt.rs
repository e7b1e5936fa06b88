//! A question about a file's layout that its content does not settle.

/// A question that only an option can settle.
pub(super) struct Doubt {
    pub line: u64,
    pub message: String,
}
