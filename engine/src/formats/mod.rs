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
mod excel;
mod file_source;
mod findings;
mod fixed_width;
mod foreign;
mod json;
mod late_conversion;
mod lines;
mod new_files;
mod notes;
mod opened_files;
mod options;
mod parquet;
mod partitions;
mod paths;
mod purpose;
mod quick;
mod readers;
mod recipe;
mod records;
mod reopening;
mod tallies;
mod tallying;
mod targets;
mod text;
mod text_column;
mod values;
mod worksheet;
mod writers;
mod xml;

pub(crate) use findings::Findings;
pub(crate) use foreign::{imported, with_our_type};
pub(crate) use late_conversion::{LateConversion, LateResult, convert_late};
pub(crate) use notes::{MISCOUNT, Note, errors_as_json};
pub(crate) use opened_files::OpenedFiles;
pub(crate) use options::Options;
pub(crate) use purpose::Purpose;
pub use readers::tells_format;
pub(crate) use readers::{FileKind, READERS, reader};
pub(crate) use reopening::reopen;
pub(crate) use tallying::{TALLIES, add_tallies, tallying};
pub(crate) use targets::{Firmness, Target, Targets};
pub(crate) use text::without_compression;
pub(crate) use values::with_fractions;
pub(crate) use writers::FileWriter;
pub use writers::{TextFormat, shown_as};
