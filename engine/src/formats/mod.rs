//! Files that are not the database's own: readers, called from SQL as table functions, and writers.
//!
//! A reader of text only finds the fields in its format, as [`records::Records`]. One shared step then turns
//! them into typed Arrow arrays, so every format accepts the same values and reports errors alike.

mod blocks;
mod cells;
mod columns;
mod convert;
mod delimited;
mod encoding;
mod file_source;
mod file_writer;
mod fixed_width;
mod json;
mod notation;
mod notes;
mod options;
mod parquet;
mod paths;
mod records;
mod seen;
mod temporal;
mod text;
mod values;
mod xml;

use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Fields, Schema, SchemaRef};

pub(crate) use file_writer::FileWriter;
pub(crate) use notes::{Note, errors_as_json};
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
    /// `source` is given the columns under their case-folded names, and then file and line if it `has_places`.
    fn new<S: Source>(columns: &Fields, has_places: bool, source: impl FnOnce(SchemaRef) -> S) -> Self {
        let folded = columns.iter().map(|field| Field::clone(field).with_name(fold_case(field.name())));
        let places = [Note::File, Note::Line].into_iter().filter(|_| has_places).map(Note::field);
        let source = Arc::new(source(Arc::new(Schema::new(folded.chain(places).collect::<Fields>()))));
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

pub(crate) const READERS: [Reader; 6] = [
    Reader {
        name: "read_csv",
        syntax: "read_csv(paths [, columns => 'name TYPE, ...', delim => ',', header => true, ...])",
        description: "Reads delimited text. It detects what the options leave open: encoding, delimiter, header and types.",
        open: delimited::open,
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
    Reader {
        name: "sniff_csv",
        syntax: "sniff_csv(paths [, options of read_csv])",
        description: "What `read_csv` detects, with a row for each file.",
        open: delimited::sniff,
    },
];

/// The table function of that name, if it is a reader.
pub(crate) fn reader(name: &str) -> Option<fn(Options) -> Result<OpenedFiles>> {
    READERS.iter().find(|reader| reader.name == name).map(|reader| reader.open)
}

/// `orders.csv` for `orders.csv.gz`.
pub(crate) fn without_compression(path: &str) -> &str {
    let is_compression =
        |extension: &str| ["gz", "gzip", "zst", "zstd"].contains(&&*extension.to_ascii_lowercase());
    path.rsplit_once('.').filter(|(_, extension)| is_compression(extension)).map_or(path, |(rest, _)| rest)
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
        let extension =
            Path::new(without_compression(path)).extension().and_then(|extension| extension.to_str());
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
            Self::Csv => delimited::open(options),
            Self::Tsv => {
                options.set_default("delim", "\t".into());
                delimited::open(options)
            }
        }
    }
}
