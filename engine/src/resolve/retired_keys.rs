//! `retired_keys('t')`: the surrogate keys that a history no longer has, and those that stand for them now.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use datafusion::arrow::datatypes::Int64Type;

use crate::catalog::{Subtable, Table};
use crate::common::{Error, Result, read_all};
use crate::storage::{Store, TableSource};

pub(super) fn retired_keys(store: &Arc<Store>, table: &Table) -> Result<RecordBatch> {
    let name = &table.name;
    let history = table.history.as_ref().filter(|history| history.rules.keeps_versions);
    let history = history.ok_or_else(|| Error::sql(format!("APPLY keeps no versions in table {name}")))?;
    let subtable = Arc::new(table.subtable(Subtable::Retired, &history.rules));
    let mut steps = Vec::new();
    for batch in read_all(Arc::new(TableSource::new(store.clone(), subtable)))? {
        let batch = batch?;
        let [keys, successors] = [0, 1].map(|column| batch.column(column).as_primitive::<Int64Type>());
        steps.extend(keys.values().iter().copied().zip(successors));
    }
    // A successor may itself have been retired, and that was later.
    let mut latest = BTreeMap::new();
    for (key, successor) in steps.into_iter().rev() {
        latest.insert(
            key,
            successor.and_then(|successor| latest.get(&successor).copied().unwrap_or(Some(successor))),
        );
    }
    let keys: ArrayRef = Arc::new(Int64Array::from_iter_values(latest.keys().copied()));
    let successors: ArrayRef = Arc::new(latest.values().collect::<Int64Array>());
    Ok(RecordBatch::try_from_iter_with_nullable([("sk", keys, false), ("replaced_by", successors, true)])?)
}
