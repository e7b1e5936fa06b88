//! What format version 2 keeps beside a table's rows.

use std::fs;

use libtest_mimic::Trial;
use tpcdi_engine::{Database, ErrorKind};

use crate::stored::data_files;
use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![many_loads_leave_the_manifest_small_and_are_verified]
}

fn many_loads_leave_the_manifest_small_and_are_verified() {
    let folder = tempfile::tempdir().unwrap();
    let connection = Database::open(folder.path()).unwrap().connect();
    for day in 1..=130 {
        let load = format!(
            "APPLY CHANGES INTO t FROM (SELECT 1 AS id, {day} AS day) KEYS (id) SEQUENCE BY day STORED AS SCD TYPE 1"
        );
        connection.execute(&load).unwrap();
    }
    connection.execute("VACUUM RETAIN 0 SECONDS").unwrap();
    let manifest = fs::read_to_string(folder.path().join("last-commit.json")).unwrap();
    assert_eq!(manifest.matches("loaded_at").count(), 2);

    let reopened = Database::open(folder.path()).unwrap().connect();
    let versions: Vec<_> = (1..=130).map(|version| version.to_string()).collect();
    assert_eq!(rows(&reopened, "SELECT version FROM table_loads('t')"), versions);

    let file =
        data_files(folder.path()).into_keys().find(|path| path.extension().unwrap() == "loads").unwrap();
    fs::write(&file, fs::read_to_string(&file).unwrap().replace(r#""updated":1"#, r#""updated":2"#)).unwrap();
    assert_eq!(reopened.query("SHOW LOADS FROM t").unwrap_err().kind(), ErrorKind::Storage);
    assert_eq!(Database::check(folder.path()).unwrap().problems.len(), 1);
}
