//! What a program can ask of a statement before it runs, and how it feeds or stops one.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::thread;

use datafusion::logical_expr::{ColumnarValue, Volatility, create_udf};
use libtest_mimic::Trial;
use tpcdi_engine::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use tpcdi_engine::arrow::datatypes::DataType;
use tpcdi_engine::{Database, ErrorKind, OpenOptions, ScalarValue};

use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        access_goes_through_views_macros_and_subqueries,
        an_interrupt_stops_planning_and_keeps_the_transaction,
        a_statement_has_its_own_time_and_the_latest_functions_and_views,
        append_streams_and_is_all_or_nothing,
    ]
}

fn access_goes_through_views_macros_and_subqueries() {
    let connection = Database::temporary().unwrap().connect();
    let setup = "CREATE TABLE rate (r INT); CREATE VIEW rates AS FROM rate; CREATE TEMPORARY MACRO top() AS (SELECT max(r) FROM rates)";
    connection.execute(setup).unwrap();
    let shown = |names: &BTreeSet<String>| names.iter().cloned().collect::<Vec<_>>().join(" ");
    for (sql, expected) in [
        ("INSERT INTO Log SELECT top() FROM a, b -- FROM c", ["a b rate rates", "log", ""]),
        ("WITH a AS (FROM a), b AS (FROM a) SELECT 'FROM c' FROM b, 'd.csv'", ["a", "", ""]),
        ("DELETE FROM a WHERE EXISTS (FROM b); DROP TABLE c", ["a b c", "a c", "c"]),
        ("MERGE INTO a USING b ON true WHEN MATCHED THEN DELETE", ["a b", "a", ""]),
        ("APPLY SNAPSHOT INTO a FROM b KEYS (k) VALIDATE WITH c REJECTS INTO d", ["a b c d", "a d", ""]),
        ("CREATE OR REPLACE TABLE a AS FROM validate('b', 'c')", ["b c", "a", "a"]),
        ("CREATE VIEW a AS FROM rates", ["", "a", "a"]),
        ("ALTER TABLE s.a RENAME TO b", ["s s.a", "s.a s.b", "s.a s.b"]),
    ] {
        let access = connection.table_access(sql).unwrap();
        assert_eq!([&access.reads, &access.writes, &access.defines].map(shown), expected, "{sql}");
    }
    assert_eq!(
        shown(&connection.table_access("CREATE VIEW a AS FROM rates").unwrap().views["a"]),
        "rate rates"
    );
    assert_eq!(connection.table_access("FROM a;\nSELEC 1").unwrap_err().position().unwrap().line, 2);
}

/// The argument of `range` is computed while names are resolved, so `gate` holds the statement in that stage.
fn an_interrupt_stops_planning_and_keeps_the_transaction() {
    let database = Database::temporary().unwrap();
    let (entered, has_entered) = channel();
    let (open, opened) = channel::<()>();
    let opened = std::sync::Mutex::new(opened);
    let gate = move |_: &[ColumnarValue]| {
        _ = entered.send(());
        _ = opened.lock().unwrap().recv();
        Ok(ColumnarValue::Scalar(ScalarValue::from(3_i64)))
    };
    database
        .register_function(create_udf(
            "gate",
            Vec::new(),
            DataType::Int64,
            Volatility::Volatile,
            Arc::new(gate),
        ))
        .unwrap();
    let connection = database.connect();
    connection.execute("BEGIN; CREATE TABLE t AS SELECT 7 AS n").unwrap();
    let outcome = thread::scope(|scope| {
        let planning = scope.spawn(|| connection.execute("INSERT INTO t FROM range(gate())"));
        has_entered.recv().unwrap();
        connection.interrupt();
        planning.join().unwrap()
    });
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Interrupted);
    drop(open);
    connection.execute("UPDATE t SET n = n + 1; COMMIT").unwrap();
    assert_eq!(rows(&connection, "FROM t"), ["8"]);
}

fn a_statement_has_its_own_time_and_the_latest_functions_and_views() {
    let database = Database::temporary().unwrap();
    let connection = database.connect();
    connection.execute("CREATE TABLE log (moment TIMESTAMPTZ, version BIGINT)").unwrap();
    // Long enough to be kept as a tree.
    let insert = format!("INSERT INTO log SELECT now(), release() * factor FROM factors /*{:200}*/", "");
    for version in 1..=3_i64 {
        let constant = move |_: &[ColumnarValue]| Ok(ColumnarValue::Scalar(version.into()));
        let function =
            create_udf("release", Vec::new(), DataType::Int64, Volatility::Stable, Arc::new(constant));
        database.register_function(function).unwrap();
        connection.execute(&format!("CREATE OR REPLACE VIEW factors AS SELECT {version} AS factor")).unwrap();
        (0..2).for_each(|_| assert_eq!(connection.execute(&insert).unwrap(), 1));
    }
    let logged = "SELECT count(DISTINCT moment), array_agg(version ORDER BY moment) FROM log";
    assert_eq!(rows(&connection, logged), ["6 [1, 1, 4, 4, 9, 9]"]);
}

fn append_streams_and_is_all_or_nothing() {
    let connection =
        OpenOptions::new().threads(std::num::NonZeroUsize::MIN).open_temporary().unwrap().connect();
    connection.execute("CREATE TABLE t (n BIGINT NOT NULL)").unwrap();
    let batch = |name: &str, value: Option<i64>| {
        RecordBatch::try_from_iter_with_nullable([(
            name,
            Arc::new(Int64Array::from(vec![value])) as ArrayRef,
            true,
        )])
        .unwrap()
    };
    // Collecting these first would never end.
    assert!(connection.append("t", std::iter::repeat(batch("n", None))).is_err());
    let error = connection.append("t", [batch("n", Some(1)), batch("m", Some(1))]).unwrap_err();
    assert_eq!(error.to_string(), "the batches to append differ in their columns");
    let failing =
        (0..9).map(|n| if n < 8 { batch("n", Some(n)) } else { std::panic::resume_unwind(Box::new(())) });
    assert!(catch_unwind(AssertUnwindSafe(|| connection.append("t", failing))).is_err());
    assert_eq!(rows(&connection, "SELECT count(*) FROM t"), ["0"]);

    let own_rows = connection.query("SELECT value AS n FROM range(100000)").unwrap();
    assert_eq!(connection.append("t", own_rows.map(Result::unwrap)).unwrap(), 100_000);
    assert_eq!(rows(&connection, "SELECT sum(n) FROM t"), ["4999950000"]);
}
