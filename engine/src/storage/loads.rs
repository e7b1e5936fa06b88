//! Storing the record of a table's loads, and reading it.

use std::sync::Arc;

use super::log::{PendingFile, Store};
use crate::catalog::{Catalog, Entry, LoadRecord, Loads};
use crate::common::{Error, ErrorKind, Result};

/// Once a table's recent loads and their files are so many, they leave the manifest.
const MOST_RECENT: usize = 64;

impl Store {
    /// Gives each new load its version, and returns the files that this has needed.
    pub(super) fn settle_loads(&self, catalog: &mut Catalog, version: u64) -> Result<Vec<PendingFile>> {
        let mut files = Vec::new();
        for entry in catalog.values_mut() {
            let Entry::Table(table) = entry else { continue };
            if table.loads.uncommitted().next().is_none() {
                continue;
            }
            let Loads { earlier, recent } = &mut Arc::make_mut(table).loads;
            for load in recent.iter_mut().filter(|load| load.version.is_none()) {
                Arc::make_mut(load).version = Some(version);
            }
            if recent.iter().map(|load| load.files.len().max(1)).sum::<usize>() >= MOST_RECENT {
                let content =
                    serde_json::to_vec(recent).map_err(|cause| Error::new(ErrorKind::Internal, cause))?;
                let mut file = self.new_data_file("loads")?;
                file.write_content(&content)?;
                let (stored, pending) = file.finish(recent.len() as u64)?;
                earlier.push(stored);
                recent.clear();
                files.push(pending);
            }
        }
        Ok(files)
    }

    /// Oldest first.
    pub fn read_loads(&self, loads: &Loads) -> Result<Vec<Arc<LoadRecord>>> {
        let mut all = Vec::new();
        for file in &loads.earlier {
            let listed: Vec<_> = serde_json::from_slice(&self.folder.read_verified(file)?)
                .map_err(|cause| Error::damaged(&self.folder.data_path(file), cause))?;
            all.extend(listed);
        }
        all.extend_from_slice(&loads.recent);
        Ok(all)
    }
}
