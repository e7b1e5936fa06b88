//! Recording a load with its table.

use super::context::Context;
use crate::catalog::{LoadCounts, LoadKind, LoadRecord, Persistence, Table};
use crate::common::Result;

/// A load that has changed nothing leaves no trace, so that one which is run again changes nothing.
/// But `only_new` must remember every file.
pub(super) fn record_load(
    context: &Context,
    (persistence, table): (Persistence, &Table),
    has_changed: bool,
    kind: LoadKind,
    (as_of, is_partial): (Option<String>, bool),
    counts: LoadCounts,
) -> Result<()> {
    if !has_changed && context.findings.new_files().is_none() {
        return Ok(());
    }
    let mut files = context.findings.files();
    files.iter_mut().filter(|_| counts.rejected == 0).for_each(|file| file.fields = None);
    let loaded_at = chrono::Utc::now().timestamp_micros();
    let load = LoadRecord { version: None, loaded_at, kind, files, as_of, is_partial, counts };
    context.transaction.record_load(persistence, &table.name, load, !has_changed)
}
