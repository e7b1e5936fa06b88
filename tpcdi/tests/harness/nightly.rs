//! A job that runs each night: parameters, files that are loaded once, and an export that is repeated.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use libtest_mimic::Trial;

use crate::commands::{PROGRAM, assert_holds, tpcdi};
use crate::trials;

pub fn trials() -> Vec<Trial> {
    trials![
        parameters_stay_text,
        a_script_that_is_killed_loads_each_file_once,
        a_killed_refresh_leaves_the_old_views,
        an_export_replaces_only_its_own_output
    ]
}

fn parameters_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("it's.csv"), "id,name\n1,a\n2,b\n").unwrap();
    let script = "APPLY SNAPSHOT INTO t FROM $path KEYS (id) AS OF $day;
        COPY (SELECT $note AS note, valid_from FROM t FOR VALID_TIME AS OF $day WHERE id = $id LIMIT $id) TO 'out/' || $day || '.csv';
        WITHDRAW FROM t AS OF $other";
    fs::write(folder.path().join("job.sql"), script).unwrap();
    let values =
        ["path=it's.csv", "day=2024-03-05", "note=a=b'; DROP TABLE t; --", "id=2", "other=2024-03-06"];
    let flags = values.into_iter().flat_map(|value| ["--param", value]);
    let ran = tpcdi(folder.path(), &["sql", "-f", "job.sql"].into_iter().chain(flags).collect::<Vec<_>>());
    assert_eq!(
        (ran.code, &*ran.stderr),
        (0, "notice: job.sql:3: table t has nothing to withdraw as of 2024-03-06\n")
    );
    let written = fs::read_to_string(folder.path().join("out/2024-03-05.csv")).unwrap();
    assert_eq!(written, "note,valid_from\na=b'; DROP TABLE t; --,2024-03-05\n");
    assert_holds(&tpcdi(folder.path(), &["sql", "-f", "job.sql"]).stderr, &["no value is bound to $path"]);
    assert_eq!(tpcdi(folder.path(), &["sql", "--param", "day"]).code, 2);
}

fn a_script_that_is_killed_loads_each_file_once() {
    const FILES: u64 = 25;
    let folder = tempfile::tempdir().unwrap();
    let job = [
        "sql",
        "db",
        "--format",
        "csv",
        "-c",
        "CREATE TABLE IF NOT EXISTS a (n INT); CREATE TABLE IF NOT EXISTS b (n INT);
        INSERT INTO a FROM read_csv('*.csv', only_new => true); COPY b FROM '*.csv' (only_new);
        SELECT count(*) AS rows, count(DISTINCT n) AS files FROM (FROM a UNION ALL FROM b)",
    ];
    for night in 0..FILES {
        fs::write(folder.path().join(format!("{night}.csv")), format!("n\n{night}\n")).unwrap();
        let mut command = Command::new(PROGRAM);
        let mut running = command
            .args(job)
            .current_dir(&folder)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_millis(4 * night));
        running.kill().unwrap();
        running.wait().unwrap();
    }
    assert_eq!(tpcdi(folder.path(), &job).stdout, format!("rows,files\n{},{FILES}\n", 2 * FILES));
}

/// The kills come later each time, until a refresh gets through.
fn a_killed_refresh_leaves_the_old_views() {
    let folder = tempfile::tempdir().unwrap();
    let sql = |text: &str| tpcdi(folder.path(), &["sql", "db", "--format", "csv", "-c", text]).stdout;
    sql("CREATE TABLE t AS SELECT n AS id, 0 AS amount FROM range(100000) AS v (n);
        CREATE MATERIALIZED VIEW keyed AS SELECT surrogate_key_int64() AS sk, id, sum(amount) AS amount FROM t GROUP BY id;
        CREATE MATERIALIZED VIEW above AS FROM keyed WHERE amount > 0;
        INSERT INTO t SELECT n * 7, 1 FROM range(20000) AS v (n)");
    let state = || {
        sql(
            "SELECT count(*) AS n, max(sk) AS sk, sum(amount) AS amount, (SELECT count(*) FROM above) AS above FROM keyed",
        )
    };
    let [old, new] =
        ["100000,99999,0,0", "105714,105713,20000,20000"].map(|row| format!("n,sk,amount,above\n{row}\n"));
    let mut kills = 0;
    while state() == old {
        let mut command = Command::new(PROGRAM);
        let command = command.args(["sql", "db", "-c", "REFRESH MATERIALIZED VIEWS"]).current_dir(&folder);
        let mut running = command.stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(2 * kills * kills));
        running.kill().unwrap();
        running.wait().unwrap();
        kills += 1;
        assert!(kills < 100, "no refresh gets through");
    }
    assert!(kills > 1);
    assert_eq!(state(), new);
    assert_eq!(tpcdi(folder.path(), &["check", "db"]).code, 0);
}

fn an_export_replaces_only_its_own_output() {
    let folder = tempfile::tempdir().unwrap();
    let sql = |text| assert_eq!(tpcdi(folder.path(), &["sql", "db", "-c", text]).code, 0);
    let export = |flags: &[&str]| {
        tpcdi(folder.path(), &[&["export", "db", "--out", "out", "--overwrite"], flags].concat())
    };
    let files = || {
        let folders = fs::read_dir(folder.path().join("out")).unwrap().map(|it| it.unwrap().path());
        let within = folders.flat_map(|it| fs::read_dir(it).unwrap().map(|file| file.unwrap().path()));
        let mut all: Vec<_> = within
            .map(|it| it.strip_prefix(folder.path().join("out")).unwrap().display().to_string())
            .collect();
        all.sort();
        all
    };
    sql("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 2 AS n");
    assert_eq!(export(&[]).code, 0);
    fs::create_dir(folder.path().join("out/c")).unwrap();
    fs::write(folder.path().join("out/c/notes.txt"), "").unwrap();
    sql("UPDATE a SET n = 3; DROP TABLE b");
    assert_eq!(export(&["--table", "A", "--format", "csv"]).code, 0);
    assert_eq!(files(), ["a/part-0.csv", "b/part-0.parquet", "c/notes.txt"]);
    assert_eq!(fs::read_to_string(folder.path().join("out/a/part-0.csv")).unwrap(), "n\n3\n");
    assert_eq!(export(&[]).code, 0);
    assert_eq!(files(), ["a/part-0.parquet", "c/notes.txt"]);
    sql("CREATE TABLE c (n INT)");
    assert_holds(&export(&["--format", "csv"]).stderr, &["no export has written", "notes.txt"]);
    assert_holds(&export(&["--table", "d"]).stderr, &["no table"]);
    assert_eq!(files(), ["a/part-0.parquet", "c/notes.txt"]);
}
