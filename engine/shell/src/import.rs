//! `.import`.

use std::path::Path;

use anyhow::Context;
use tpcdi_engine::{quote_name, tells_format};

use crate::catalog;
use crate::shell::Shell;

/// One statement does the work, so a bad file leaves neither rows nor a table behind.
/// A file whose name tells no format is read as CSV.
pub fn run(shell: &Shell, file: &Path, table: &str) -> anyhow::Result<()> {
    let path = file.to_str().with_context(|| format!("the path {} is not UTF-8", file.display()))?;
    let exists =
        catalog::tables(shell.connection())?.iter().any(|name| name.to_lowercase() == table.to_lowercase());
    let table = quote_name(table);
    let is_csv = !tells_format(path);
    let literal = format!("'{}'", path.replace('\'', "''"));
    // `COPY` reads by the table's types, where detection would turn the text 1.50 into a number.
    let sql = match (exists, is_csv) {
        (true, true) => format!("COPY {table} FROM {literal} (FORMAT 'csv')"),
        (true, false) => format!("COPY {table} FROM {literal}"),
        (false, true) => format!("CREATE TABLE {table} AS SELECT * FROM read_csv({literal})"),
        (false, false) => format!("CREATE TABLE {table} AS SELECT * FROM {literal}"),
    };
    shell.run_statement(&sql, None)
}
