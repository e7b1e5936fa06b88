//! `VACUUM`, compaction of appends, and `check`.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use libtest_mimic::Trial;
use tempfile::TempDir;
use tpcdi_engine::{Connection, Database, ErrorKind};

use crate::stored::{data_files, file_rows};
use crate::{cells, rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        vacuum_removes_what_is_old_and_ours,
        vacuum_spares_a_running_reader,
        vacuum_spares_a_stale_writer_and_its_version_numbers,
        writers_and_readers_race_with_vacuum,
        appends_are_compacted_without_conflict_or_loss,
        check_names_each_missing_truncated_or_altered_file,
        a_lost_newest_manifest_is_an_error,
        a_writer_does_not_commit_into_a_gap,
    ]
}

const VACUUM: &str = "VACUUM RETAIN 0 HOURS";

/// Each connection has a database of its own, as another process would. Version 2 has replaced the file of version 1.
fn setup<const N: usize>() -> (TempDir, [Connection; N]) {
    let folder = tempfile::tempdir().unwrap();
    let connections = [(); N].map(|()| Database::open(folder.path()).unwrap().connect());
    connections[0].execute("CREATE TABLE t AS SELECT 1 AS n; UPDATE t SET n = 2").unwrap();
    (folder, connections)
}

fn versions(connection: &Connection) -> Vec<String> {
    cells(connection.query("SHOW VERSIONS").unwrap())
        .unwrap()
        .into_iter()
        .map(|mut row| row.swap_remove(0))
        .collect()
}

fn vacuum_removes_what_is_old_and_ours() {
    let (folder, [connection]) = setup();
    let [orphan, foreign] =
        [format!("{:032x}.parquet", 7), "notes.parquet".into()].map(|it| folder.path().join("data").join(it));
    [&orphan, &foreign].iter().for_each(|path| fs::write(path, "x").unwrap());
    for sql in ["VACUUM", "VACUUM RETAIN 1.5 HOURS", "VACUUM RETAIN 99999999 DAYS"] {
        assert_eq!(rows(&connection, sql), ["0 0 0"]);
    }
    assert_eq!(rows(&connection, "FROM t VERSION AS OF 1"), ["1"]);

    assert!(rows(&connection, VACUUM)[0].starts_with("2 2 "));
    assert_eq!((versions(&connection), rows(&connection, "FROM t")), (vec!["2".into()], vec!["2".into()]));
    assert!(!orphan.exists() && foreign.exists() && data_files(folder.path()).len() == 2);
    assert!(connection.query("FROM t VERSION AS OF 1").unwrap_err().to_string().contains("no version 1"));
    assert!(connection.execute("BEGIN; VACUUM").unwrap_err().to_string().contains("within a transaction"));
}

fn vacuum_spares_a_running_reader() {
    let (folder, [reader, writer]) = setup();
    writer
        .execute("CREATE OR REPLACE TABLE t AS FROM range(200000); INSERT INTO t FROM t; DROP TABLE t")
        .unwrap();
    // It opens its second file only after the first is read.
    let travelling = reader.query("FROM t VERSION AS OF 4 LIMIT 400000").unwrap();
    let vacuumed = writer.query(VACUUM).unwrap();
    assert_eq!(vacuumed.notices(), ["versions from 4 on stay, since a transaction is using that one"]);
    assert_eq!(cells(travelling).unwrap().len(), 400_000);
    writer.execute(VACUUM).unwrap();
    assert_eq!((versions(&writer), data_files(folder.path()).len()), (vec!["5".into()], 0));
}

fn vacuum_spares_a_stale_writer_and_its_version_numbers() {
    let (_folder, [appender, updater, idle, other]) = setup();
    appender.execute("BEGIN; CREATE TABLE u AS SELECT 5 AS n").unwrap();
    updater.execute("BEGIN; UPDATE t SET n = n + 10").unwrap();
    other.execute(&format!("{VACUUM}; UPDATE t SET n = 3; UPDATE t SET n = 4; {VACUUM}")).unwrap();
    assert_eq!(versions(&other), ["2", "3", "4"]);
    assert_eq!(rows(&appender, "FROM t"), ["2"]);
    appender.execute("COMMIT").unwrap();
    assert_eq!(updater.execute("COMMIT").unwrap_err().kind(), ErrorKind::Conflict);

    other.execute(VACUUM).unwrap();
    idle.execute("UPDATE t SET n = n + 100").unwrap();
    assert_eq!(
        (versions(&other), rows(&other, "FROM t, u")),
        (vec!["5".into(), "6".into()], vec!["104 5".into()])
    );
}

