//! The hidden record that `APPLY` keeps with a table, and commits with it.
//!
//! Its files hold the table's own columns under their stored names, so they follow a rename or a new column.

use serde::{Deserialize, Serialize};

use super::catalog::{Column, Part, Table};
use crate::error::{Error, Result};
use crate::types::{ColumnType, fold_case};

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

/// A table's own rows, or one of its hidden lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shelf {
    Rows,
    /// The events that the rows do not show: values, the sequence, and whether it is a delete.
    Events,
    /// Each snapshot's date, whether it was of the whole table, and otherwise one value of its scope. NULL for whether,
    /// if it covers nothing.
    Snapshots,
    /// Each surrogate key whose version is gone, and that of the version which took it in. In the order of the loads.
    Retired,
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

impl Table {
    /// That shelf as a table of its own.
    pub fn shelf(&self, shelf: Shelf, rules: &Rules) -> Self {
        let plain = |column: &Column| Column { nullable: true, default: None, ..column.clone() };
        let term = |(position, term): (usize, &Term)| {
            Column::new(format!("sequence#{position}"), term.data_type.clone())
        };
        let sequence = rules.sequence.iter().enumerate().map(term);
        let flag = |name: &str| Column::new(name.into(), ColumnType::Boolean);
        let columns = match shelf {
            Shelf::Rows => return self.clone(),
            Shelf::Events => {
                let values = self.columns.iter().filter(|column| !rules.is_bookkeeping(column));
                values.map(plain).chain(sequence).chain([flag("deletes#")]).collect()
            }
            Shelf::Retired => {
                ["sk", "replaced_by"].map(|name| Column::new(name.into(), ColumnType::Int64)).into()
            }
            Shelf::Snapshots => {
                let scope = rules
                    .scope
                    .iter()
                    .filter_map(|name| self.columns.iter().find(|it| it.stored_as == *name));
                sequence.chain([flag("whole#")]).chain(scope.map(plain)).collect()
            }
        };
        let parts = self.history.as_ref().map(|history| match shelf {
            Shelf::Events => history.events.clone(),
            Shelf::Retired => history.retired.clone(),
            _ => history.snapshots.clone(),
        });
        let (name, lineage) = (self.name.clone(), self.lineage);
        Self { name, columns, keys: Vec::new(), history: None, lineage, parts: parts.unwrap_or_default() }
    }

    pub(super) fn parts_on(&mut self, shelf: Shelf) -> Option<&mut Vec<Part>> {
        match shelf {
            Shelf::Rows => Some(&mut self.parts),
            Shelf::Events => Some(&mut self.history.as_mut()?.events),
            Shelf::Snapshots => Some(&mut self.history.as_mut()?.snapshots),
            Shelf::Retired => Some(&mut self.history.as_mut()?.retired),
        }
    }

    pub(super) fn all_parts(&self) -> impl Iterator<Item = &Part> {
        let hidden = self
            .history
            .iter()
            .flat_map(|history| [&history.events, &history.snapshots, &history.retired])
            .flatten();
        self.parts.iter().chain(hidden)
    }

    /// Rows that other statements wrote would be at odds with the record.
    pub fn check_has_no_history(&self) -> Result<()> {
        if self.history.is_none() {
            return Ok(());
        }
        Err(Error::sql(format!(
            "only APPLY can change the rows of {0}; CREATE OR REPLACE TABLE {0} AS FROM {0} makes it a plain table, but loses the record by which late changes find their place",
            self.name
        )))
    }

    /// Fails if the record needs the column.
    pub(super) fn check_can_drop(&self, column: &Column) -> Result<()> {
        let Some(History { rules, .. }) = &self.history else { return Ok(()) };
        let terms = rules.sequence.iter().flat_map(|term| &term.column);
        let mut needed = rules.keys.iter().chain(&rules.scope).chain(terms);
        if rules.is_bookkeeping(column) || needed.any(|name| *name == column.stored_as) {
            return Err(Error::sql(format!("APPLY needs column {}.{}", self.name, column.name)));
        }
        Ok(())
    }
}
