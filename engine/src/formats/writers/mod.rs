//! Rows as files and as text.
//!
//! `file` writes what `COPY ... TO` and an export give. Its lines come from `text`, as do those that the shell prints, so that
//! both quote alike. `json` amends Arrow's encoder.

mod file;
mod json;
mod text;

pub(crate) use file::FileWriter;
pub use text::{TextFormat, shown_as};
