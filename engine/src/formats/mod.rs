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
mod json;
mod options;
mod parquet;
mod paths;
mod records;
mod seen;
mod specials;
mod temporal;
mod values;
mod xml;
mod xml_paths;

use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Fields, Schema, SchemaRef};

pub(crate) use file_writer::FileWriter;
pub(crate) use options::Options;

use crate::error::{Error, Result};
use crate::scan::Source;
use crate::types::fold_case;
use file_source::FileSource;

/// A reader, and the declared spellings of its columns.
pub(crate) struct OpenedFiles {
    pub source: Arc<dyn Source>,
    pub column_names: Vec<String>,
}

impl OpenedFiles {
    /// `source` is given the columns under their case-folded names.
    fn new<S: Source>(columns: &Fields, source: impl FnOnce(SchemaRef) -> S) -> Self {
        let folded = columns.iter().map(|field| Field::clone(field).with_name(fold_case(field.name())));
        let source = Arc::new(source(Arc::new(Schema::new(folded.collect::<Fields>()))));
        Self { source, column_names: columns.iter().map(|field| field.name().clone()).collect() }
    }
}

/// A table function that reads files.
pub(crate) struct Reader {
    pub name: &'static str,
    pub syntax: &'static str,
    pub description: &'static str,
    open: fn(Options) -> Result<OpenedFiles>,
}

pub(crate) const READERS: [Reader; 5] = [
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
        name: "read_json",
        syntax: "read_json(paths)",
        description: "Reads JSON objects that follow each other or stand in an array, and detects their fields and types.",
        open: json::open,
    },
    Reader {
        name: "read_parquet",
        syntax: "read_parquet(paths)",
        description: "Reads Parquet files, and merges their schemas.",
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
        match self {
            Self::Parquet => "read_parquet",
            Self::JsonLines => "read_json",
            Self::Csv | Self::Tsv => "read_csv",
        }
    }

    /// Whether a file has names and types of its own.
    pub fn describes_itself(self) -> bool {
        matches!(self, Self::Parquet | Self::JsonLines)
    }

    pub fn open(self, mut options: Options) -> Result<OpenedFiles> {
        match self {
            Self::Parquet => parquet::open(options),
            Self::JsonLines => json::open(options),
            Self::Csv => detect::open(options),
            Self::Tsv => {
                options.set_default("delim", "\t".into());
                detect::open(options)
            }
        }
    }
}
