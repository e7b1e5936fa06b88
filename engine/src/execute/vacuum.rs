//! `VACUUM`.

use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch};

use crate::common::Result;
use crate::storage::Store;

/// Gives the counts, and any notice. It runs outside every transaction, since its own would pin a version.
pub(crate) fn vacuum(store: &Store, retention: Duration) -> Result<(RecordBatch, Vec<String>)> {
    let done = store.vacuum(retention)?;
    let counts =
        [("versions_removed", done.versions), ("files_removed", done.files), ("bytes_removed", done.bytes)];
    let columns =
        counts.map(|(name, count)| (name, Arc::new(Int64Array::from(vec![count as i64])) as ArrayRef));
    let notice = done
        .held_back_by
        .map(|version| format!("versions from {version} on stay, since a transaction is using that one"));
    Ok((RecordBatch::try_from_iter(columns)?, notice.into_iter().collect()))
}
