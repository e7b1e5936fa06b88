//! Small results, as text.

use std::collections::HashMap;

use serde::Serialize;
use tpcdi_engine::arrow::array::{Array, ArrayRef};
use tpcdi_engine::arrow::util::display::array_value_to_string;
use tpcdi_engine::{Connection, Params, Rows};

use crate::error::{Error, Result};

/// The values that are not NULL, by their columns' names in lower case.
pub(crate) type TextRow = HashMap<String, String>;

/// A few rows, as text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TextTable {
    /// The columns' names.
    pub columns: Vec<String>,
    /// `None` stands for NULL.
    pub rows: Vec<Vec<Option<String>>>,
}

impl TextTable {
    pub(crate) fn read(result: Rows) -> tpcdi_engine::Result<Self> {
        let columns = result.schema().fields().iter().map(|field| field.name().clone()).collect();
        let mut rows = Vec::new();
        for batch in result {
            let batch = batch?;
            for row in 0..batch.num_rows() {
                let cell = |column: &ArrayRef| {
                    let is_valid = column.logical_nulls().is_none_or(|nulls| nulls.is_valid(row));
                    is_valid.then(|| array_value_to_string(column, row)).transpose()
                };
                rows.push(batch.columns().iter().map(cell).collect::<Result<_, _>>()?);
            }
        }
        Ok(Self { columns, rows })
    }
}

pub(crate) fn text_rows(result: Rows) -> tpcdi_engine::Result<Vec<TextRow>> {
    let TextTable { columns, rows } = TextTable::read(result)?;
    let named = |row: Vec<_>| {
        columns.iter().zip(row).filter_map(|(name, cell)| Some((name.to_lowercase(), cell?))).collect()
    };
    Ok(rows.into_iter().map(named).collect())
}

/// A small file's lines that are not blank. The engine reads it, since it knows every encoding and compression.
pub(crate) fn lines_of(connection: &Connection, path: &str) -> Result<Vec<String>> {
    let sql = "SELECT * FROM read_fixed_width($path, columns => 'Line VARCHAR POSITION(1:)')";
    let rows = text_rows(connection.query_with(sql, &Params::new().with("path", path))?)?;
    Ok(rows.into_iter().flat_map(TextRow::into_values).collect())
}

pub(crate) fn has_table(connection: &Connection, name: &str) -> Result<bool> {
    Ok(text_rows(connection.query("SHOW TABLES")?)?
        .iter()
        .any(|table| table.get("name").is_some_and(|it| it == name)))
}

/// The integers in a result of one column.
pub(crate) fn numbers(rows: Rows) -> Result<Vec<i64>> {
    Ok(text_rows(rows)?.iter().filter_map(|row| row.values().next()?.parse().ok()).collect())
}

pub(crate) fn first_number(rows: Rows) -> Result<i64> {
    numbers(rows)?.first().copied().ok_or_else(|| Error::Setup("a query gave no number".into()))
}
