//! The way to bytes. No other module opens a database's or a user's file.
//!
//! A database's files and the files that readers take pass the trait `FileSystem`, and `file_system_of` picks one for a path.
//! So a new kind of store is one more implementation, and tests can make any operation fail or lose what was not synced.
//! `checksums` verifies what is read. `drafts` gives other programs only whole files, and `unfinished` lists what a
//! dying process must remove.

mod checksums;
mod drafts;
mod file_system;
mod local;
mod unfinished;

pub(crate) use checksums::{BlockHasher, Checksums, VerifiedFile};
pub(crate) use drafts::{DraftFile, DraftFolder};
pub(crate) use file_system::{
    FileLock, FileSystem, PathKind, Pin, ReadableFile, Stream, WritableFile, unless_missing,
};
#[cfg(test)]
pub(crate) use local::LocalFileSystem;
pub(crate) use local::file_system_of;
pub(crate) use unfinished::list_spills;
pub use unfinished::remove_unfinished_files;
