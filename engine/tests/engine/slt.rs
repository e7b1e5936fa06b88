//! Runs the sqllogictest files of `tests/sql/`.
//!
//! Each runs in all of [`MODES`], so that neither storage nor the optimiser can change an answer unnoticed. A first line
//! `# stored only` opts out of temporary tables. `statement ok` with `FILE name` on its first line writes the
//! other lines to a file, with `\r`, `\t` and `\xNN` expanded and a final `\` dropping the line end.
//! `$DIR` stands for that file's folder, and `$FILES` for `tests/fixtures/files`.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use sqllogictest::{DB, DBOutput, DefaultColumnType, Runner};
use tpcdi_engine::{Connection, Error, OpenOptions, Planning};

use crate::{cells, cluster, trial};

#[derive(Clone, Copy)]
struct Mode {
    name: &'static str,
    planning: Planning,
    /// Every table and view is made temporary.
    temporary: bool,
    memory_limit: usize,
    on_cluster: bool,
}

const MODES: [Mode; 6] = {
    let usual = Mode {
        name: "stored",
        planning: Planning::Auto,
        temporary: false,
        memory_limit: 1 << 34,
        on_cluster: false,
    };
    let stress = Mode { name: "stress", planning: Planning::Stress, ..usual };
    [
        usual,
        Mode { name: "temporary", temporary: true, ..usual },
        Mode { name: "plain", planning: Planning::Plain, ..usual },
        stress,
        // At this limit, stress makes a few rows spill, and shuffles both sides of each join.
        Mode { name: "spilling", temporary: true, memory_limit: 1 << 25, ..stress },
        Mode { name: "cluster", on_cluster: true, ..stress },
    ]
};

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sql")).unwrap() {
        let path = entry.unwrap().path();
        let stored_only = fs::read_to_string(&path).unwrap().starts_with("# stored only");
        for mode in MODES.into_iter().filter(|mode| !(stored_only && mode.name == "temporary")) {
            let name = format!("sql::{}::{}", path.file_stem().unwrap().display(), mode.name);
            let path = path.clone();
            let mode = Mode { temporary: mode.temporary && !stored_only, ..mode };
            trials.push(trial(name, move || run_file(&path, mode)));
        }
    }
    trials
}

fn run_file(path: &Path, Mode { name, planning, temporary, memory_limit, on_cluster }: Mode) {
    let options = OpenOptions::new().threads(NonZeroUsize::new(2).unwrap()).memory_limit(memory_limit);
    let cluster = on_cluster.then(cluster::connect);
    let options = cluster.iter().fold(options, |options, cluster| options.cluster(cluster.clone()));
    let database = options.planning(planning).open_temporary().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let session = || Session { connection: database.connect(), folder: folder.path().into(), temporary };
    let mut runner = Runner::new(|| std::future::ready(Ok(session())));
    runner.add_label(name);
    if on_cluster {
        runner.add_label("stress");
    }
    // Every record runs, so that one run shows all failures.
    let records = sqllogictest::parse_file(path).unwrap().into_iter();
    let failures: Vec<_> =
        records.filter_map(|record| Some(runner.run(record).err()?.display(false).to_string())).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(cluster.is_none_or(|cluster| cluster.traffic().jobs > 0), "nothing ran on the cluster");
}

struct Session {
    connection: Connection,
    folder: PathBuf,
    temporary: bool,
}

impl DB for Session {
    type Error = Error;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Error> {
        if let Some(file) = sql.strip_prefix("FILE ") {
            let (name, content) = file.split_once('\n').unwrap_or((file, "\\"));
            let path = self.folder.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, unescape(content)).unwrap();
            return Ok(DBOutput::StatementComplete(0));
        }
        let folder = self.folder.to_str().unwrap();
        let mut sql = sql
            .replace("$DIR", folder)
            .replace("$FILES", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/files"));
        for start in ["CREATE ", "CREATE OR REPLACE "].iter().filter(|_| self.temporary) {
            for kind in ["TABLE", "VIEW"] {
                sql = sql.replace(&format!("{start}{kind}"), &format!("{start}TEMPORARY {kind}"));
            }
        }
        // `NAMES` before a statement asks for its column names, and `NOTICES` for its notices.
        let result =
            self.connection.query(sql.trim_start_matches("NAMES ").trim_start_matches("NOTICES "))?;
        let names: Vec<_> = result.schema().fields().iter().map(|field| field.name().clone()).collect();
        if names.is_empty() && !sql.starts_with("NOTICES ") {
            return Ok(DBOutput::StatementComplete(result.changed().unwrap_or(0)));
        }
        let types = vec![DefaultColumnType::Any; names.len().max(1)];
        let mut rows = match sql.split(' ').next() {
            Some("NAMES") => vec![names],
            Some("NOTICES") => result.notices().iter().map(|notice| vec![notice.clone()]).collect(),
            _ => cells(result)?,
        };
        for cell in rows.iter_mut().flatten() {
            *cell = if cell.is_empty() {
                "(empty)".into()
            } else {
                cell.replace(folder, "$DIR").replace('\n', "\\n")
            };
        }
        Ok(DBOutput::Rows { types, rows })
    }
}

fn unescape(content: &str) -> Vec<u8> {
    let content = content.strip_suffix('\\').map_or(format!("{content}\n"), Into::into);
    let content = content.replace(r"\r", "\r").replace(r"\t", "\t").replace(r"\n", "\n");
    let mut pieces = content.split(r"\x");
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(piece[2..].bytes());
    }
    bytes
}
