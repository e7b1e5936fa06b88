//! The files of temporary tables, which a cluster writes into the database's folder so that all its machines see them.

use std::sync::Arc;

use super::log::PendingFile;
use crate::catalog::{Catalog, Entry, Part};
use crate::io::Pin;

/// Gives each table its own among the `files`, which would go with their transaction. The `pin` keeps `VACUUM` off them.
pub(super) fn keep_with_tables(temporary: &mut Catalog, files: &mut Vec<PendingFile>, pin: Option<&Pin>) {
    for entry in temporary.values_mut() {
        let Entry::Table(table) = entry else { continue };
        for at in 0..table.parts.len() {
            let Part::Parquet(data) = &table.parts[at] else { continue };
            let is_own = |file: &mut PendingFile| {
                data.deletions.iter().chain([&data.file]).any(|it| it.name == file.name)
            };
            let own: Vec<_> = files.extract_if(.., is_own).collect();
            if !own.is_empty()
                && let Part::Parquet(data) = &mut Arc::make_mut(table).parts[at]
            {
                Arc::make_mut(data).keepers.push(Arc::new((own, pin.cloned())));
            }
        }
    }
}
