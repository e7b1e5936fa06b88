//! Work that changes no row: verifying files, merging small ones, and removing those that no version needs.
//!
//! `compaction` is part of each commit, so no table needs a schedule. `vacuum` and `check` run only when asked, and beside any readers and writers.

mod check;
mod compaction;
mod vacuum;

pub use check::CheckReport;
pub(super) use compaction::{compact, compact_appended, purge};
