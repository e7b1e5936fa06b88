//! Where errors point, what they suggest, and the limits that keep a statement from taking the process down.

use libtest_mimic::Trial;
use tpcdi_engine::{Connection, Database, ErrorKind};

use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![errors_point_at_the_fault, oversized_statements_are_refused, statements_at_the_limits_run]
}

fn connect() -> Connection {
    let connection = Database::temporary().unwrap().connect();
    connection.execute("CREATE TABLE Orders (amount INT); CREATE TEMPORARY MACRO twice(x) AS x + x").unwrap();
    connection
}

fn errors_point_at_the_fault() {
    let cases = [
        (
            "SELECT 1;\nSELECT 'é';  SELECT amuont FROM orders",
            "amuont",
            "there is no column amuont; did you mean amount?",
        ),
        ("SELECT *\n  FROM Ordrs", "Ordrs", "there is no table Ordrs; did you mean Orders?"),
        ("SELECT 1, lenght('a')", "lenght", "there is no function lenght; did you mean length?"),
        (
            "UPDATE orders SET amont = 1",
            "amont",
            "table Orders: there is no column amont; did you mean amount?",
        ),
        ("SELCT 1", "SELCT", "syntax error: expected an SQL statement, found selct; did you mean SELECT?"),
        ("SELECT (1, ]", "]", "syntax error: expected an expression, found ]"),
        ("SELECT twice(missing)", "missing", "there is no column missing"),
    ];
    for (sql, marked, message) in cases {
        let error = connect().execute(sql).unwrap_err();
        let at = error.position().unwrap_or_else(|| panic!("no position for {sql}"));
        let line = sql.lines().nth(at.line as usize - 1).unwrap().chars();
        let found: String = line.take(at.end_column as usize - 1).skip(at.column as usize - 1).collect();
        assert_eq!((&*found, &*error.to_string()), (marked, message));
    }
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

fn oversized_statements_are_refused() {
    let doubling = |define: &dyn Fn(usize) -> String| (1..40).map(define).collect::<String>();
    let statements = [
        format!("SELECT '{}'", "x".repeat(17 << 20)),
        format!("SELECT {}", nested("(", "1", ")", 100_000)),
        format!("SELECT {}", nested("CASE WHEN true THEN ", "1", " END", 5000)),
        nested("SELECT * FROM (", "SELECT 1", ")", 5000),
        format!("SELECT {}", nested("(SELECT ", "1", ")", 40)),
        format!("SELECT 1{}", " + 1".repeat(100_000)),
        format!("SELECT {}true", "NOT ".repeat(100_000)),
        format!("SELECT 1{}", "::INT".repeat(100_000)),
        format!("SELECT [1]{}", "[1]".repeat(100_000)),
        format!("SELECT CAST(NULL AS INT{})", "[]".repeat(100_000)),
        format!("SELECT 1{}", " UNION SELECT 1".repeat(100_000)),
        format!("SELECT 1 FROM orders{}", ", orders".repeat(5000)),
        format!("SELECT {}", nested("twice(", "1", ")", 40)),
        format!("SELECT {} FROM orders", nested("coalesce(", "amount", ", 1)", 40)),
        format!("SELECT {} FROM orders", nested("(", "amount > 0", " BETWEEN false AND true)", 40)),
        format!(
            "WITH c0 AS (SELECT 1){} FROM c39",
            doubling(&|n| format!(", c{n} AS (FROM c{0} UNION ALL FROM c{0})", n - 1))
        ),
        format!(
            "CREATE VIEW v0 AS SELECT 1;{}",
            doubling(&|n| format!("CREATE VIEW v{n} AS FROM v{0} UNION ALL FROM v{0};", n - 1))
        ),
    ];
    for sql in statements {
        let error = connect().execute(&sql).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Sql && error.to_string().contains("more than"),
            "{}: {error}",
            &sql[..40]
        );
    }
}

fn statements_at_the_limits_run() {
    let connection = connect();
    assert_eq!(rows(&connection, &format!("SELECT {}", nested("(", "1", ")", 99))), ["1"]);
    assert_eq!(rows(&connection, &nested("SELECT * FROM (", "SELECT 1", ")", 99)), ["1"]);
    assert_eq!(rows(&connection, &format!("SELECT 0{}", " + 1".repeat(1000))), ["1000"]);
    let mixed = format!("SELECT n{} FROM (VALUES (7), (8)) AS t (n)", " * 4 / 2 % 100 / 2".repeat(240));
    assert_eq!(rows(&connection, &mixed), ["7", "8"]);
    let values = format!("INSERT INTO orders VALUES (0){}", ", (-1)".repeat(3000));
    assert_eq!(connection.execute(&values).unwrap(), 3001);
}
