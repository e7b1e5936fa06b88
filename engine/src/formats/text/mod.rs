//! From a file's bytes to blocks of whole lines in UTF-8, whatever its compression and encoding.
//!
//! `bytes` decompresses. `file` decodes, and asks `encoding` for a guess only at the first byte that is not ASCII, so that plain
//! files pay nothing. `blocks` keeps records whole, and finds where each thread that shares a file starts.

mod blocks;
mod bytes;
mod encoding;
mod file;

pub(super) use blocks::{
    Block, Blocks, GARBLED, MAX_RECORD_BYTES, Taken, after_line_end, count_line_ends, lines,
};
pub(super) use encoding::Unmarked;
pub(super) use file::{TextFile, TextReader};

/// Text that was copied from Markdown stands between two lines that start with this.
pub(super) const FENCE: &str = "```";
