//! A database on disk: immutable Parquet files, deletion vectors and numbered manifests.
//!
//! A write first makes new files under fresh names (`table`). Its commit then links a manifest that names them to the
//! next version's number (`log`), which only one writer can do. No file is changed in place, so a reader waits for
//! nobody, and a crash leaves nothing to repair. `upkeep` merges small files and removes those that nothing names.
//!
//! `docs/internals/storage.md` gives the format and the guarantees.

mod commit;
mod loads;
mod log;
mod table;
mod temporary_files;
#[cfg(test)]
mod tests;
mod transaction;
mod upkeep;
mod views;

pub(crate) use log::{Access, Folder, PendingFile, Store, Whereabouts};
pub(crate) use table::{
    ChangeLog, Difference, Patch, ROW_ID, RowIds, RowMarks, TableSource, TableWriter, Written,
};
pub(crate) use transaction::{Change, Rewrite, TableLock, TemporaryCatalog, Transaction};
pub use upkeep::CheckReport;
