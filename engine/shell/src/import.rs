//! `.import`.

use std::path::Path;

use anyhow::Context;
use tpcdi_engine::quote_name;

use crate::catalog;
use crate::shell::Shell;

/// The extensions that tell the engine a format. A file with any other name is read as CSV.
const OTHER_FORMATS: [&str; 6] = ["parquet", "tsv", "tab", "json", "jsonl", "ndjson"];

/// One statement does the work, so a bad file leaves neither rows nor a table behind.
pub fn run(shell: &Shell, file: &Path, table: &str) -> anyhow::Result<()> {
    let path = file.to_str().with_context(|| format!("the path {} is not UTF-8", file.display()))?;
    let exists =
        catalog::tables(shell.connection())?.iter().any(|name| name.to_lowercase() == table.to_lowercase());
    let table = quote_name(table);
    let is_packed =
        file.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz") || it.eq_ignore_ascii_case("zst"));
    let unpacked = if is_packed { file.with_extension("") } else { file.into() };
    let extension = unpacked.extension().unwrap_or_default();
    let is_csv = !OTHER_FORMATS.iter().any(|other| extension.eq_ignore_ascii_case(other));
    let literal = format!("'{}'", path.replace('\'', "''"));
    // `COPY` reads by the table's types, where detection would turn the text 1.50 into a number.
    let sql = match (exists, is_csv) {
        (true, true) => format!("COPY {table} FROM {literal} (FORMAT 'csv')"),
        (true, false) => format!("COPY {table} FROM {literal}"),
        (false, true) => format!("CREATE TABLE {table} AS SELECT * FROM read_csv({literal})"),
        (false, false) => format!("CREATE TABLE {table} AS SELECT * FROM {literal}"),
    };
    shell.run_statement(&sql)
}
