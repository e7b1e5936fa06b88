//! Work that changes no row: verifying files, merging small ones, and removing those that no version needs.

mod check;
mod compaction;
mod vacuum;

pub use check::CheckReport;
pub(super) use compaction::{compact, compact_appended};
