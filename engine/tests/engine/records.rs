//! What format version 2 keeps beside a table's rows.

use std::fs;

use libtest_mimic::Trial;
use tpcdi_engine::{Database, ErrorKind};
use twox_hash::XxHash3_64;

use crate::stored::data_files;
use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![many_loads_leave_the_manifest_small_and_are_verified, a_materialized_view_is_read_and_kept]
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

/// No statement makes one, so the manifest is written here as the format describes it.
fn a_materialized_view_is_read_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    Database::open(folder.path()).unwrap().connect().execute("CREATE TABLE v AS SELECT 7 AS n").unwrap();
    let path = folder.path().join(format!("manifests/{:020}.json", 1));
    let view = r#""view":{"sql":"CREATE MATERIALIZED VIEW v AS SELECT 7 AS n","refreshed_at":0,"sources":[],"next_key":0},"#;
    let manifest = fs::read_to_string(&path).unwrap().replace(r#""lineage""#, &format!(r#"{view}"lineage""#));
    let content = manifest.rsplit_once(r#","checksum":"#).unwrap().0;
    fs::write(&path, format!(r#"{content},"checksum":{}}}"#, XxHash3_64::oneshot(content.as_bytes())))
        .unwrap();

    let connection = Database::open(folder.path()).unwrap().connect();
    connection.execute("CREATE TABLE copy AS FROM v").unwrap();
    assert_eq!(rows(&connection, "FROM copy"), ["7"]);
    assert_eq!(rows(&connection, "SHOW TABLES"), ["copy table", "v materialized view"]);
    assert!(fs::read_to_string(folder.path().join("last-commit.json")).unwrap().contains(view));
    for write in [
        "INSERT INTO v VALUES (1)",
        "TRUNCATE v",
        "ALTER TABLE v RENAME TO w",
        "CREATE OR REPLACE TABLE v (n INT)",
    ] {
        assert!(connection.execute(write).unwrap_err().to_string().contains("materialized view"), "{write}");
    }
}
