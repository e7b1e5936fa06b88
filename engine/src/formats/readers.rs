//! The list of readers, and the formats that a path alone can name. A new reader goes into [`READERS`].

use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::Schema;

use super::file_source::FileSource;
use super::findings::Findings;
use super::new_files::files_to_read;
use super::opened_files::OpenedFiles;
use super::options::Options;
use super::partitions::{Partition, Partitioned, names_of};
use super::paths::find_files;
use super::text::without_compression;
use super::{csv, excel, fixed_width, json, parquet, xml};
use crate::common::{Error, OneBatch, Result, fold_case};

/// A table function that reads files.
pub(crate) struct Reader {
    pub name: &'static str,
    pub syntax: &'static str,
    pub description: &'static str,
    open: fn(Options) -> Result<OpenedFiles>,
}

impl Reader {
    pub fn open(&self, options: Options) -> Result<OpenedFiles> {
        let takes_partitions = self.name != "sniff_csv" && !options.has("columns");
        open_files(self.open, options, takes_partitions)
    }
}

pub(crate) static READERS: [Reader; 7] = [
    Reader {
        name: "read_csv",
        syntax: "read_csv(paths [, columns => 'name TYPE, ...', delim => ',', header => true, ...])",
        description: "Reads delimited text. It detects what the options leave open: encoding, delimiter, header and types.",
        open: csv::open,
    },
    Reader {
        name: "read_fixed_width",
        syntax: "read_fixed_width(paths, columns => 'name TYPE POSITION(first:last), ...' [, ...])",
        description: "Reads text whose fields stand at fixed positions in each line.",
        open: FileSource::<fixed_width::FixedWidth>::open,
    },
    Reader {
        name: "read_json",
        syntax: "read_json(paths [, dateformat => '%d.%m.%Y', ...])",
        description: "Reads JSON objects that follow each other or stand in an array, and detects their fields and types.",
        open: json::open,
    },
    Reader {
        name: "read_parquet",
        syntax: "read_parquet(paths [, cut_nanoseconds => true])",
        description: "Reads Parquet files, and merges their schemas.",
        open: parquet::open,
    },
    Reader {
        name: "read_xlsx",
        syntax: "read_xlsx(paths [, sheet => 'Name', range => 'A3:F90', ...])",
        description: "Reads a sheet of a workbook, by the rules of `read_csv` for titles, headers and types.",
        open: excel::open,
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
        open: csv::sniff_files,
    },
];

/// The table function of that name, if it is a reader.
pub(crate) fn reader(name: &str) -> Option<&'static Reader> {
    READERS.iter().find(|reader| reader.name == name)
}

fn open_files(
    open: fn(Options) -> Result<OpenedFiles>,
    mut options: Options,
    takes_partitions: bool,
) -> Result<OpenedFiles> {
    let only_new = options.flag("only_new")?.unwrap_or(false);
    let found = find_files(options.paths()?, only_new, &options.findings)?;
    let sheet = options.clone().text("sheet")?.map(|name| fold_case(name.trim()));
    options.files = files_to_read(&found, only_new, sheet, &options.findings)?;
    if !options.files.is_empty() {
        return open_found(open, options, takes_partitions);
    }
    // The statement runs only if another reader has new files, and then this one must still have columns.
    options.files.extend(found.last().cloned());
    options.findings = Findings::default();
    let last = (!found.is_empty()).then(|| open_found(open, options, takes_partitions).ok()).flatten();
    let schema = last.as_ref().map_or_else(|| Arc::new(Schema::empty()), |last| last.source.schema());
    Ok(OpenedFiles {
        source: Arc::new(OneBatch("no new file", RecordBatch::new_empty(schema))),
        column_names: last.map_or(Vec::new(), |last| last.column_names),
    })
}

fn open_found(
    open: fn(Options) -> Result<OpenedFiles>,
    mut options: Options,
    takes_partitions: bool,
) -> Result<OpenedFiles> {
    let mut names = if takes_partitions { names_of(&options.files) } else { Vec::new() };
    let is_partition = |name: &str| names.iter().any(|it| fold_case(it) == fold_case(name));
    options.declared.iter_mut().for_each(|columns| columns.retain(|column| !is_partition(&column.name)));
    let mut opened = open(options.clone())?;
    // Some tools write the column into the files as well.
    names.retain(|name| opened.source.schema().column_with_name(&fold_case(name)).is_none());
    let read = |(name, position)| Partition::read(name, position, &options);
    let partitions =
        names.into_iter().zip(opened.column_names.len()..).map(read).collect::<Result<Vec<_>>>()?;
    if !partitions.is_empty() {
        opened.source = Arc::new(Partitioned::new(opened.source, &partitions));
        opened.column_names.extend(partitions.into_iter().map(|partition| partition.name));
    }
    Ok(opened)
}

/// The formats that need no more than a path: for `COPY`, and for a path in `FROM`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    Csv,
    Tsv,
    Parquet,
    JsonLines,
    Workbook,
}

/// Whether a file's name tells its format, so that `FROM 'path'` can read it.
pub fn tells_format(path: &str) -> bool {
    FileKind::of_path(path).is_ok()
}

impl FileKind {
    pub fn named(name: &str) -> Option<Self> {
        match &*name.to_ascii_lowercase() {
            "csv" | "txt" | "psv" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "parquet" => Some(Self::Parquet),
            "json" | "jsonl" | "ndjson" => Some(Self::JsonLines),
            // The reader says what to do with an `.xls`.
            "xlsx" | "xlsm" | "xls" => Some(Self::Workbook),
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
            Self::Workbook => "read_xlsx",
            Self::Csv | Self::Tsv => "read_csv",
        }
    }

    /// Whether a file has names and types of its own.
    pub fn describes_itself(self) -> bool {
        matches!(self, Self::Parquet | Self::JsonLines)
    }

    pub fn open(self, options: Options) -> Result<OpenedFiles> {
        let open = match self {
            Self::Parquet => parquet::open,
            Self::JsonLines => json::open,
            Self::Workbook => excel::open,
            Self::Csv => csv::open,
            Self::Tsv => csv::open_tab_separated,
        };
        let takes_partitions = !options.has("columns");
        open_files(open, options, takes_partitions)
    }
}
