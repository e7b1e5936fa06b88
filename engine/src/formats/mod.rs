//! Readers for delimited, fixed-width and XML files, called from SQL as table functions.
//!
//! Each reader only finds the fields in its format, as [`records::Records`]. One shared step then turns
//! them into typed Arrow arrays, so every format accepts the same values and reports errors alike.

mod blocks;
mod columns;
mod convert;
mod delimited;
mod file_source;
mod fixed_width;
mod options;
mod records;
mod specials;
mod temporal;
mod values;
mod xml;
mod xml_paths;

use std::sync::Arc;

pub(crate) use options::Options;

use crate::error::Result;
use crate::scan::Source;
use file_source::FileSource;

/// A reader, and the declared spellings of its columns.
pub(crate) struct OpenedFiles {
    pub source: Arc<dyn Source>,
    pub column_names: Vec<String>,
}

/// The table function of that name, if it is a reader.
pub(crate) fn reader(name: &str) -> Option<fn(Options) -> Result<OpenedFiles>> {
    match name {
        "read_csv" => Some(FileSource::<delimited::Delimited>::open),
        "read_fixed_width" => Some(FileSource::<fixed_width::FixedWidth>::open),
        "read_xml" => Some(FileSource::<xml::Xml>::open),
        _ => None,
    }
}
