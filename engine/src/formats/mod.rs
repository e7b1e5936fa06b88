//! Files that are not the database's own: readers, called from SQL as table functions, and writers.
//!
//! A reader of text only finds the fields in its format, as [`records::Records`]. One shared step then turns
//! them into typed Arrow arrays, so every format accepts the same values and reports errors alike.

mod blocks;
mod columns;
mod convert;
mod delimited;
mod detect;
mod file_source;
mod file_writer;
mod fixed_width;
mod options;
mod parquet;
mod paths;
mod records;
mod specials;
mod temporal;
mod values;
mod xml;
mod xml_paths;

use std::path::Path;
use std::sync::Arc;

pub(crate) use file_writer::FileWriter;
pub(crate) use options::Options;

use crate::error::{Error, Result};
use crate::scan::Source;
use file_source::FileSource;

/// A reader, and the declared spellings of its columns.
pub(crate) struct OpenedFiles {
    pub source: Arc<dyn Source>,
    pub column_names: Vec<String>,
}

/// A table function that reads files.
pub(crate) struct Reader {
    pub name: &'static str,
    pub syntax: &'static str,
    pub description: &'static str,
    open: fn(Options) -> Result<OpenedFiles>,
}

pub(crate) const READERS: [Reader; 4] = [
    Reader {
        name: "read_csv",
        syntax: "read_csv(paths [, columns => 'name TYPE, ...', delim => ',', header => true, ...])",
        description: "Reads delimited text. Without `columns`, it detects the delimiter, the header and the types.",
        open: detect::open,
    },
    Reader {
        name: "read_fixed_width",
        syntax: "read_fixed_width(paths, columns => 'name TYPE POSITION(first:last), ...' [, ...])",
        description: "Reads text whose fields stand at fixed positions in each line.",
        open: FileSource::<fixed_width::FixedWidth>::open,
    },
    Reader {
        name: "read_parquet",
        syntax: "read_parquet(paths)",
        description: "Reads Parquet files that have the same columns.",
        open: parquet::open,
    },
    Reader {
        name: "read_xml",
        syntax: "read_xml(paths, record => 'element', columns => 'name TYPE PATH a/@b, ...' [, ...])",
        description: "Reads XML, with a row for each record element and columns picked by path.",
        open: FileSource::<xml::Xml>::open,
    },
];

/// The table function of that name, if it is a reader.
pub(crate) fn reader(name: &str) -> Option<fn(Options) -> Result<OpenedFiles>> {
    READERS.iter().find(|reader| reader.name == name).map(|reader| reader.open)
}

/// The formats that need no more than a path: for `COPY`, and for a path in `FROM`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    Csv,
    Tsv,
    Parquet,
    JsonLines,
}

impl FileKind {
    pub fn named(name: &str) -> Option<Self> {
        match &*name.to_ascii_lowercase() {
            "csv" | "txt" | "psv" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "parquet" => Some(Self::Parquet),
            "json" | "jsonl" | "ndjson" => Some(Self::JsonLines),
            _ => None,
        }
    }

    pub fn of_path(path: &str) -> Result<Self> {
        let extension = Path::new(path).extension().and_then(|extension| extension.to_str());
        extension.and_then(Self::named).ok_or_else(|| {
            Error::sql(format!("the name {path} does not tell its format; give COPY a FORMAT, or call a reader such as read_csv"))
        })
    }

    pub fn reader(self) -> &'static str {
        if self == Self::Parquet { "read_parquet" } else { "read_csv" }
    }

    pub fn open(self, mut options: Options) -> Result<OpenedFiles> {
        match self {
            Self::Parquet => parquet::open(options),
            Self::JsonLines => Err(Error::unsupported("reading JSON")),
            Self::Csv => detect::open(options),
            Self::Tsv => {
                options.set_default("delim", "\t".into());
                detect::open(options)
            }
        }
    }
}
