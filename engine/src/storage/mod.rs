//! A database on disk: immutable Parquet files, deletion vectors and numbered manifests.
//!
//! `docs/storage.md` gives the format and the guarantees.

mod alter;
mod catalog;
mod check;
mod checksums;
mod compaction;
mod conform;
mod data_files;
mod deletions;
mod file_cache;
mod folder;
mod fs;
mod history;
mod integers;
mod keys;
mod manifest;
mod new_file;
mod parquet_content;
mod parquet_footer;
mod parquet_reader;
mod parquet_writer;
mod rebase;
mod store;
mod stretch_reader;
mod table_source;
mod table_writer;
#[cfg(test)]
mod tests;
mod transaction;
mod vacuum;

pub(crate) use crate::types::fold_case;
pub(crate) use catalog::{Column, Entry, Macro, Scope, Snapshot, Table, View};
pub use check::CheckReport;
pub(crate) use conform::check_length;
pub(crate) use deletions::{RowIds, RowMarks};
pub(crate) use folder::Folder;
pub(crate) use fs::{FileSystem, LocalFileSystem};
pub(crate) use history::{History, Rules, Shelf, Term};
pub(crate) use keys::{Key, check_keys, describe_row};
pub(crate) use parquet_writer::ParquetWriter;
pub(crate) use store::{Access, Store};
pub(crate) use table_source::{ROW_ID, TableSource};
pub(crate) use table_writer::{TableWriter, Written};
pub(crate) use transaction::{Change, TableLock, TemporaryCatalog, Transaction};
