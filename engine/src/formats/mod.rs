//! Files that are not the database's own: readers, called from SQL as table functions, and writers.
//!
//! Bytes become lines in `text`. A format such as `csv` then only finds the fields, as `records`. One shared step,
//! `convert`, turns them into typed Arrow arrays, so every format accepts the same values and reports errors alike.
//! `readers` lists the formats.

mod cells;
mod columns;
mod convert;
mod csv;
mod drift;
mod file_source;
mod file_writer;
mod findings;
mod fixed_width;
mod json;
mod late_conversion;
mod notes;
mod opened_files;
mod options;
mod parquet;
mod partitions;
mod paths;
mod readers;
mod records;
mod targets;
mod text;
mod values;
mod xml;

pub(crate) use file_writer::FileWriter;
pub(crate) use findings::Findings;
pub(crate) use late_conversion::{LateResult, convert_late};
pub(crate) use notes::{MISCOUNT, Note, errors_as_json};
pub(crate) use opened_files::OpenedFiles;
pub(crate) use options::Options;
pub(crate) use readers::{FileKind, READERS, reader, without_compression};
pub(crate) use targets::{Firmness, Target, Targets};
pub(crate) use values::with_fractions;
