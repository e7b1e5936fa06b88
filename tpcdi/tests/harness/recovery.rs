//! Kills, resumed runs, and processes that race. `TPCDI_KILLS` sets the number of killed runs.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Instant;

use libtest_mimic::Trial;
use serde_json::Value;
use tpcdi_engine::Database;

use crate::commands::{PROGRAM, assert_holds, tpcdi};
use crate::generated::{assert_same_cells, copy_of, shared};
use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_killed_run_resumes_to_the_same_cells,
        a_run_resumes_from_each_of_its_commits,
        until_batch_stops_and_resume_marks_its_timings,
        readers_in_another_process_see_whole_batches,
        four_processes_lose_no_increment,
        check_names_a_damaged_file,
    ]
}

fn source() -> &'static str {
    shared().source.to_str().unwrap()
}

fn start(folder: &Path, more: &[&str]) -> Child {
    let mut command = Command::new(PROGRAM);
    command
        .current_dir(folder)
        .args(["run", "--source", source(), "--db", "wh"])
        .args(more)
        .stdout(Stdio::null())
        .spawn()
        .unwrap()
}

#[track_caller]
fn assert_resumes(folder: &Path, db: &str) {
    let ran = tpcdi(folder, &["run", "--source", source(), "--db", db, "--resume"]);
    assert_eq!((ran.code, &*ran.stderr), (0, ""), "{}", ran.stdout);
    assert_holds(&ran.stdout, &["258 of 258 rows OK"]);
    assert_same_cells(&Database::open(folder.join(db)).unwrap());
    assert_eq!(tpcdi(folder, &["check", db]).code, 0);
}

fn a_killed_run_resumes_to_the_same_cells() {
    let kills: usize = std::env::var("TPCDI_KILLS").map_or(4, |kills| kills.parse().unwrap());
    // Kills within the audit would all find the same warehouse, so the moments are drawn from the load.
    let folder = tempfile::tempdir().unwrap();
    let _ = shared();
    let began = Instant::now();
    assert!(start(folder.path(), &["--until-batch", "2"]).wait().unwrap().success());
    let span = began.elapsed().mul_f64(1.6);
    let commits = fs::read_dir(shared().warehouse.join("manifests")).unwrap().count();
    let mut cut_short = 0;
    // How many kills come too late depends on the machine, so this goes on until enough have not.
    for kill in 0.. {
        if cut_short >= kills {
            break;
        }
        assert!(kill < 20 * kills, "only {cut_short} of {kill} runs were killed before their last commit");
        let folder = tempfile::tempdir().unwrap();
        // Every third time, the resumed run is killed too.
        for more in [&[][..], &["--resume"]].into_iter().take(1 + usize::from(kill % 3 == 2)) {
            let mut child = start(folder.path(), more);
            let delay = span.mul_f64((RandomState::new().hash_one(kill) % 1000) as f64 / 1000.0);
            thread::sleep(delay);
            child.kill().unwrap();
            let was_running = child.wait().unwrap().code().is_none();
            let versions = fs::read_dir(folder.path().join("wh/manifests")).map_or(0, Iterator::count);
            cut_short += usize::from(more.is_empty() && was_running && versions < commits);
            println!("kill {kill} after {delay:.2?}, with {versions} manifests");
        }
        assert_resumes(folder.path(), "wh");
    }
}

/// Without its later manifests, a warehouse is as a kill just after that commit leaves it.
fn a_run_resumes_from_each_of_its_commits() {
    let mut manifests: Vec<_> = fs::read_dir(shared().warehouse.join("manifests"))
        .unwrap()
        .map(|it| it.unwrap().file_name())
        .collect();
    manifests.sort();
    assert!(manifests.len() > 10);
    for kept in 1..=manifests.len() {
        let copy = copy_of(&shared().warehouse);
        fs::remove_file(copy.path().join("last-commit.json")).unwrap();
        manifests[kept..]
            .iter()
            .for_each(|name| fs::remove_file(copy.path().join("manifests").join(name)).unwrap());
        assert_resumes(copy.path(), ".");
    }
}

