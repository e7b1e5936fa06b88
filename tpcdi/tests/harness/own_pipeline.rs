//! `tpcdi pipeline`, `run --pipeline`, and the report of such a run.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::commands::{Ran, assert_holds, tpcdi};
use crate::generated::{copy_of, shared};
use crate::trials;

pub fn trials() -> Vec<Trial> {
    trials![
        a_changed_step_is_timed_and_audited,
        an_error_names_the_file_and_line,
        a_step_waits_for_the_writers_of_what_it_reads,
        the_page_shows_every_check_and_keeps_text_as_text
    ]
}

fn run(folder: &Path, more: &[&str]) -> Ran {
    tpcdi(
        folder,
        &[&["run", "--source", shared().source.to_str().unwrap(), "--overwrite", "--pipeline", "mine"], more]
            .concat(),
    )
}

/// Returns the number of lines that the file had.
fn append(path: &Path, text: &str) -> usize {
    let before = fs::read_to_string(path).unwrap();
    fs::write(path, format!("\u{FEFF}{before}{text}").replace('\n', "\r\n")).unwrap();
    before.lines().count()
}

fn a_changed_step_is_timed_and_audited() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(tpcdi(folder.path(), &["pipeline", "--out", "mine"]).code, 0);
    assert_holds(&tpcdi(folder.path(), &["pipeline", "--out", "mine"]).stderr, &["not empty"]);
    assert_holds(&run(folder.path(), &[]).stdout, &["258 of 258 rows OK", "does not differ"]);

    append(
        &folder.path().join("mine/historical/DimBroker.sql"),
        "UPDATE DimBroker SET BatchID = 2 WHERE SK_BrokerID < 3;",
    );
    fs::write(folder.path().join("mine/incremental/Added.sql"), "-- after: DimTrade\nSELECT 1").unwrap();
    let ran = run(folder.path(), &[]);
    assert_eq!(ran.code, 1);
    assert_holds(
        &ran.stdout,
        &[
            "historical/DimBroker.sql",
            "incremental/Added.sql",
            "DimBroker BatchID, batch 1): expected 0, actual 3",
        ],
    );
}

fn an_error_names_the_file_and_line() {
    let folder = tempfile::tempdir().unwrap();
    let step = |name: &str| folder.path().join("mine/historical").join(name);
    tpcdi(folder.path(), &["pipeline", "--out", "mine"]);
    let lines = append(&step("TaxRate.sql"), "SELECT 1,\n    TX_RAET\nFROM TaxRate;");
    assert_holds(
        &run(folder.path(), &[]).stderr,
        &["tx_raet", &format!("mine/historical/TaxRate.sql:{}", lines + 2)],
    );

    fs::write(step("A.sql"), "\n-- after: Nothing").unwrap();
    assert_holds(&run(folder.path(), &[]).stderr, &["no step Nothing", "mine/historical/A.sql:2"]);
    fs::write(step("A.sql"), "--After: DimDate, B").unwrap();
    fs::write(step("B.sql"), "-- after: A").unwrap();
    assert_holds(&run(folder.path(), &[]).stderr, &["A.sql comes after B, which comes after A"]);
}

fn a_step_waits_for_the_writers_of_what_it_reads() {
    let folder = tempfile::tempdir().unwrap();
    tpcdi(folder.path(), &["pipeline", "--out", "mine"]);
    for (name, step) in [
        (
            "A",
            "INSERT INTO Counted SELECT is_whole(count(*)) FROM TradeType AS any_one, Deals WHERE TT_ID = 'TMB'",
        ),
        (
            "B",
            "CREATE TABLE Counted (whole BOOLEAN); CREATE TEMPORARY VIEW Deals AS SELECT TradeID FROM DimTrade",
        ),
        ("C", "CREATE TEMPORARY MACRO is_whole(n) AS n = (SELECT count(*) FROM TradeFile)"),
        ("D", "CREATE TABLE Checked AS FROM validate('Renamed', 'Rules')"),
        (
            "E",
            "CREATE TABLE Rules AS SELECT 'late' AS name, 'EXISTS (FROM FactHoldings)' AS condition;
            CREATE TABLE Draft AS SELECT 1 AS n; ALTER TABLE Draft RENAME TO Renamed",
        ),
        ("F", "CREATE OR REPLACE TABLE Twice AS SELECT 'earlier' AS step FROM DimTrade LIMIT 1"),
        ("G", "CREATE OR REPLACE TABLE Twice AS SELECT 'later' AS step"),
        ("H", "DROP TABLE Gone"),
        ("I", "CREATE TABLE Gone AS SELECT 'in time' AS read"),
        ("J", "CREATE TABLE Copied AS FROM Gone"),
    ] {
        fs::write(folder.path().join(format!("mine/historical/{name}.sql")), step).unwrap();
    }
    assert_eq!(run(folder.path(), &["--until-batch", "1"]).code, 0);
    let found =
        tpcdi(folder.path(), &["sql", "warehouse", "-c", "FROM Counted, Checked, Twice, Copied"]).stdout;
    assert_holds(&found, &["true", r#"{"late":1}"#, "later", "in time"]);
}

fn the_page_shows_every_check_and_keeps_text_as_text() {
    const MARKUP: &str = "<b id=\"x\">'&";
    let folder = tempfile::tempdir().unwrap();
    let source = copy_of(&shared().source);
    let at = folder.path();
    fs::write(source.path().join("digen_report.txt"), format!("Generator: {MARKUP}")).unwrap();
    fs::rename(source.path(), at.join(MARKUP)).unwrap();
    tpcdi(at, &["pipeline", "--out", "mine"]);
    fs::write(
        at.join(format!("mine/historical/{MARKUP}.sql")),
        "-- after: DimBroker\nUPDATE DimBroker SET BatchID = 2 WHERE SK_BrokerID < 3",
    )
    .unwrap();
    tpcdi(
        at,
        &["run", "--source", MARKUP, "--pipeline", "mine", "--until-batch", "1", "--html", "stopped.html"],
    );
    let resume = ["run", "--source", MARKUP, "--resume", "--html", "run.html", "--json", "run.json"];
    assert_holds(&tpcdi(at, &resume).stderr, &["loaded with the pipeline in mine"]);
    let ran = tpcdi(at, &[&resume[..], &["--pipeline", "mine"]].concat());
    assert_eq!((ran.code, &*ran.stderr), (1, "error: the audit failed\n"));

    let [stopped, page, json] =
        ["stopped.html", "run.html", "run.json"].map(|name| fs::read_to_string(at.join(name)).unwrap());
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!((&json["source"], &json["generator"]), (&MARKUP.into(), &MARKUP.into()));
    assert!(
        !(stopped.clone() + &page).contains("<b id") && !page.contains("<script") && !page.contains("http:")
    );
    assert_holds(&stopped, &["no audit", "title=\"&lt;b id=&quot;x&quot;&gt;"]);
    assert_holds(
        &page,
        &["A resumed run", "Failed checks", "Update 2", "Where the time goes", "not comparable"],
    );
    let count =
        |key: &str| json["audit"][key].as_u64().unwrap() + json["audit"]["extra"][key].as_u64().unwrap();
    // A failed check also stands at the top.
    assert_eq!(
        [">OK<", ">FAILED<"].map(|cell| page.matches(cell).count() as u64),
        [count("passed"), 2 * count("failed")]
    );
}
