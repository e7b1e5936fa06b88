//! Copying every table out, for other tools.
//!
//! All tables come from one snapshot, and go into a draft of the folder, so that a reader sees no half of a table.

mod delta;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::catalog::{Entry, Persistence, Table, tables_in};
use crate::common::{Error, MAIN, Result, read_all};
use crate::formats::{FileKind, FileWriter, Options};
use crate::io::{file_system_of, unless_missing};
use crate::storage::{Store, TableSource, TemporaryCatalog, Transaction};

/// What [`Database::export`](crate::Database::export) writes into each table's folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExportFormat {
    /// `part-0.parquet`.
    Parquet,
    /// `part-0.csv`, with a header. NULL is an empty field, and empty text is `""`.
    Csv,
    /// A Delta Lake table. `TIME` becomes text, an interval a struct, and an unsigned integer the next wider type.
    Delta,
}

/// How [`Database::export`](crate::Database::export) writes. An [`ExportFormat`] alone will do as well.
#[derive(Debug, Clone)]
pub struct ExportOptions {
    format: ExportFormat,
    overwrite: bool,
    tables: Vec<String>,
}

impl ExportOptions {
    /// Every table, into a folder that is missing or empty.
    pub fn new(format: ExportFormat) -> Self {
        Self { format, overwrite: false, tables: Vec::new() }
    }

    /// Replaces what an earlier export has written, and leaves all else in the folder alone.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Writes only the tables that are named so.
    pub fn table(mut self, name: &str) -> Self {
        self.tables.push(name.into());
        self
    }
}

impl From<ExportFormat> for ExportOptions {
    fn from(format: ExportFormat) -> Self {
        Self::new(format)
    }
}

/// Gives the tables' names and row counts. Each is written by a task of its own.
pub(crate) async fn export(
    store: Arc<Store>,
    folder: PathBuf,
    options: ExportOptions,
) -> Result<Vec<(String, u64)>> {
    let ExportOptions { format, overwrite, tables: wanted } = options;
    let snapshot = Transaction::begin(store.clone(), TemporaryCatalog::default())?.snapshot()?;
    let find = |name: &String| match snapshot.find(name) {
        Some((_, Entry::Table(table))) => Ok(table),
        Some((_, other)) => Err(Error::sql(format!("{} is a {}, not a table", other.name(), other.kind()))),
        None => Err(snapshot.not_found("table", name)),
    };
    let wanted = wanted.iter().map(find).collect::<Result<Vec<_>>>()?;
    let is_wanted = |table: &&Arc<Table>| wanted.is_empty() || wanted.iter().any(|it| it.id == table.id);
    let folder_of = |table: &Table| match snapshot.split_name(Persistence::Stored, &table.name) {
        (MAIN, name) => folder_name(name),
        (schema, name) => format!("{}.{}", folder_name(schema), folder_name(name)),
    };
    let tables: Vec<_> =
        tables_in(&snapshot.stored).filter(is_wanted).map(|it| (it.clone(), folder_of(it))).collect();

    let failed = |cause| Error::io("export to", &folder, cause);
    let draft = file_system_of(&folder).draft_folder(&folder, overwrite).map_err(failed)?;
    if let Some(stranger) = tables.iter().find_map(|(_, name)| stranger_in(&folder.join(name))) {
        return Err(failed(io::Error::other(format!("no export has written {}", stranger.display()))));
    }
    let mut outdated = BTreeSet::new();
    if overwrite && wanted.is_empty() {
        store.each_table_ever(|table| _ = outdated.insert(folder_of(table)))?;
        outdated.retain(|old| {
            tables.iter().all(|(_, name)| name != old) && stranger_in(&folder.join(old)).is_none()
        });
    }
    let tasks = tables.iter().map(|(table, name)| {
        let (store, table, into) = (store.clone(), table.clone(), draft.path().join(name));
        tokio::spawn(async move { export_table(store, table, &into, format) })
    });
    let tasks: Vec<_> = tasks.collect();
    futures::future::join_all(tasks).await.into_iter().try_for_each(|outcome| outcome?)?;
    draft.publish(&Vec::from_iter(outdated)).map_err(failed)?;
    Ok(tables.iter().map(|(table, _)| (table.name.clone(), table.live_rows())).collect())
}

/// Something at a table's place that replacing it would lose.
fn stranger_in(folder: &Path) -> Option<PathBuf> {
    let Ok(names) = unless_missing(file_system_of(folder).list(folder)) else { return Some(folder.into()) };
    let is_ours = |name: &String| ["part-0.csv", "part-0.parquet", "_delta_log"].contains(&&**name);
    names?.iter().find(|name| !is_ours(name)).map(|name| folder.join(name))
}

fn export_table(store: Arc<Store>, table: Arc<Table>, folder: &Path, format: ExportFormat) -> Result<()> {
    file_system_of(folder).create_dir(folder).map_err(|cause| Error::io("create", folder, cause))?;
    let (kind, name) = if format == ExportFormat::Csv {
        (FileKind::Csv, "part-0.csv")
    } else {
        (FileKind::Parquet, "part-0.parquet")
    };
    let mut written = Table::clone(&table);
    for column in written.columns.iter_mut().filter(|_| format == ExportFormat::Delta) {
        column.data_type = delta::supported(&column.data_type);
    }
    let no_options = Options::new("export", name.into());
    let mut writer = FileWriter::create(
        &folder.join(name),
        kind,
        no_options,
        &written.schema(|column| column.name.clone()),
    )?;
    read_all(Arc::new(TableSource::new(store, table)))?.try_for_each(|batch| writer.write(&batch?))?;
    writer.finish()?;
    if format == ExportFormat::Delta { delta::write_log(folder, name, &written) } else { Ok(()) }
}

/// Percent-encodes whatever could make a table's name mean another path.
fn folder_name(table: &str) -> String {
    let mut name = String::new();
    for character in table.chars() {
        if character.is_alphanumeric() || "_- ".contains(character) {
            name.push(character);
        } else {
            character.to_string().bytes().for_each(|byte| _ = write!(name, "%{byte:02X}"));
        }
    }
    name
}