fn until_batch_stops_and_resume_marks_its_timings() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    let run = |source: &str, more: &[&str]| {
        tpcdi(at, &[&["run", "--source", source, "--json", "run.json"], more].concat())
    };
    let json = || serde_json::from_slice::<Value>(&fs::read(at.join("run.json")).unwrap()).unwrap();
    let stopped = run(source(), &["--until-batch", "1"]);
    assert_holds(&stopped.stdout, &["Historical load", "no audit yet"]);
    assert_eq!((stopped.code, &json()["audit"], &json()["resumed"]), (0, &Value::Null, &false.into()));
    assert_eq!(json()["phases"][0]["rows"], shared().report.phases[0].rows);
    assert_eq!(
        rows(&Database::open(at.join("warehouse")).unwrap().connect(), "SELECT max(BatchID) FROM DimTrade"),
        ["1"]
    );

    let running = fs::File::open(at.join("warehouse")).unwrap();
    running.lock().unwrap();
    assert_holds(&run(source(), &["--resume"]).stderr, &["another run is still loading warehouse"]);
    running.unlock().unwrap();

    let other = copy_of(&shared().source);
    fs::write(other.path().join("Batch1/TaxRate.txt"), "").unwrap();
    assert_holds(&run(other.path().to_str().unwrap(), &["--resume"]).stderr, &["loaded from another source"]);

    let resumed = run(source(), &["--resume"]);
    assert_holds(&resumed.stdout, &["Resumed run", "Update 2", "258 of 258 rows OK"]);
    assert_eq!((&json()["resumed_after_batch"], &json()["phases"][0]["batch"]), (&1.into(), &2.into()));
    assert_eq!(
        (&json()["phases"][1]["rows"], &json()["derived_rows_per_second"]),
        (&shared().report.phases[2].rows.into(), &Value::Null)
    );

    tpcdi(at, &["sql", "mine", "-c", "CREATE TABLE Precious (n INT)"]);
    assert_holds(&run(source(), &["--resume", "--db", "mine"]).stderr, &["no load that could be resumed"]);
}

fn readers_in_another_process_see_whole_batches() {
    let folder = tempfile::tempdir().unwrap();
    let connection = Database::open(folder.path().join("wh")).unwrap().connect();
    let counts = "SELECT (SELECT count(*) FROM DimTrade) || ' ' || (SELECT count(Quantity) FROM DimTrade JOIN DimAccount USING (SK_AccountID))
        || ' ' || (SELECT count(*) FROM FactWatches)";
    let logged = "SELECT concat_ws(' ', t.MessageData, t.MessageData, w.MessageData) FROM DImessages AS t JOIN DImessages AS w USING (BatchID, MessageType, MessageText)
        WHERE MessageType = 'Validation' AND MessageText = 'Row count' AND t.MessageSource = 'DimTrade' AND w.MessageSource = 'FactWatches'";
    let whole_batches = rows(&Database::open(&shared().warehouse).unwrap().connect(), logged);
    let mut child = start(folder.path(), &["--resume"]);
    let mut has_ended = false;
    let mut looks = 0;
    while !has_ended {
        has_ended = child.try_wait().unwrap().is_some();
        if !rows(&connection, "VACUUM RETAIN 0 HOURS; SHOW TABLES").is_empty() {
            let seen = rows(&connection, counts);
            assert!(whole_batches.contains(&seen[0]), "{seen:?} is not among {whole_batches:?}");
            looks += 1;
        }
    }
    assert!(child.wait().unwrap().success() && looks > 0);
}

fn four_processes_lose_no_increment() {
    let folder = tempfile::tempdir().unwrap();
    let sql = |sql: &str| tpcdi(folder.path(), &["sql", "db", "--format", "csv", "-c", sql]);
    sql("CREATE TABLE counter AS SELECT 0 AS n");
    let increment = |_| {
        let mut attempts = std::iter::repeat_with(|| sql("UPDATE counter SET n = n + 1"));
        let last = attempts.find(|ran| !ran.stderr.contains("write conflict")).unwrap();
        assert_eq!(last.code, 0, "{}", last.stderr);
    };
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| (0..50).for_each(increment))));
    assert_eq!(sql("FROM counter").stdout, "n\n200\n");
}

fn check_names_a_damaged_file() {
    let copy = copy_of(&shared().warehouse);
    assert_holds(&tpcdi(copy.path(), &["check", "."]).stdout, &["OK. Versions"]);
    let file = fs::read_dir(copy.path().join("data")).unwrap().next().unwrap().unwrap();
    fs::write(file.path(), "").unwrap();
    let ran = tpcdi(copy.path(), &["check", "."]);
    assert_eq!(ran.code, 1);
    assert_holds(&ran.stdout, &[file.file_name().to_str().unwrap(), "truncated", "table"]);
    assert_holds(&tpcdi(copy.path(), &["check", "nowhere"]).stderr, &["there is no database in nowhere"]);
}
