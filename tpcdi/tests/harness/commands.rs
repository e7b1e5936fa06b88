//! The `tpcdi` command, as a user runs it.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use libtest_mimic::Trial;
use serde_json::Value;

use crate::generated::{copy_of, shared};
use crate::rules::write_case;
use crate::trials;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_tpcdi");

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn tpcdi(folder: &Path, args: &[&str]) -> Ran {
    let output = Command::new(PROGRAM).current_dir(folder).args(args).stdin(Stdio::null()).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().unwrap(), stdout, stderr }
}

#[track_caller]
pub fn assert_holds(text: &str, fragments: &[&str]) {
    fragments.iter().for_each(|fragment| assert!(text.contains(fragment), "no {fragment:?} in:\n{text}"));
}

pub fn trials() -> Vec<Trial> {
    trials![
        run_generates_loads_audits_and_reports,
        a_failed_audit_shows_expected_and_actual,
        bad_input_exits_1_and_keeps_the_earlier_batches,
        run_replaces_only_a_database_and_only_when_told,
        bad_usage_exits_2,
        every_command_has_an_example_and_a_completion,
        scripts_run_in_order_and_stop_at_the_first_error,
        export_writes_a_folder_for_each_table,
    ]
}

fn run_generates_loads_audits_and_reports() {
    let folder = tempfile::tempdir().unwrap();
    let ran = tpcdi(folder.path(), &["run", "--scale", "0.05", "--threads", "1", "--json", "run.json"]);
    assert_eq!((ran.code, &*ran.stderr), (0, ""));
    assert_holds(
        &ran.stdout,
        &["Update 2", "Derived rows/s", "258 of 258 rows OK", "not comparable", "sql warehouse"],
    );

    let json: Value = serde_json::from_slice(&fs::read(folder.path().join("run.json")).unwrap()).unwrap();
    assert_eq!((&json["audit"]["passed"], &json["audit"]["failed"]), (&258.into(), &0.into()));
    assert_eq!((&json["threads"], &json["phases"][2]["batch"]), (&1.into(), &3.into()));
    assert_eq!(json["phases"][0]["rows"], shared().report.phases[0].rows);
    assert!(json["steps"].as_array().unwrap().iter().any(|step| step["name"] == "DimTrade"));
    assert_eq!(json["peak_memory_bytes"].is_u64(), cfg!(target_os = "linux"));
}

fn a_failed_audit_shows_expected_and_actual() {
    let copy = copy_of(&shared().warehouse);
    assert_eq!(
        tpcdi(copy.path(), &["sql", ".", "-c", "UPDATE DimBroker SET BatchID = 2 WHERE SK_BrokerID < 3"])
            .code,
        0
    );
    let ran = tpcdi(copy.path(), &["audit", "--db", "."]);
    assert_eq!(ran.code, 1);
    assert_holds(
        &ran.stdout,
        &[
            "257 of 258 rows OK",
            "standard check 10 (DimBroker BatchID, batch 1): expected 0, actual 3",
            "> SK_BrokerID=2",
        ],
    );
}

fn bad_input_exits_1_and_keeps_the_earlier_batches() {
    let folder = tempfile::tempdir().unwrap();
    // Quotes and pattern characters in a path are plain text.
    write_case("bad_cdc_delete.case", &folder.path().join("o'[a]*"));
    let ran = tpcdi(folder.path(), &["run", "--source", "o'[a]*", "--db", "wh"]);
    assert_eq!((ran.code, &*ran.stdout), (1, ""));
    assert_holds(&ran.stderr, &["Batch2", "Account.txt, line 2, field CDC_FLAG", "\"D\""]);
    let latest = tpcdi(
        folder.path(),
        &["sql", "wh", "--format", "csv", "-c", "SELECT max(BatchID) AS b FROM DImessages"],
    );
    assert_eq!(latest.stdout, "b\n1\n");
    assert_holds(&tpcdi(folder.path(), &["audit", "--db", "wh"]).stderr, &["no finished load"]);
}

