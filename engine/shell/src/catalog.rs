//! Asking the database what it holds.

use tpcdi_engine::{Connection, quote_name};

use crate::output::each_row;

/// Tables and views.
pub fn tables(connection: &Connection) -> anyhow::Result<Vec<String>> {
    first_column(connection, "SHOW TABLES")
}

pub fn created_schemas(connection: &Connection) -> anyhow::Result<Vec<String>> {
    let all = first_column(connection, "SHOW SCHEMAS")?;
    Ok(all.into_iter().filter(|name| name != "main" && name != "temp").collect())
}

pub fn columns(connection: &Connection, table: &str) -> anyhow::Result<Vec<String>> {
    first_column(connection, &format!("DESCRIBE {}", quote_name(table)))
}

/// The statement that creates a table or view, with its semicolon.
pub fn definition(connection: &Connection, table: &str) -> anyhow::Result<String> {
    let text = first_column(connection, &format!("SHOW CREATE TABLE {}", quote_name(table)))?.concat();
    Ok(format!("{};", text.trim_end().trim_end_matches(';')))
}

fn first_column(connection: &Connection, sql: &str) -> anyhow::Result<Vec<String>> {
    let mut values = Vec::new();
    for batch in connection.query(sql)? {
        each_row(&batch?, |cells| {
            values.extend(cells.first().map(|cell| cell.text.clone()));
            Ok(())
        })?;
    }
    Ok(values)
}
