//! `retired_keys('t')`: the surrogate keys that a history no longer has, and those that stand for them now.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use datafusion::arrow::datatypes::Int64Type;
use datafusion::sql::sqlparser::ast::Expr;

use crate::bind::Binder;
use crate::catalog::{Entry, Subtable};
use crate::common::{Error, OneBatch, Result, Source, read_all};
use crate::storage::TableSource;

/// Its name, syntax and description.
pub(crate) const RETIRED_KEYS: (&str, &str, &str) = (
    "retired_keys",
    "retired_keys('table')",
    "Each `sk` of a history whose version has become part of another, and that one's in `replaced_by`.",
);

pub(super) fn retired_keys(binder: &Binder, table: &Expr) -> Result<Arc<dyn Source>> {
    let name = match table {
        Expr::Identifier(name) => name.value.clone(),
        other => binder.constant(other)?.to_string(),
    };
    let Some((_, Entry::Table(table))) = binder.snapshot.find(&name) else {
        return Err(binder.snapshot.not_found("table", &name));
    };
    let history = table.history.as_ref().filter(|history| history.rules.keeps_versions);
    let history = history.ok_or_else(|| Error::sql(format!("APPLY keeps no versions in table {name}")))?;
    let subtable = Arc::new(table.subtable(Subtable::Retired, &history.rules));
    let mut steps = Vec::new();
    for batch in read_all(Arc::new(TableSource::new(binder.store.clone(), subtable)))? {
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
    let rows =
        RecordBatch::try_from_iter_with_nullable([("sk", keys, false), ("replaced_by", successors, true)])?;
    Ok(Arc::new(OneBatch(RETIRED_KEYS.0, rows)))
}
