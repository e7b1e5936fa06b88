//! What a materialized view keeps beside its rows, so that a refresh can go on from the last.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::column::Column;
use super::parts::Part;

/// Its table holds the rows as of the last refresh, and no statement may change it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MaterializedView {
    /// The statement that created it.
    pub sql: String,
    /// Of what the query meant at the last refresh, with its views and macros expanded.
    pub fingerprint: u64,
    /// The tables that the query read then.
    pub sources: Vec<SourceState>,
    /// Further columns in the view's files, by which a refresh finds the rows that a change touches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<Column>,
    /// One for each call of `surrogate_key_int64`, the innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<KeyMap>,
}

/// One state of a table. No other has the same lineage and as many rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SourceState {
    pub id: u64,
    pub lineage: u64,
    pub rows: u64,
    /// A version of the database that has this state, unless none does.
    pub version: Option<u64>,
    /// Its columns and parts, until the refresh is committed.
    #[serde(skip)]
    pub uncommitted: Option<Arc<(Vec<Column>, Vec<Part>)>>,
}

/// The surrogate key of each partition.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeyMap {
    /// A hash of how the partition's values come of the tables' columns. It tells one call from another.
    pub origin: u64,
    /// The partition's, and then the key. None, if the map only keeps the counter of calls that are gone.
    pub columns: Vec<Column>,
    /// No partition has had this key, or a higher one.
    pub next_key: i64,
    pub parts: Vec<Part>,
}
