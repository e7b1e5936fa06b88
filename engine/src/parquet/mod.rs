//! Writing Parquet, and reading the files that hold tables.
//!
//! The Parquet crate does most of the work. Columns of integers, dates and short decimals are most of a warehouse, so
//! `integers` encodes and decodes those itself, in the standard delta encoding, which any other tool reads too.
//! The reader skips row groups by their statistics, and takes its bytes only from a verified file.

mod content;
mod footer;
mod group_reader;
mod integers;
mod reader;
mod statistics;
mod writer;

pub(crate) use content::Content;
pub(crate) use footer::Footer;
pub(crate) use reader::ParquetFile;
pub(crate) use statistics::{GroupSlice, group_slices};
pub(crate) use writer::ParquetWriter;
