//! One fuzz target for each parser. Any input may be refused, but none may cause a panic or an internal error.
//!
//! `seeds/<target>/` holds the inputs to start from, and those that once failed. A test runs them all.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how a target fails")]

mod stored;

use std::fs;
use std::num::NonZeroUsize;

use tempfile::TempDir;
use tpcdi_engine::{Connection, ErrorKind, OpenOptions, Params, is_complete, split_script};

/// The last byte of a file picks one.
const CSV_OPTIONS: [&str; 6] = [
    "",
    ", trim => true, null_padding => true, nullstr => 'NA', footer => 1",
    r", escape => '\', decimal_separator => ',', dateformat => '%d.%m.%Y', header_rows => 2",
    ", columns => 'a INT, b DECIMAL(6,2), c DATE, d VARCHAR(5)'",
    ", columns => 'a DOUBLE, b TIMESTAMP, c TIME, d TIMESTAMPTZ', timestampformat => '%F %R%z'",
    ", columns => 'a DOUBLE NOT NULL', auto_detect => false, skip => 1",
];

struct Bench {
    connection: Connection,
    folder: TempDir,
}

thread_local! {
    static BENCH: Bench = {
        let connection = options().open_temporary().unwrap().connect();
        connection.execute("CREATE TABLE rules (name VARCHAR, condition VARCHAR)").unwrap();
        Bench { connection, folder: tempfile::tempdir().unwrap() }
    };
}

fn options() -> OpenOptions {
    OpenOptions::new().threads(NonZeroUsize::MIN)
}

/// Gives `input` to the target of that name.
pub fn run(target: &str, input: &[u8]) {
    BENCH.with(|bench| match target {
        "csv" => bench.csv(input),
        "fixed_width" => bench.file(
            input,
            "read_fixed_width($path, type_column => 'k', type_value => 'D', record_length => 40, columns => $$
                k ENUM('H', 'D') POSITION(1:1), n DECIMAL(5,2) POSITION(2:8), d DATE POSITION(9:18), t VARCHAR POSITION(19:)$$)",
        ),
        "xml" => bench.file(
            input,
            "read_xml($path, record => 'r', repeat => 'p', unindent => true, columns => '
                id INT PATH @id, n VARCHAR PATH a/n, p VARCHAR PATH p/v, k INT ORDINAL PATH p, e BOOLEAN EXISTS PATH p/@k')",
        ),
        "json" => _ = bench.count("FROM read_json($path)", input),
        "sql" => bench.sql(&String::from_utf8_lossy(input)),
        "manifest" => stored::manifest(input),
        "pages" => stored::pages(input),
        other => panic!("there is no target {other:?}"),
    });
}

/// The number of rows, or `None` if the input was refused.
fn count(connection: &Connection, sql: &str, params: &Params) -> Option<usize> {
    let rows =
        connection.query_with(sql, params).and_then(|rows| rows.map(|batch| Ok(batch?.num_rows())).sum());
    rows.inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Internal, "{error}")).ok()
}

impl Bench {
    fn count(&self, sql: &str, input: &[u8]) -> Option<usize> {
        let path = self.folder.path().join("input");
        fs::write(&path, input).unwrap();
        count(&self.connection, sql, &Params::new().with("path", path.to_str().unwrap()))
    }

    /// Keeping bad rows must change nothing for a file that has none.
    fn file(&self, input: &[u8], reader: &str) {
        let strict = self.count(&format!("FROM {reader}"), input);
        let lenient = self.count(&format!("FROM validate({reader}, 'rules') WHERE errors IS NULL"), input);
        // `validate` refuses a source that has its own column's name.
        let may_have_errors =
            String::from_utf8_lossy(input).to_lowercase().replace('\0', "").contains("errors");
        assert!(
            strict.is_none() || strict == lenient || lenient.is_none() && may_have_errors,
            "{strict:?} rows, but {lenient:?} good ones"
        );
    }

    fn csv(&self, input: &[u8]) {
        let Some((choice, content)) = input.split_last() else { return };
        self.file(
            content,
            &format!("read_csv($path{})", CSV_OPTIONS[usize::from(*choice) % CSV_OPTIONS.len()]),
        );
    }

    /// Each statement is parsed in full, and a query is also planned and optimised. None is run, since none can end with a brace.
    fn sql(&self, text: &str) {
        is_complete(text);
        for statement in split_script(text) {
            let unfinished = format!("{}\n{{", statement.sql);
            if split_script(&unfinished).len() == 1 {
                assert_eq!(count(&self.connection, &unfinished, &Params::new()), None);
                count(&self.connection, &format!("EXPLAIN FROM (\n{}\n)", statement.sql), &Params::new());
            }
        }
        count(
            &self.connection,
            "FROM read_xml('', record => 'r', columns => $text)",
            &Params::new().with("text", text),
        );
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn seeds_and_findings_pass() {
        let list = |folder| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let mut ran = 0;
        for target in list(concat!(env!("CARGO_MANIFEST_DIR"), "/seeds").into()) {
            for seed in list(target.clone()) {
                println!("{}", seed.display());
                super::run(target.file_name().unwrap().to_str().unwrap(), &std::fs::read(seed).unwrap());
                ran += 1;
            }
        }
        assert!(ran > 0);
    }
}