fn writers_and_readers_race_with_vacuum() {
    let (folder, [first, second, reader, cleaner, other_cleaner]) = setup();
    first.execute("CREATE TABLE log AS FROM t").unwrap();
    let is_done = AtomicBool::new(false);
    let until_done = |work: &dyn Fn()| {
        while !is_done.load(Ordering::Relaxed) {
            work();
        }
    };
    let write = |connection: &Connection| {
        for _ in 0..60 {
            while let Err(error) =
                connection.execute("BEGIN; UPDATE t SET n = n + 1; INSERT INTO log VALUES (1); COMMIT")
            {
                assert_eq!(error.kind(), ErrorKind::Conflict, "{error}");
            }
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            until_done(&|| assert_eq!(rows(&reader, "SELECT n = (SELECT sum(n) FROM log) FROM t"), ["true"]))
        });
        scope.spawn(|| until_done(&|| _ = cleaner.execute(VACUUM).unwrap()));
        scope.spawn(|| {
            until_done(&|| {
                other_cleaner.execute(VACUUM).unwrap();
                assert_eq!(problems(folder.path()), [""; 0]);
            })
        });
        let outcomes =
            [scope.spawn(|| write(&first)), scope.spawn(|| write(&second))].map(|writer| writer.join());
        is_done.store(true, Ordering::Relaxed);
        outcomes.into_iter().for_each(Result::unwrap);
    });
    assert_eq!(rows(&reader, "FROM t"), ["122"]);
}

fn appends_are_compacted_without_conflict_or_loss() {
    let (folder, [appender, slow, updater]) = setup();
    slow.execute("BEGIN; INSERT INTO t VALUES (303)").unwrap();
    updater.execute("BEGIN; UPDATE t SET n = 0").unwrap();
    // Eight files become one, so the table has as many as the updater saw.
    (3..10).for_each(|n| _ = appender.execute(&format!("INSERT INTO t VALUES ({n})")).unwrap());
    assert_eq!(file_rows(folder.path()), [8]);
    assert_eq!(updater.execute("COMMIT").unwrap_err().kind(), ErrorKind::Conflict);

    (10..303).for_each(|n| _ = appender.execute(&format!("INSERT INTO t VALUES ({n})")).unwrap());
    slow.execute("COMMIT").unwrap();
    assert_eq!(rows(&appender, "FROM t"), (2..=303).map(|n| n.to_string()).collect::<Vec<_>>());
    assert!(file_rows(folder.path()).len() <= 16);
}

fn problems(database: &Path) -> Vec<String> {
    Database::check(database).unwrap().problems.iter().map(ToString::to_string).collect()
}

fn check_names_each_missing_truncated_or_altered_file() {
    let (folder, [connection]) = setup();
    connection.execute("INSERT INTO t VALUES (5), (6); DELETE FROM t WHERE n = 5").unwrap();
    let report = Database::check(folder.path()).unwrap();
    assert_eq!((report.versions, report.files, report.unused_files, report.problems.len()), (5, 4, 0, 0));
    for path in data_files(folder.path())
        .into_keys()
        .chain([folder.path().join("manifests/00000000000000000003.json")])
    {
        let whole = fs::read(&path).unwrap();
        let name = path.to_str().unwrap();
        let expect = |what: &str| {
            assert!(matches!(&problems(folder.path())[..], [only] if only.starts_with(name)), "{what} {name}")
        };
        for position in 0..whole.len() {
            let mut altered = whole.clone();
            altered[position] ^= 1;
            fs::write(&path, altered).unwrap();
            expect(&format!("byte {position} of"));
        }
        fs::write(&path, &whole[..whole.len() - 1]).unwrap();
        expect("truncated");
        fs::remove_file(&path).unwrap();
        expect("missing");
        fs::write(&path, whole).unwrap();
    }
}

fn a_lost_newest_manifest_is_an_error() {
    let (folder, [open_before]) = setup();
    let [newest, copy] =
        ["manifests/00000000000000000002.json", "last-commit.json"].map(|it| folder.path().join(it));
    fs::remove_file(&newest).unwrap();
    let connection = Database::open(folder.path()).unwrap().connect();
    for sql in [VACUUM, "INSERT INTO t VALUES (3)", "FROM t", "SHOW TABLES"] {
        let refusal = connection.execute(sql).unwrap_err().to_string();
        assert_eq!(open_before.execute(sql).unwrap_err().to_string(), refusal);
        assert!(refusal.starts_with(&format!("{} is missing; copy {}", newest.display(), copy.display())));
        assert_eq!(problems(folder.path()), [refusal]);
    }
    fs::copy(&copy, &newest).unwrap();
    assert_eq!((problems(folder.path()), rows(&connection, "FROM t")), (vec![], vec!["2".into()]));

    fs::write(&copy, "{").unwrap();
    assert!(matches!(&problems(folder.path())[..], [only] if only.starts_with(copy.to_str().unwrap())));
    connection.execute("DELETE FROM t").unwrap();
    assert_eq!(problems(folder.path()), [""; 0]);
}

fn a_writer_does_not_commit_into_a_gap() {
    let (folder, [idle, busy]) = setup();
    busy.execute("INSERT INTO t VALUES (3); INSERT INTO t VALUES (4)").unwrap();
    fs::remove_file(folder.path().join("manifests/00000000000000000003.json")).unwrap();
    idle.execute("INSERT INTO t VALUES (5)").unwrap();
    assert_eq!(rows(&busy, "FROM t"), ["2", "3", "4", "5"]);
}
