//! Reading and writing one table's rows.
//!
//! A data file never changes, so that every kept version can be read. A deleted row stays in its file, and a vector of
//! `deletions` masks it. `source` scans the files, and can give each row the id by which a write deletes it.
//! It lets `sift` rule out rows first. `writer` makes new ones, and a `patch` makes them of old rows with some new values.
//! The `difference` of two states follows from their lists of files, and a `change_log` reads it commit by commit.

mod change_log;
mod data_files;
mod deletions;
mod difference;
mod fresh_texts;
mod patch;
mod sift;
mod source;
mod stand_ins;
mod writer;

pub(crate) use change_log::ChangeLog;
pub(super) use deletions::delete_rows;
pub(crate) use deletions::{RowIds, RowMarks};
pub(crate) use difference::Difference;
pub(crate) use patch::Patch;
pub(crate) use source::{ROW_ID, TableSource};
pub(super) use writer::SMALL_WRITE_ROWS;
pub(crate) use writer::{TableWriter, Written};
