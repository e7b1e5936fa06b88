//! The way to bytes.
//!
//! Every access to a database's files passes the trait `FileSystem`, so that tests can make any operation fail or lose
//! what was not synced. `checksums` verifies what is read, and `unfinished` lists what a dying process must remove.

mod checksums;
mod file_system;
mod unfinished;

pub(crate) use checksums::{BlockHasher, Checksums, VerifiedFile};
pub(crate) use file_system::{
    FileLock, FileSystem, LocalFileSystem, Pin, ReadableFile, WritableFile, unless_missing,
};
pub use unfinished::remove_unfinished_files;
pub(crate) use unfinished::{Unfinished, list_spills, sync_folder};
