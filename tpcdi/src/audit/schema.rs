//! Holds a warehouse's columns against those of the built-in `schema.sql`.

use std::collections::BTreeMap;

use tpcdi_engine::{Connection, Database, Params};

use crate::error::Result;
use crate::script::Script;
use crate::text_rows::{TextTable, has_table, text_rows};

/// Each column's name and definition, by its name in lower case.
fn columns(connection: &Connection, table: &str) -> Result<BTreeMap<String, (String, String)>> {
    if !has_table(connection, table)? {
        return Ok(BTreeMap::new());
    }
    let described = TextTable::read(connection.query(&format!("DESCRIBE {table}"))?)?;
    let column = |row: Vec<Option<String>>| {
        let [name, kind, is_nullable] = [0, 1, 2].map(|at| row[at].clone().unwrap_or_default());
        let kind = if kind.starts_with("VARCHAR") { "VARCHAR" } else { &kind };
        let definition = format!("{kind}{}", if is_nullable == "NO" { " NOT NULL" } else { "" });
        (name.to_lowercase(), (name, definition))
    };
    Ok(described.rows.into_iter().map(column).collect())
}

/// A row for each column that is missing, added or defined otherwise.
pub(super) fn differences(warehouse: &Connection) -> Result<TextTable> {
    let built_in = Database::temporary()?.connect();
    let mut rows = Vec::new();
    Script::at("schema.sql")?.run(&built_in, &Params::new())?;
    for table in text_rows(built_in.query("SHOW TABLES")?)?.iter().filter_map(|row| row.get("name")) {
        let due = columns(&built_in, table)?;
        let found = columns(warehouse, table)?;
        for (key, (name, _)) in due.iter().chain(found.iter().filter(|(key, _)| !due.contains_key(*key))) {
            let [expected, actual] = [&due, &found].map(|side| side.get(key).map(|it| it.1.clone()));
            if expected != actual {
                rows.push(vec![Some(table.clone()), Some(name.clone()), expected, actual]);
            }
        }
    }
    Ok(TextTable { columns: ["Table", "Column", "Expected", "Actual"].map(Into::into).into(), rows })
}
