//! DuckDB on a stored database, in a Python process of its own.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use tempfile::TempDir;

pub struct DuckDb {
    process: Child,
    answers: BufReader<ChildStdout>,
    _folder: TempDir,
}

impl DuckDb {
    /// Whether `python3` has the package.
    pub fn is_installed() -> bool {
        let probe =
            Command::new("python3").args(["-c", "from duckdb import connect"]).stderr(Stdio::null()).status();
        probe.is_ok_and(|status| status.success())
    }

    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut process = Command::new("python3")
            .args(["-c", include_str!("../duckdb_session.py")])
            .arg(folder.path().join("peer.duckdb"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self { answers: BufReader::new(process.stdout.take().unwrap()), process, _folder: folder }
    }

    /// The first row of the last statement, joined by spaces.
    pub fn answer(&mut self, sql: &str) -> String {
        writeln!(self.process.stdin.as_mut().unwrap(), "{}", sql.replace('\n', " ")).unwrap();
        let mut line = String::new();
        assert!(self.answers.read_line(&mut line).unwrap() > 0, "DuckDB failed on {sql}");
        line.trim_end().into()
    }
}

impl Drop for DuckDb {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        self.process.wait().unwrap();
    }
}