fn run_replaces_only_a_database_and_only_when_told() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    let notes = folder.path().join("wh/notes.txt");
    write_case("bad_date.case", &at.join("source"));
    write_case("bad_missing_file.case", &at.join("incomplete"));
    let tables = || tpcdi(at, &["sql", "wh", "-c", "SHOW TABLES"]).stdout;
    tpcdi(at, &["sql", "wh", "-c", "CREATE TABLE Precious (n INT)"]);
    fs::write(&notes, "mine").unwrap();

    assert_holds(&tpcdi(at, &["run", "--source", "source", "--db", "wh"]).stderr, &["--overwrite"]);
    assert_holds(
        &tpcdi(at, &["run", "--source", "nowhere", "--db", "wh", "--overwrite"]).stderr,
        &["nowhere"],
    );
    assert_holds(
        &tpcdi(at, &["run", "--source", "source", "--db", "source", "--overwrite"]).stderr,
        &["neither"],
    );
    assert_holds(
        &tpcdi(at, &["run", "--source", "incomplete", "--db", "wh", "--overwrite"]).stderr,
        &["HR.csv"],
    );
    assert_holds(&tables(), &["Precious"]);

    tpcdi(at, &["run", "--source", "source", "--db", "wh", "--overwrite"]);
    assert!(tables().contains("DimTrade") && !tables().contains("Precious"));
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
}

fn bad_usage_exits_2() {
    let folder = tempfile::tempdir().unwrap();
    let usages = [
        "run --threads 0",
        "run --scale 0",
        "run --until-batch 0",
        "run --resume --overwrite",
        "run --memory-limit 4",
        "sql --memory-limit much",
        "run --scale 1 --source x",
        "generate --scale 1 --out x --batches 0",
    ];
    for usage in usages.into_iter().chain(["audit", "export x --out y --format xls"]) {
        assert_eq!(tpcdi(folder.path(), &usage.split(' ').collect::<Vec<_>>()).code, 2, "{usage}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

fn every_command_has_an_example_and_a_completion() {
    let output = |args: &[&str]| tpcdi(Path::new("."), args).stdout;
    let help = output(&["--help"]);
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> =
        lines.map_while(|line| line.split_whitespace().next()).filter(|name| *name != "help").collect();
    assert_eq!(commands.len(), 11);
    commands.iter().for_each(|command| {
        assert_holds(&output(&[command, "--help"]), &["Example", &format!("  tpcdi {command}")])
    });
    for shell in ["bash", "zsh", "fish"] {
        assert_holds(&output(&["completions", shell]), &[&commands[..], &["until-batch"]].concat());
    }
}

fn scripts_run_in_order_and_stop_at_the_first_error() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("s.sql"), "SELECT * FROM t;\n\nSELECT nothing;\nSELECT 'unreached'")
        .unwrap();
    let create = "CREATE TABLE t AS SELECT 'a,b' AS Text, NULL AS Gap";
    let ran = tpcdi(
        folder.path(),
        &["sql", "--format", "csv", "-c", create, "-f", "s.sql", "-c", "SELECT 'unreached'"],
    );
    assert_eq!((ran.code, &*ran.stdout), (1, "Text,Gap\n\"a,b\",\n"));
    assert_holds(&ran.stderr, &["s.sql:3", "nothing"]);
}

fn export_writes_a_folder_for_each_table() {
    let folder = tempfile::tempdir().unwrap();
    let export = ["export", shared().warehouse.to_str().unwrap(), "--out", "out", "--format", "parquet"];
    // As a killed export leaves it.
    fs::create_dir_all(folder.path().join("out/.unfinished-abc/DimTrade")).unwrap();
    assert_eq!(tpcdi(folder.path(), &export).code, 0);
    assert_eq!(fs::read_dir(folder.path().join("out")).unwrap().count(), 23);
    assert!(folder.path().join("out/DimTrade/part-0.parquet").is_file());
    assert_holds(&tpcdi(folder.path(), &export).stderr, &["not empty"]);
}
