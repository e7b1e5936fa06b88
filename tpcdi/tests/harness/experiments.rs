//! `tpcdi diff`, `run --repeat` and `run --baseline`.

use std::fs;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::commands::{assert_holds, tpcdi};
use crate::generated::{copy_of, shared};
use crate::trials;

pub fn trials() -> Vec<Trial> {
    trials![
        diff_shows_rows_columns_and_definitions,
        diff_of_warehouses_goes_by_business_keys,
        a_changed_pipeline_is_shown_beside_its_baseline,
        a_warehouse_of_other_rules_is_neither_resumed_nor_audited,
    ]
}

fn diff_shows_rows_columns_and_definitions() {
    let folder = tempfile::tempdir().unwrap();
    let run = |args: &[&str]| tpcdi(folder.path(), args);
    let tables = r#"
        CREATE TABLE "odd ""; name" AS SELECT i AS id, 'n' || i AS "a'b", [i, NULL] AS l, {'x': 0.5} AS s, NULLIF(i % 2, 0) AS n
            FROM range(100) AS r (i);
        CREATE TABLE bag AS FROM (VALUES (1, 'a'), (1, 'a'), (1, 'b')) AS v (n, word);
        CREATE TABLE nothing (n INT); CREATE VIEW seen AS SELECT 1 AS n"#;
    ["a", "b"].into_iter().for_each(|name| assert_eq!(run(&["sql", name, "-c", tables]).stderr, ""));
    let ran = run(&["diff", "a", "b"]);
    assert_eq!((ran.code, &*ran.stdout), (0, "No difference. Tables compared: 4.\n"));

    let changes = r#"
        UPDATE "odd ""; name" SET "a'b" = chr(27), n = NULL WHERE id IN (3, 4); DELETE FROM "odd ""; name" WHERE id = 9;
        UPDATE bag SET word = 'a'; ALTER TABLE nothing ALTER COLUMN n TYPE DATE USING NULL; ALTER TABLE nothing ADD more INT;
        CREATE TABLE added (n INT); CREATE OR REPLACE VIEW seen AS SELECT 2 AS n"#;
    assert_eq!(run(&["sql", "b", "-c", changes]).stderr, "");
    let ran = run(&["diff", "a", "b"]);
    assert_eq!((ran.code, &*ran.stderr), (1, "error: the databases differ\n"));
    assert_holds(
        &ran.stdout,
        &[
            "added\n  it is only in the second",
            "Columns that differ: word (1)\n  Rows only in the first: 1\n  - n=1  word=b\n  Rows only in the second: 1",
            "column n is INTEGER and then DATE\n  column more is only in the second",
            "100 rows and then 99\n  Changed rows, paired by id: 2\n  Columns that differ: a'b (2), n (1)",
            "  - id=3  a'b=n3  n=1\n  + id=3  a'b=\"\\u{1b}\"  n=NULL",
            "Rows only in the first: 1\n  - id=9",
            "seen\n  it is defined differently",
            "5 of 5",
        ],
    );
    assert_holds(&run(&["diff", "a", "b", "--table", "BAG"]).stdout, &["1 of 1"]);
    assert_holds(&run(&["diff", "a", "b", "--table", "none"]).stderr, &["neither database has a table none"]);
    assert_eq!((run(&["diff", "a", "missing"]).code, folder.path().join("missing").exists()), (1, false));
}

fn diff_of_warehouses_goes_by_business_keys() {
    let copy = copy_of(&shared().warehouse);
    let original = shared().warehouse.to_str().unwrap();
    let renumber = ["DimBroker", "DimAccount", "DimTrade"]
        .map(|it| format!("UPDATE {it} SET SK_BrokerID = SK_BrokerID + 5;"));
    let later = "UPDATE DImessages SET MessageDateAndTime = now()";
    assert_eq!(tpcdi(copy.path(), &["sql", ".", "-c", &renumber.concat(), "-c", later]).code, 0);
    assert_holds(
        &tpcdi(copy.path(), &["diff", original, "."]).stdout,
        &["No difference. Tables compared: 20."],
    );
    tpcdi(copy.path(), &["sql", ".", "-c", "UPDATE DimTrade SET SK_BrokerID = -1 WHERE TradeID = 7"]);
    let ran = tpcdi(copy.path(), &["diff", original, ".", "--table", "DimTrade"]);
    assert_holds(
        &ran.stdout,
        &["SK_BrokerID (1)", " from 1950-01-01", "+ TradeID=7  SK_BrokerID=\"no version -1\""],
    );
}

