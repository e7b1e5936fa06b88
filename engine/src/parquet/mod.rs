//! Writing Parquet, and reading the files that hold tables.
//!
//! The Parquet crate does most of the work. Columns of integers, dates and short decimals are most of a warehouse, so
//! `integers` encodes and decodes those itself, in the standard delta encoding, which any other tool reads too.
//! `texts` likewise encodes text, in the standard ways.
//! The reader skips row groups by their statistics, and takes its bytes only from a verified file. Columns that
//! queries read again stay in a `cache`, `decoded`. A file may have some of its columns as `loans` from others.

mod cache;
mod content;
mod copy;
mod decoded;
mod footer;
mod group_reader;
mod integers;
mod loans;
mod pages;
mod reader;
mod statistics;
mod texts;
mod wanted;
mod writer;

pub(crate) use cache::ColumnCache;
pub(crate) use content::Content;
pub(crate) use decoded::{Decoded, Verdicts};
pub(crate) use footer::{Footer, chunk_ranges};
pub(crate) use loans::join_footers;
pub(crate) use reader::ParquetFile;
pub(crate) use statistics::{GroupSlice, group_slices, row_bytes};
pub(crate) use wanted::Wanted;
pub(crate) use writer::ParquetWriter;
