//! `only_new` where SQL alone cannot show it: with other writers, other folders, and files too large to be checksummed each time.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use libtest_mimic::Trial;
use tpcdi_engine::{Database, ErrorKind};

use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        two_writers_cannot_both_load_a_file,
        another_path_to_a_file_is_the_same_file,
        a_large_file_goes_by_its_content,
        a_changed_part_of_a_snapshot_does_not_replace_the_others
    ]
}

fn insert(path: &Path) -> String {
    format!("INSERT INTO t FROM read_csv('{}', only_new => true)", path.display())
}

fn two_writers_cannot_both_load_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.csv");
    fs::write(&path, "n\n1\n").unwrap();
    let connection = Database::temporary().unwrap().connect();
    connection.execute("CREATE TABLE t (n INT)").unwrap();
    let [first, second] = [(); 2].map(|()| connection.transaction().unwrap());
    assert_eq!([&first, &second].map(|it| it.execute(&insert(&path)).unwrap()), [1, 1]);
    first.commit().unwrap();
    assert_eq!(second.commit().unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(rows(&connection, "FROM t"), ["1"]);
}

fn another_path_to_a_file_is_the_same_file() {
    let folder = tempfile::tempdir().unwrap();
    for day in ["monday", "tuesday"] {
        fs::create_dir(folder.path().join(day)).unwrap();
        fs::write(folder.path().join(day).join("a.csv"), "n\n1\n").unwrap();
    }
    let connection = Database::temporary().unwrap().connect();
    connection.execute("CREATE TABLE t (n INT)").unwrap();
    let load = |path| connection.execute(&insert(&folder.path().join(path))).unwrap();
    assert_eq!(["monday/a.csv", "tuesday/../monday/./a.csv", "*/a.csv", "tuesday"].map(load), [1, 0, 1, 0]);
}

fn a_large_file_goes_by_its_content() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.csv");
    let write = |letter: &str, seconds| {
        fs::write(&path, format!("name\n{}", format!("{}\n", letter.repeat(999)).repeat(5000))).unwrap();
        let file = File::options().write(true).open(&path).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
    };
    let connection = Database::temporary().unwrap().connect();
    connection.execute("CREATE TABLE t (name VARCHAR)").unwrap();
    write("a", 1);
    assert_eq!(connection.execute(&insert(&path)).unwrap(), 5000);
    write("a", 2);
    assert_eq!(connection.execute(&insert(&path)).unwrap(), 0);
    write("b", 3);
    assert!(connection.execute(&insert(&path)).unwrap_err().to_string().contains("a.csv has changed"));
}

fn a_changed_part_of_a_snapshot_does_not_replace_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let connection = Database::temporary().unwrap().connect();
    let load = |name: &str, row: &str, only_new: bool, clause: &str| {
        fs::write(folder.path().join(name), format!("id,name\n{row}\n")).unwrap();
        let source = format!("read_csv('{}/*.csv', only_new => {only_new})", folder.path().display());
        connection.execute(&format!("APPLY SNAPSHOT INTO t FROM {source} KEYS (id) AS OF 1 {clause}"))
    };
    load("a.csv", "1,Ada", true, "").unwrap();
    load("b.csv", "2,Bob", true, "").unwrap();
    let refusal = load("b.csv", "2,Bo", true, "ON CONFLICT REPLACE").unwrap_err().to_string();
    assert!(refusal.contains("came in several files"), "{refusal}");
    load("b.csv", "2,Bo", false, "ON CONFLICT REPLACE").unwrap();
    assert_eq!(load("b.csv", "2,Bo", true, "").unwrap(), 0);
    assert_eq!(rows(&connection, "SELECT name FROM t ORDER BY id"), ["Ada", "Bo"]);
}
