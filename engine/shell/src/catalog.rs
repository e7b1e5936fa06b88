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

/// The statements that create these tables and views, each after those that it reads.
pub fn definitions(connection: &Connection, tables: &[String]) -> anyhow::Result<Vec<String>> {
    let mut all = Vec::new();
    for table in tables {
        let sql = definition(connection, table)?;
        // A view reads all that the views in it read, and those too.
        let reads =
            connection.table_access(&sql).map_or(0, |it| it.views.values().map(|reads| reads.len()).sum());
        all.push((reads, sql));
    }
    all.sort_by_key(|(reads, _)| *reads);
    Ok(all.into_iter().map(|(_, sql)| sql).collect())
}

fn definition(connection: &Connection, table: &str) -> anyhow::Result<String> {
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
