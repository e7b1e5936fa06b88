//! The way to bytes. No other module opens a database's or a user's file.
//!
//! Every file passes the trait `FileSystem`, and `file_system_of` picks one for a path.
//! So a `bucket` is one more implementation, and tests can make any operation fail or lose what was not synced.
//! `checksums` verifies what is read. `drafts` gives other programs only whole files, and `unfinished` lists what a
//! dying process must remove.

mod bucket;
mod checksums;
mod drafts;
mod file_system;
mod folders;
mod local;
pub(crate) mod places;
mod spill_file;
mod unfinished;

pub use bucket::is_url;
pub(crate) use checksums::{BlockHasher, Checksums, VerifiedFile};
#[cfg(test)]
pub(crate) use file_system::DraftFolder;
pub(crate) use file_system::{
    DraftFile, FileLock, FileSystem, PathKind, Pin, ReadableFile, Stream, WritableFile, unless_missing,
};
#[cfg(test)]
pub(crate) use local::LocalFileSystem;
pub(crate) use places::{FileSystems, file_system_of};
pub(crate) use spill_file::{Place, SpillFile};
pub(crate) use unfinished::list_spills;
pub use unfinished::{TemporaryFolder, remove_unfinished_files};
