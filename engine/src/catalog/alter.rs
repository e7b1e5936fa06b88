//! Changing a table's columns without touching its files. A file is read by the columns' stored names,
//! so a new column is NULL in old files, and a dropped one is never looked at again.

use super::column::Column;
use super::history::History;
use super::table::{Table, unique_id};
use crate::common::{Error, Result};

impl Table {
    /// A copy to change, which no concurrent append can be merged with.
    pub fn altered(&self) -> Result<Self> {
        Ok(Self { lineage: unique_id()?, ..self.clone() })
    }

    /// Only what it takes to read and write its rows.
    pub fn bare(&self) -> Self {
        Self { history: None, loads: Default::default(), view: None, ..self.emptied() }
    }

    /// The same definition without rows or a record of them. Surrogate keys go on where they were.
    pub fn emptied(&self) -> Self {
        let history =
            self.history.as_ref().map(|history| History::new(history.rules.clone(), history.next_key));
        let mut view = self.view.clone();
        view.iter_mut().flat_map(|view| &mut view.keys).for_each(|map| map.parts.clear());
        Self {
            id: self.id,
            name: self.name.clone(),
            columns: self.columns.clone(),
            keys: self.keys.clone(),
            checks: self.checks.clone(),
            history,
            inherited_key: self.inherited_key,
            loads: self.loads.clone(),
            view,
            lineage: self.lineage,
            parts: Vec::new(),
        }
    }

    pub fn add_column(&mut self, mut column: Column) -> Result<()> {
        self.check_name_is_free(&column.name, None)?;
        // Old files may hold a dropped or renamed column of this name.
        column.stored_as = format!("{}#{:016x}", column.name, unique_id()?);
        self.columns.push(column);
        Ok(())
    }

    pub fn drop_column(&mut self, position: usize) -> Result<()> {
        let name = format!("{}.{}", self.name, self.columns[position].name);
        if let Some(key) = self.keys.iter().find(|key| key.columns.contains(&position)) {
            return Err(Error::sql(format!("column {name} is part of a {} constraint", key.kind())));
        }
        self.check_can_drop(&self.columns[position])?;
        if self.columns.len() == 1 {
            return Err(Error::sql(format!("column {name} is the table's last")));
        }
        self.columns.remove(position);
        let later =
            self.keys.iter_mut().flat_map(|key| &mut key.columns).filter(|column| **column > position);
        later.for_each(|column| *column -= 1);
        Ok(())
    }

    pub fn rename_column(&mut self, position: usize, name: String) -> Result<()> {
        self.check_name_is_free(&name, Some(position))?;
        if self.history.as_ref().is_some_and(|history| history.rules.is_bookkeeping(&self.columns[position]))
        {
            self.check_can_drop(&self.columns[position])?;
        }
        self.columns[position].name = name;
        Ok(())
    }

    fn check_name_is_free(&self, name: &str, own_position: Option<usize>) -> Result<()> {
        match self.column_position(name).ok() {
            taken if taken.is_none() || taken == own_position => Ok(()),
            _ => Err(Error::sql(format!("table {} already has a column {name}", self.name))),
        }
    }
}
