//! From a file's bytes to blocks of whole lines in UTF-8, whatever its compression and encoding.
//!
//! `bytes` decompresses. `file` decodes, and asks `encoding` for a guess only at the first byte that is not ASCII, so that plain
//! files pay nothing. `blocks` keeps records whole. A reader that shares a file finds its `landing` in the middle of it.

mod blocks;
mod bytes;
mod encoding;
mod file;
mod landing;

pub(super) use blocks::{Block, Blocks, GARBLED, MAX_RECORD_BYTES, Taken};
pub(crate) use bytes::without_compression;
pub(super) use encoding::Unmarked;
pub(super) use file::{TextFile, TextReader};
pub(super) use landing::{Signs, WINDOW_BYTES};

/// Text that was copied from Markdown stands between two lines that start with this.
pub(super) const FENCE: &str = "```";
