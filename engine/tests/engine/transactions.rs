//! Isolation, conflicts, interrupts, and statements that run side by side.

use std::thread;

use libtest_mimic::Trial;
use tpcdi_engine::{Connection, Database, ErrorKind, Params};

use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_transaction_keeps_its_snapshot,
        appends_and_changes_to_other_tables_both_commit,
        other_races_are_conflicts,
        statements_of_one_transaction_run_side_by_side,
        racing_writers_lose_no_update,
        an_ended_transaction_refuses_statements,
        an_interrupt_stops_a_write_and_changes_nothing,
        a_result_streams_and_outlives_its_connection,
        parameters_are_values_and_never_sql,
        a_union_of_hundreds_fits_the_stack,
    ]
}

fn two_connections() -> (Connection, Connection) {
    let database = Database::temporary().unwrap();
    database.connect().execute("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 1 AS n").unwrap();
    (database.connect(), database.connect())
}

fn a_transaction_keeps_its_snapshot() {
    let (reader, writer) = two_connections();
    let transaction = reader.transaction().unwrap();
    writer.execute("UPDATE a SET n = 2; DROP TABLE b").unwrap();
    assert_eq!(rows(&transaction, "SELECT * FROM a, b"), ["1 1"]);
    assert_eq!(rows(&reader, "SELECT * FROM a"), ["2"]);
}

fn appends_and_changes_to_other_tables_both_commit() {
    let (first, second) = two_connections();
    first.execute("BEGIN; INSERT INTO a VALUES (2); UPDATE b SET n = 5").unwrap();
    second.execute("INSERT INTO a VALUES (3); CREATE TABLE c (n INT)").unwrap();
    first.execute("COMMIT").unwrap();
    assert_eq!(
        rows(&second, "SELECT * FROM a, b, (SELECT count(*) FROM c) ORDER BY 1"),
        ["1 5 0", "2 5 0", "3 5 0"]
    );
}

fn other_races_are_conflicts() {
    let changes = [
        "INSERT INTO a VALUES (2)",
        "UPDATE a SET n = 3",
        "DELETE FROM a",
        "MERGE INTO a USING (SELECT 4 AS n) AS s ON a.n = s.n WHEN NOT MATCHED THEN INSERT VALUES (n)",
        "CREATE OR REPLACE TABLE a AS SELECT 5 AS n",
    ];
    for (mine, theirs) in changes.iter().flat_map(|mine| changes.map(|theirs| (mine, theirs))).skip(1) {
        let (loser, winner) = two_connections();
        loser.execute(&format!("BEGIN; UPDATE b SET n = 9; {mine}")).unwrap();
        winner.execute(theirs).unwrap();
        let won = rows(&winner, "SELECT * FROM a");
        assert_eq!(loser.execute("COMMIT").unwrap_err().kind(), ErrorKind::Conflict, "{mine} after {theirs}");
        assert_eq!(
            (rows(&loser, "SELECT * FROM a"), rows(&loser, "SELECT * FROM b")),
            (won, vec!["1".into()])
        );
    }
}

fn statements_of_one_transaction_run_side_by_side() {
    let (connection, other) = two_connections();
    let transaction = connection.transaction().unwrap();
    thread::scope(|scope| {
        for worker in 0..6 {
            let transaction = transaction.clone();
            let sql = format!(
                "UPDATE a SET n = n + 1 WHERE n > 0; INSERT INTO a VALUES (0); CREATE TEMPORARY TABLE t{worker} (n INT)"
            );
            scope.spawn(move || transaction.execute(&sql).unwrap());
        }
    });
    assert_eq!(rows(&other, "SELECT count(*), sum(n) FROM a"), ["1 1"]);
    transaction.commit().unwrap();
    assert_eq!(rows(&other, "SELECT count(*), sum(n) FROM a"), ["7 7"]);
    assert_eq!((rows(&connection, "SHOW TABLES").len(), rows(&other, "SHOW TABLES").len()), (8, 2));
}

fn racing_writers_lose_no_update() {
    let folder = tempfile::tempdir().unwrap();
    // Each opens the folder by itself, as another process would.
    let connect = || Database::open(folder.path()).unwrap().connect();
    connect().execute("CREATE TABLE counter AS SELECT 0 AS n").unwrap();
    let count_up = || {
        let connection = connect();
        for _ in 0..10 {
            while let Err(error) = connection.execute("UPDATE counter SET n = n + 1") {
                assert_eq!(error.kind(), ErrorKind::Conflict, "{error}");
            }
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(count_up))));
    assert_eq!(rows(&connect(), "SELECT n FROM counter"), ["40"]);
}

fn an_ended_transaction_refuses_statements() {
    let (connection, _) = two_connections();
    let transaction = connection.transaction().unwrap();
    transaction.execute("DELETE FROM a; CREATE TEMPORARY TABLE scratch (n INT)").unwrap();
    assert!(transaction.execute("COMMIT").is_err());
    transaction.clone().rollback().unwrap();
    assert_eq!(transaction.execute("DELETE FROM b").unwrap_err().to_string(), "the transaction has ended");
    assert_eq!(rows(&connection, "SELECT * FROM a, b"), ["1 1"]);
    assert!(connection.execute("SELECT * FROM scratch").is_err());
}

fn an_interrupt_stops_a_write_and_changes_nothing() {
    let (connection, _) = two_connections();
    let endless = "SELECT value AS n FROM generate_series(1, 1000000000000000) WHERE value % 1000 = 0";
    let mirror = format!("APPLY SNAPSHOT INTO a FROM ({endless}) KEYS (n) STORED AS SCD TYPE 1");
    for write in [format!("INSERT INTO a {endless}"), mirror] {
        let outcome = thread::scope(|scope| {
            let writing = scope.spawn(|| connection.execute(&write));
            while !writing.is_finished() {
                thread::sleep(std::time::Duration::from_millis(100));
                connection.interrupt();
            }
            writing.join().unwrap()
        });
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Interrupted);
        assert_eq!(rows(&connection, "SELECT * FROM a"), ["1"]);
    }
}

fn a_result_streams_and_outlives_its_connection() {
    let mut endless =
        two_connections().0.query("SELECT * FROM generate_series(1, 1000000000000000)").unwrap();
    assert_eq!(endless.nth(20).unwrap().unwrap().num_columns(), 1);
}

fn parameters_are_values_and_never_sql() {
    let (connection, _) = two_connections();
    let hostile = "'); DROP TABLE a; --";
    let params = Params::new().with("Text", hostile).with("1", 2).with_list("list", ["x", "y"]);
    connection
        .execute_with("CREATE TEMPORARY VIEW v AS SELECT $text AS t, n + $1 AS m, $list[2] FROM a", &params)
        .unwrap();
    assert_eq!(rows(&connection, "SELECT * FROM v"), [format!("{hostile} 3 y")]);
    assert_eq!(connection.execute("SELECT $other").unwrap_err().to_string(), "no value is bound to $other");
    assert!(connection.execute_with("CREATE VIEW stored AS SELECT $text", &params).is_err());
}

fn a_union_of_hundreds_fits_the_stack() {
    let union = (0..200).map(|n| format!("SELECT {n} AS n")).collect::<Vec<_>>().join(" UNION ");
    assert_eq!(rows(&two_connections().0, &format!("SELECT count(*) FROM ({union})")), ["200"]);
}
