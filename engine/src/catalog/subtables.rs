//! A table's own rows and the hidden lists of a history or a materialized view, each as a table that can be read and changed.

use super::column::Column;
use super::history::{History, Rules, Term};
use super::loads::Loads;
use super::parts::Part;
use super::table::Table;
use crate::common::{ColumnType, Error, Result};

/// A table's own rows, or one of its hidden lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subtable {
    Rows,
    /// The events that the rows do not show: values, the sequence, and whether it is a delete.
    Events,
    /// Each snapshot's date, whether it was of the whole table, and otherwise one value of its scope. NULL for whether,
    /// if it covers nothing.
    Snapshots,
    /// Each surrogate key whose version is gone, and that of the version which took it in. In the order of the loads.
    Retired,
    /// A materialized view's surrogate keys, for its call at this position.
    Keys(usize),
}

impl Table {
    /// That subtable as a table of its own.
    pub fn subtable(&self, subtable: Subtable, rules: &Rules) -> Self {
        let plain = |column: &Column| Column { nullable: true, default: None, ..column.clone() };
        let term = |(position, term): (usize, &Term)| {
            Column::new(format!("sequence#{position}"), term.data_type.clone())
        };
        let sequence = rules.sequence.iter().enumerate().map(term);
        let flag = |name: &str| Column::new(name.into(), ColumnType::Boolean);
        let columns = match subtable {
            Subtable::Rows | Subtable::Keys(_) => return self.stored_form(subtable),
            Subtable::Events => {
                let values = self.columns.iter().filter(|column| !rules.is_bookkeeping(column));
                values.map(plain).chain(sequence).chain([flag("deletes#")]).collect()
            }
            Subtable::Retired => {
                ["sk", "replaced_by"].map(|name| Column::new(name.into(), ColumnType::Int64)).into()
            }
            Subtable::Snapshots => {
                let scope = rules
                    .scope
                    .iter()
                    .filter_map(|name| self.columns.iter().find(|it| it.stored_as == *name));
                sequence.chain([flag("whole#")]).chain(scope.map(plain)).collect()
            }
        };
        let parts = self.history.as_ref().map(|history| match subtable {
            Subtable::Events => history.events.clone(),
            Subtable::Retired => history.retired.clone(),
            _ => history.snapshots.clone(),
        });
        self.holding(columns, parts.unwrap_or_default())
    }

    /// That subtable with every column that its files have.
    pub fn stored_form(&self, subtable: Subtable) -> Self {
        match (subtable, &self.view, &self.history) {
            (Subtable::Rows, Some(view), _) => {
                self.holding([&self.columns[..], &view.hidden].concat(), self.parts.clone())
            }
            (Subtable::Keys(at), Some(view), _) => {
                self.holding(view.keys[at].columns.clone(), view.keys[at].parts.clone())
            }
            (Subtable::Events | Subtable::Snapshots | Subtable::Retired, _, Some(history)) => {
                self.subtable(subtable, &history.rules)
            }
            _ => self.clone(),
        }
    }

    /// A plain table of the same name.
    pub fn holding(&self, columns: Vec<Column>, parts: Vec<Part>) -> Self {
        Self {
            id: self.id,
            name: self.name.clone(),
            columns,
            keys: Vec::new(),
            checks: Vec::new(),
            history: None,
            inherited_key: None,
            loads: Loads::default(),
            view: None,
            lineage: self.lineage,
            parts,
        }
    }

    /// The positions of the columns that a load gives, in the order in which its events have them.
    pub fn value_columns(&self, rules: &Rules) -> Vec<usize> {
        (0..self.columns.len()).filter(|&at| !rules.is_bookkeeping(&self.columns[at])).collect()
    }

    pub fn stored_positions(&self, stored_names: &[String]) -> Vec<usize> {
        let position = |name: &String| self.columns.iter().position(|column| column.stored_as == *name);
        stored_names.iter().filter_map(position).collect()
    }

    pub fn parts_of(&mut self, subtable: Subtable) -> Option<&mut Vec<Part>> {
        match subtable {
            Subtable::Rows => Some(&mut self.parts),
            Subtable::Events => Some(&mut self.history.as_mut()?.events),
            Subtable::Snapshots => Some(&mut self.history.as_mut()?.snapshots),
            Subtable::Retired => Some(&mut self.history.as_mut()?.retired),
            Subtable::Keys(at) => Some(&mut self.view.as_mut()?.keys.get_mut(at)?.parts),
        }
    }

    pub fn all_parts(&self) -> impl Iterator<Item = &Part> {
        let hidden = self
            .history
            .iter()
            .flat_map(|history| [&history.events, &history.snapshots, &history.retired])
            .flatten();
        let keys = self.view.iter().flat_map(|view| &view.keys).flat_map(|map| &map.parts);
        self.parts.iter().chain(hidden).chain(keys)
    }

    /// Rows that other statements wrote would be at odds with the record.
    pub fn check_has_no_history(&self) -> Result<()> {
        if self.history.is_none() {
            return Ok(());
        }
        Err(Error::sql(format!(
            "only APPLY can change the rows of {}; to mend its history, APPLY with ON CONFLICT REPLACE corrects a load, WITHDRAW or RESTORE undoes one, and ERASE removes a key",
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
