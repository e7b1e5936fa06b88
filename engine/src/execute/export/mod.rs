//! Copying every table out, for other tools.
//!
//! All tables come from one snapshot, and go into a draft of the folder, so that a reader sees no half of a table.

mod delta;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::catalog::{Entry, Persistence, Table};
use crate::common::{Error, MAIN, Result, read_all};
use crate::formats::{FileKind, FileWriter, Options};
use crate::io::file_system_of;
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

/// Gives the tables' names and row counts. Each is written by a task of its own.
pub(crate) async fn export(
    store: Arc<Store>,
    folder: PathBuf,
    format: ExportFormat,
) -> Result<Vec<(String, u64)>> {
    let snapshot = Transaction::begin(store.clone(), TemporaryCatalog::default())?.snapshot()?;
    let failed = |cause| Error::io("export to", &folder, cause);
    let draft = file_system_of(&folder).draft_folder(&folder).map_err(failed)?;
    let mut exported = Vec::new();
    let mut tasks = Vec::new();
    for entry in snapshot.entries(Persistence::Stored) {
        let Entry::Table(table) = entry.clone() else { continue };
        exported.push((table.name.clone(), table.live_rows()));
        let in_schema = snapshot.split_name(Persistence::Stored, &table.name);
        let into = draft.path().join(match in_schema {
            (MAIN, name) => folder_name(name),
            (schema, name) => format!("{}.{}", folder_name(schema), folder_name(name)),
        });
        let store = store.clone();
        tasks.push(tokio::spawn(async move { export_table(store, table, &into, format) }));
    }
    futures::future::join_all(tasks).await.into_iter().try_for_each(|outcome| outcome?)?;
    draft.publish().map_err(failed)?;
    Ok(exported)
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
