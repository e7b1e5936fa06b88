//! Changing a table's columns without touching its files. A file is read by the columns' stored names,
//! so a new column is NULL in old files, and a dropped one is never looked at again.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, new_null_array};
use datafusion::arrow::datatypes::{Field, Schema};

use super::catalog::{Column, Part, Table, unique_id};
use crate::error::{Error, Result};

impl Table {
    /// A copy to change, which no concurrent append can be merged with.
    pub fn altered(&self) -> Result<Self> {
        Ok(Self { lineage: unique_id()?, ..self.clone() })
    }

    /// The same definition without rows.
    pub fn emptied(&self) -> Self {
        let Self { name, columns, keys, lineage, parts: _ } = self;
        Self {
            name: name.clone(),
            columns: columns.clone(),
            keys: keys.clone(),
            lineage: *lineage,
            parts: Vec::new(),
        }
    }

    pub fn add_column(&mut self, mut column: Column) -> Result<()> {
        self.check_name_is_free(&column.name, None)?;
        // Old files may hold a dropped or renamed column of this name.
        column.stored_as = format!("{}#{:016x}", column.name, unique_id()?);
        let data_type = column.data_type.to_arrow();
        self.columns.push(column);
        self.reshape_memory(|arrays, rows| arrays.push(new_null_array(&data_type, rows)))
    }

    pub fn drop_column(&mut self, position: usize) -> Result<()> {
        let name = format!("{}.{}", self.name, self.columns[position].name);
        if let Some(key) = self.keys.iter().find(|key| key.columns.contains(&position)) {
            return Err(Error::sql(format!("column {name} is part of a {} constraint", key.kind())));
        }
        if self.columns.len() == 1 {
            return Err(Error::sql(format!("column {name} is the table's last")));
        }
        self.columns.remove(position);
        let later =
            self.keys.iter_mut().flat_map(|key| &mut key.columns).filter(|column| **column > position);
        later.for_each(|column| *column -= 1);
        self.reshape_memory(|arrays, _| drop(arrays.remove(position)))
    }

    pub fn rename_column(&mut self, position: usize, name: String) -> Result<()> {
        self.check_name_is_free(&name, Some(position))?;
        self.columns[position].name = name;
        Ok(())
    }

    fn check_name_is_free(&self, name: &str, own_position: Option<usize>) -> Result<()> {
        match self.column_position(name).ok() {
            taken if taken.is_none() || taken == own_position => Ok(()),
            _ => Err(Error::sql(format!("table {} already has a column {name}", self.name))),
        }
    }

    fn reshape_memory(&mut self, change: impl Fn(&mut Vec<ArrayRef>, usize)) -> Result<()> {
        // A new NOT NULL column is NULL here until the statement rewrites the rows.
        let nullable = |field: &Arc<_>| Field::clone(field).with_nullable(true);
        let fields: Vec<_> =
            self.schema(|column| column.stored_as.clone()).fields().iter().map(nullable).collect();
        let schema = Arc::new(Schema::new(fields));
        for part in &mut self.parts {
            if let Part::Memory(batch, _) = part {
                let mut arrays = batch.columns().to_vec();
                change(&mut arrays, batch.num_rows());
                *batch = RecordBatch::try_new(schema.clone(), arrays)?;
            }
        }
        Ok(())
    }
}
