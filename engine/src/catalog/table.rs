//! A table's definition, and the list of its parts.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use super::column::Column;
use super::history::History;
use super::loads::Loads;
use super::materialized::{MaterializedView, SourceState};
use super::parts::{Part, StoredFile};
use crate::common::{Error, ErrorKind, Result, fold_case};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    /// Stays through every change and new name. A table that replaces another has its own.
    #[serde(default)]
    pub id: u64,
    pub name: String,
    pub columns: Vec<Column>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<Key>,
    /// The conditions of its `CHECK` constraints, as SQL.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
    /// Set once `APPLY` has begun to keep a record for the table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
    /// The next surrogate key of a history whose place it has taken, from which `APPLY` would go on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inherited_key: Option<i64>,
    #[serde(default, skip_serializing_if = "Loads::is_empty")]
    pub loads: Loads,
    /// Set if its rows are the result of a query.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view: Option<MaterializedView>,
    /// Drawn anew by every change but a plain append. Of two states with one lineage, the
    /// shorter one's rows are therefore the first rows of the longer.
    pub lineage: u64,
    pub parts: Vec<Part>,
}

impl Table {
    pub fn new(name: String, columns: Vec<Column>) -> Result<Self> {
        if columns.is_empty() {
            return Err(Error::sql(format!("table {name} needs at least one column")));
        }
        let table = Self {
            id: unique_id()?,
            name,
            columns,
            keys: Vec::new(),
            checks: Vec::new(),
            history: None,
            inherited_key: None,
            loads: Loads::default(),
            view: None,
            lineage: unique_id()?,
            parts: Vec::new(),
        };
        for (position, column) in table.columns.iter().enumerate() {
            if table.column_position(&column.name)? != position {
                return Err(Error::sql(format!(
                    "table {} has two columns named {}",
                    table.name, column.name
                )));
            }
        }
        Ok(table)
    }

    pub fn column_position(&self, name: &str) -> Result<usize> {
        let folded = fold_case(name);
        let is_named = |own: &str| {
            if own.is_ascii() { own.eq_ignore_ascii_case(&folded) } else { fold_case(own) == folded }
        };
        let position = self.columns.iter().position(|column| is_named(&column.name));
        let names = self.columns.iter().map(|column| column.name.as_str());
        position
            .ok_or_else(|| Error::not_found("column", name, names).context(format!("table {}", self.name)))
    }

    /// The Arrow schema, with the column names that `name` gives.
    pub fn schema(&self, name: impl Fn(&Column) -> String) -> SchemaRef {
        let field = |column: &Column| Field::new(name(column), column.data_type.to_arrow(), column.nullable);
        Arc::new(Schema::new(self.columns.iter().map(field).collect::<Vec<_>>()))
    }

    pub fn has_definition_of(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|table| table.history.as_ref().map(|history| &history.rules));
        self.columns == other.columns && ours == theirs
    }

    /// One that lends columns may come more than once.
    pub fn files(&self) -> impl Iterator<Item = &StoredFile> {
        let data = self
            .all_parts()
            .filter_map(|part| if let Part::Parquet(data) = part { Some(data) } else { None });
        data.flat_map(|data| data.parquet_files().chain(&data.deletions)).chain(&self.loads.earlier)
    }

    /// No version in it has had this surrogate key, or a higher one.
    pub fn next_key(&self) -> Option<i64> {
        self.history.as_ref().map(|history| history.next_key).or(self.inherited_key)
    }

    /// For a view that reads it now.
    pub fn state(&self) -> SourceState {
        let uncommitted = Some(Arc::new((self.columns.clone(), self.parts.clone())));
        SourceState { id: self.id, lineage: self.lineage, rows: self.live_rows(), version: None, uncommitted }
    }

    pub fn is_in(&self, state: &SourceState) -> bool {
        (self.id, self.lineage, self.live_rows()) == (state.id, state.lineage, state.rows)
    }

    pub fn live_rows(&self) -> u64 {
        self.parts.iter().map(Part::live_rows).sum()
    }
}

/// A number that no other process or call will draw.
pub(crate) fn unique_id() -> Result<u64> {
    getrandom::u64()
        .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot draw a random number: {cause}")))
}

/// Columns in which no two rows are equal. A row with a NULL in one of them equals none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Key {
    pub primary: bool,
    /// Positions in the table.
    pub columns: Vec<usize>,
}

impl Key {
    pub fn kind(&self) -> &'static str {
        if self.primary { "PRIMARY KEY" } else { "UNIQUE" }
    }
}
