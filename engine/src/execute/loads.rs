//! Recording a load with its table.

use super::context::Context;
use crate::catalog::{LoadCounts, LoadRecord, Persistence, Table};
use crate::common::Result;

/// A load that has changed no row leaves no trace, so that one which is run again changes nothing.
pub(super) fn record_load(
    context: &Context,
    (persistence, table): (Persistence, &Table),
    as_of: Option<String>,
    counts: LoadCounts,
) -> Result<()> {
    if counts.inserted + counts.updated + counts.closed + counts.deleted == 0 {
        return Ok(());
    }
    let loaded_at = chrono::Utc::now().timestamp_micros();
    let load = LoadRecord { version: None, loaded_at, files: context.findings.files(), as_of, counts };
    context.transaction.record_load(persistence, &table.name, load)
}
