//! The sequence of manifests, each of which describes a whole version of the database.
//!
//! `folder` knows where files lie and the steps of a commit, and `store` which version is the latest.

mod changes;
mod file_cache;
mod folder;
mod manifest;
mod new_file;
mod rebase;
mod store;

pub(crate) use folder::Folder;
pub(super) use folder::missing;
pub(super) use manifest::{Erasures, Manifest, Preamble};
pub(super) use new_file::NewFile;
pub(crate) use new_file::PendingFile;
pub(super) use rebase::{changed_names, conflict, rebase};
pub(crate) use store::{Access, Store, Whereabouts};
