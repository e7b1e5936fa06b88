//! Whichever byte of a stored file is altered, no statement gives or stores a wrong value.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use tempfile::TempDir;
use tpcdi_engine::{Connection, Database, ErrorKind, ExportFormat, OpenOptions};

use crate::stored::{copy_of_fixture, data_files};
use crate::{cells, rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        each_byte_of_a_small_file_is_verified,
        a_large_file_is_verified_wherever_it_is_read,
        damage_to_a_file_in_use_is_noticed,
        files_of_format_1_are_verified,
        a_manifest_cannot_shed_its_checksum_or_gain_a_key,
    ]
}

const EVERY_VALUE: &str = "SELECT sum(n), sum(square), max(text) FROM t";

/// With one thread, a table is one file.
fn open(folder: &Path) -> Database {
    OpenOptions::new().threads(NonZeroUsize::MIN).open(folder).unwrap()
}

/// A database, and the file of its table.
fn stored_table(count: usize) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let create = format!(
        "CREATE TABLE t AS SELECT value AS n, value * value AS square, md5(value::VARCHAR) AS text FROM range({count})"
    );
    open(folder.path()).connect().execute(&create).unwrap();
    let file = data_files(folder.path()).into_keys().next().unwrap();
    (folder, file)
}

/// A second call undoes it.
fn flip(path: &Path, position: usize) {
    let mut content = fs::read(path).unwrap();
    content[position] ^= 1;
    fs::write(path, content).unwrap();
}

fn size(path: &Path) -> usize {
    fs::metadata(path).unwrap().len() as usize
}

fn altered(path: &Path) -> String {
    format!("{} is damaged: it is altered, as its checksum shows", path.display())
}

#[track_caller]
fn refusal(connection: &Connection, sql: &str) -> String {
    let error = connection.query(sql).and_then(cells).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Storage, "{error}");
    error.to_string()
}

fn each_byte_of_a_small_file_is_verified() {
    let (folder, file) = stored_table(3);
    for position in 0..size(&file) {
        flip(&file, position);
        assert_eq!(refusal(&open(folder.path()).connect(), "FROM t"), altered(&file), "byte {position}");
        flip(&file, position);
    }
}

fn a_large_file_is_verified_wherever_it_is_read() {
    let (folder, file) = stored_table(600_000);
    let bytes = size(&file);
    assert!(bytes > 10_000_000);
    for position in (0..bytes).step_by(bytes / 23).chain([bytes - 1000, bytes - 1]) {
        flip(&file, position);
        assert_eq!(refusal(&open(folder.path()).connect(), EVERY_VALUE), altered(&file), "byte {position}");
        flip(&file, position);
    }

    // This is in the text of a middle row group.
    flip(&file, bytes / 2);
    let database = open(folder.path());
    let connection = database.connect();
    // Deleting most rows has the file rewritten.
    for sql in ["UPDATE t SET n = n + 1", "CREATE TABLE u AS FROM t", "DELETE FROM t WHERE n % 5 > 0"] {
        assert_eq!(refusal(&connection, sql), altered(&file), "{sql}");
    }
    let export = database.export(folder.path().join("out"), ExportFormat::Csv);
    assert_eq!(export.unwrap_err().to_string(), altered(&file));
    assert_eq!(rows(&connection, "SHOW VERSIONS").len(), 2);
    assert_eq!(rows(&connection, "SELECT square, length(text) FROM t WHERE n = 7"), ["49 32"]);
}

fn damage_to_a_file_in_use_is_noticed() {
    let (folder, file) = stored_table(5000);
    let connection = open(folder.path()).connect();
    let before = rows(&connection, EVERY_VALUE);
    flip(&file, 100);
    assert_eq!(refusal(&connection, EVERY_VALUE), altered(&file));
    flip(&file, 100);
    assert_eq!(rows(&connection, EVERY_VALUE), before);
}

fn files_of_format_1_are_verified() {
    let copy = copy_of_fixture("format_1_versions");
    let connection = open(copy.path()).connect();
    assert!(!rows(&connection, "FROM Orders").is_empty());
    data_files(copy.path()).keys().for_each(|file| flip(file, 5));
    for connection in [connection, open(copy.path()).connect()] {
        assert!(refusal(&connection, "FROM Orders").ends_with("it is altered, as its checksum shows"));
    }
}

fn a_manifest_cannot_shed_its_checksum_or_gain_a_key() {
    let (folder, _) = stored_table(3);
    let path = folder.path().join("manifests/00000000000000000001.json");
    let content = fs::read_to_string(&path).unwrap();
    let unsigned = format!("{}}}", content.rsplit_once(r#","checksum":"#).unwrap().0);
    fs::write(&path, &unsigned).unwrap();
    assert_eq!(Database::open(folder.path()).unwrap_err().to_string(), altered(&path));

    // A release that passed over the key would drop it with its next commit.
    fs::write(&path, unsigned.replace(r#""lineage""#, r#""owner":"ada","lineage""#)).unwrap();
    assert!(Database::open(folder.path()).unwrap_err().to_string().contains("unknown field `owner`"));
}
