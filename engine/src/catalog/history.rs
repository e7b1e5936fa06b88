//! The hidden record that `APPLY` keeps with a table, and commits with it.
//!
//! Its files hold the table's own columns under their stored names, so they follow a rename or a new column.

use serde::{Deserialize, Serialize};

use super::column::Column;
use super::parts::Part;
use crate::common::{ColumnType, fold_case};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct History {
    pub rules: Rules,
    /// No version has had this surrogate key, or a higher one.
    pub next_key: i64,
    pub(super) events: Vec<Part>,
    pub(super) snapshots: Vec<Part>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) retired: Vec<Part>,
}

/// What every load must agree on. Columns go by their stored names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rules {
    pub from_snapshots: bool,
    /// Type 2.
    pub keeps_versions: bool,
    pub keys: Vec<String>,
    pub sequence: Vec<Term>,
    pub scope: Vec<String>,
    pub ignores_nulls: bool,
    pub tracked: Vec<String>,
    pub untracked: Vec<String>,
}

/// A term of `SEQUENCE BY`, or a snapshot's date.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Term {
    #[serde(rename = "type")]
    pub data_type: ColumnType,
    /// The table's column that holds it, if one does.
    pub column: Option<String>,
    /// The source's columns that it is computed from. Empty until a load has had any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
}

impl History {
    /// The columns that `APPLY` fills in a type 2 table.
    pub const BOOKKEEPING: [&str; 4] = ["sk", "valid_from", "valid_to", "is_current"];

    pub fn new(rules: Rules, next_key: i64) -> Self {
        Self { rules, next_key, events: Vec::new(), snapshots: Vec::new(), retired: Vec::new() }
    }
}

impl Rules {
    pub fn is_bookkeeping(&self, column: &Column) -> bool {
        self.keeps_versions && History::BOOKKEEPING.contains(&&*fold_case(&column.name))
    }
}