fn a_changed_pipeline_is_shown_beside_its_baseline() {
    let folder = tempfile::tempdir().unwrap();
    let run = |more: &[&str]| {
        tpcdi(folder.path(), &[&["run", "--source", shared().source.to_str().unwrap()], more].concat())
    };
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    let ran = run(&["--repeat", "2", "--until-batch", "1", "--json", "base.json"]);
    assert_holds(&ran.stdout, &["medians of 2 runs", "Least to most"]);
    let base: Value = serde_json::from_str(&read("base.json")).unwrap();
    let [least, most] = [0, 1].map(|end| base["phases"][0]["spread_seconds"][end].as_f64().unwrap());
    assert!(
        least < most && (base["phases"][0]["seconds"].as_f64().unwrap() - least.midpoint(most)).abs() < 1e-9
    );

    tpcdi(folder.path(), &["pipeline", "--out", "mine"]);
    let spoil = "-- after: DimTrade\nUPDATE DimTrade SET ExecutedBy = '<x>' WHERE TradeID = 7";
    fs::write(folder.path().join("mine/historical/Spoil.sql"), spoil).unwrap();
    let ran =
        run(&["--pipeline", "mine", "--baseline", "base.json", "--json", "run.json", "--html", "run.html"]);
    let failure =
        ["FAILED extra check 208 (DimTrade columns)", "> TradeID=7  ExecutedBy=\"<x>\"", "FROM SourceRows"];
    assert_holds(&ran.stdout, &[&failure[..], &["Against the baseline base.json", "\n  Spoil "]].concat());
    assert_holds(
        &read("run.html"),
        &["Against the baseline", "Extra 208.", "<td>&lt;x&gt;</td>", "FROM SourceRows"],
    );
    let json: Value = serde_json::from_str(&read("run.json")).unwrap();
    let pairs = json["baseline"]["rows"].as_array().unwrap();
    assert_eq!(
        (&pairs[0]["baseline_seconds"], &pairs[0]["seconds"]),
        (&base["phases"][0]["seconds"], &json["phases"][0]["seconds"])
    );
    assert!(pairs.iter().any(|pair| pair["step"] == "Spoil" && pair["baseline_seconds"].is_null()));
    let failed =
        json["audit"]["extra"]["rows"].as_array().unwrap().iter().find(|row| row["passed"] == false).unwrap();
    let pasted = tpcdi(
        folder.path(),
        &["sql", "warehouse-2", "--format", "csv", "-c", failed["query"].as_str().unwrap()],
    );
    assert_eq!(
        (&*pasted.stdout, &failed["offenders"]["rows"][0][1]),
        ("TradeID,ExecutedBy\n7,<x>\n", &"<x>".into())
    );

    assert_holds(&run(&["--baseline", "run.html"]).stderr, &["run.html is not what `run --json` writes"]);
}

fn a_warehouse_of_other_rules_is_neither_resumed_nor_audited() {
    let copy = copy_of(&shared().warehouse);
    tpcdi(copy.path(), &["sql", ".", "-c", "ALTER TABLE LoadedBatches DROP COLUMN Rules"]);
    let resume = ["run", "--source", shared().source.to_str().unwrap(), "--db", ".", "--resume"];
    for command in [&resume[..], &["audit", "--db", "."]] {
        assert_holds(&tpcdi(copy.path(), command).stderr, &["rules of another release", "--overwrite"]);
    }
}
