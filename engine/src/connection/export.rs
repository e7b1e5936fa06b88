//! Copying every table out as plain Parquet.

use std::fmt::Write;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;

use super::Database;
use super::runtime::wait;
use crate::error::{Error, Result};
use crate::scan::read_all;
use crate::storage::{Entry, ParquetWriter, Scope, Store, Table, TableSource, TemporaryCatalog, Transaction};

impl Database {
    /// Writes each table of the latest version to `<folder>/<Table>/part-0.parquet`, and returns the
    /// tables' names and row counts. The folder must be missing or empty, and stays so if this fails.
    pub fn export_parquet(&self, folder: impl AsRef<Path>) -> Result<Vec<(String, u64)>> {
        let folder = folder.as_ref();
        let snapshot = Transaction::begin(self.store().clone(), TemporaryCatalog::default())?.snapshot()?;
        fs::create_dir_all(folder).map_err(|cause| Error::io("create", folder, cause))?;
        if fs::read_dir(folder).map_err(|cause| Error::io("list", folder, cause))?.next().is_some() {
            return Err(Error::io("export to", folder, io::Error::other("it is not empty")));
        }
        let staging = tempfile::Builder::new().prefix(".unfinished-").tempdir_in(folder);
        let staging = staging.map_err(|cause| Error::io("write in", folder, cause))?;
        let (mut exported, mut tasks) = (Vec::new(), Vec::new());
        for entry in snapshot.entries(Scope::Stored) {
            let Entry::Table(table) = entry.clone() else { continue };
            exported.push((table.name.clone(), table.live_rows()));
            let (store, into) = (self.store().clone(), staging.path().join(folder_name(&table.name)));
            tasks.push(self.runtime().spawn(async move { export_table(store, table, &into) }));
        }
        wait(futures::future::join_all(tasks)).into_iter().try_for_each(|outcome| outcome?)?;
        for name in exported.iter().map(|(name, _)| folder_name(name)) {
            let to = folder.join(&name);
            fs::rename(staging.path().join(name), &to).map_err(|cause| Error::io("create", &to, cause))?;
        }
        Ok(exported)
    }
}

fn export_table(store: Arc<Store>, table: Arc<Table>, folder: &Path) -> Result<()> {
    fs::create_dir(folder).map_err(|cause| Error::io("create", folder, cause))?;
    let path = folder.join("part-0.parquet");
    let file = File::create_new(&path).map_err(|cause| Error::io("create", &path, cause))?;
    let schema = table.schema(|column| column.name.clone());
    let rename =
        |batch: Result<RecordBatch>| Ok(RecordBatch::try_new(schema.clone(), batch?.columns().to_vec())?);
    let mut batches = read_all(Arc::new(TableSource::new(store, table)))?.map(rename);
    let first: Result<_> = batches.next().unwrap_or_else(|| Ok(RecordBatch::new_empty(schema.clone())));
    let mut writer = ParquetWriter::new(path.clone(), file, first.as_ref().map_err(Error::clone)?)?;
    [first].into_iter().chain(batches).try_for_each(|batch| writer.write(&batch?))?;
    writer.finish()?.sync_all().map_err(|cause| Error::io("sync", &path, cause))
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
