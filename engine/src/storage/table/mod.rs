//! Reading and writing one table's rows. A deleted row is masked by a deletion vector, and stays in its file.

mod data_files;
mod deletions;
mod source;
mod writer;

pub(super) use deletions::delete_rows;
pub(crate) use deletions::{RowIds, RowMarks};
pub(crate) use source::{ROW_ID, TableSource};
pub(super) use writer::SMALL_WRITE_ROWS;
pub(crate) use writer::{TableWriter, Written};
