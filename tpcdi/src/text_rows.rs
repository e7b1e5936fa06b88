//! Small results, as text.

use std::collections::HashMap;

use tpcdi_engine::arrow::array::Array;
use tpcdi_engine::arrow::util::display::array_value_to_string;
use tpcdi_engine::{Connection, Params, Rows};

use crate::error::{Error, Result};

/// The values that are not NULL, by their columns' names in lower case.
pub(crate) type TextRow = HashMap<String, String>;

pub(crate) fn text_rows(rows: Rows) -> tpcdi_engine::Result<Vec<TextRow>> {
    let mut all = Vec::new();
    for batch in rows {
        let batch = batch?;
        for row in 0..batch.num_rows() {
            let mut values = TextRow::new();
            for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
                if column.logical_nulls().is_none_or(|nulls| nulls.is_valid(row)) {
                    values.insert(field.name().to_lowercase(), array_value_to_string(column, row)?);
                }
            }
            all.push(values);
        }
    }
    Ok(all)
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
