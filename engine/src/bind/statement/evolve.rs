//! `WITH SCHEMA EVOLUTION`: growing a table's columns to hold a source's. No file is rewritten.

use datafusion::arrow::datatypes::{Field, Fields};

use crate::bind::binder::Binder;
use crate::catalog::{Column, Table, merge_ignoring_case};
use crate::common::{ColumnType, Result, find_field};

impl Binder<'_> {
    pub(super) fn tell_of_changes(&self, old: &Table, new: &Table) {
        for (position, Column { name, data_type, .. }) in new.columns.iter().enumerate() {
            match old.columns.get(position) {
                Some(before) if before.data_type.to_arrow() == data_type.to_arrow() => {}
                Some(_) => self.notice(format!("column {name} of table {} is now a {data_type}", new.name)),
                None => {
                    self.notice(format!("column {name} was added to table {}, as a {data_type}", new.name))
                }
            }
        }
    }

    pub(super) fn tell_of_absent(&self, table: &Table, is_absent: impl Fn(&Column) -> bool) {
        for column in table.columns.iter().filter(|column| is_absent(column)) {
            self.notice(format!("the source has no column {} for table {}", column.name, table.name));
        }
    }

    /// A new column for a source's values.
    pub(super) fn column_from(&self, field: &Field) -> Result<Column> {
        let is_guessed = self.findings.is_guessed(field.name());
        let is_respelt = self.findings.is_respelt(field.name());
        Ok(Column { is_guessed, is_respelt, ..column_for(field)? })
    }
}

pub(super) fn column_for(field: &Field) -> Result<Column> {
    match ColumnType::from_arrow(field.data_type()) {
        Ok(data_type) => Ok(Column::new(field.name().clone(), data_type)),
        Err(error) => Err(error.context(format!("column {}", field.name()))),
    }
}

/// The table with its types widened, and the source's new columns at its end.
pub(super) fn evolved(table: &Table, source: &[Field]) -> Result<Table> {
    let old = table.schema(|column| column.name.clone());
    let new = Fields::from(source.to_vec());
    let merged = merge_ignoring_case(old.fields(), &new);
    let merged = merged.map_err(|error| error.context(format!("table {}", table.name)))?;
    let mut table = table.clone();
    for (position, field) in merged.iter().enumerate() {
        match table.columns.get_mut(position) {
            Some(column) if column.data_type.to_arrow() == *field.data_type() => {}
            Some(column) => column.data_type = column_for(field)?.data_type,
            None => table.add_column(column_for(field)?)?,
        }
    }
    Ok(table)
}

/// Lets a column be NULL if new rows have no value for it, unless a primary key needs one.
pub(super) fn allow_absent(table: &mut Table, is_absent: impl Fn(&Column) -> bool) {
    for (position, column) in table.columns.iter_mut().enumerate() {
        let in_key = table.keys.iter().any(|key| key.primary && key.columns.contains(&position));
        column.nullable |= !in_key && is_absent(column);
    }
}

/// Evolves the table for rows that have these columns, and defaults in the others.
pub(super) fn evolved_for_inserts(table: &Table, source: &[Field]) -> Result<Table> {
    let mut table = evolved(table, source)?;
    let fields = Fields::from(source.to_vec());
    allow_absent(&mut table, |column| {
        column.default.is_none() && find_field(&fields, &column.name).is_none()
    });
    Ok(table)
}
