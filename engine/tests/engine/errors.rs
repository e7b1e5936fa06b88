//! Where errors point, what they suggest, and the limits that keep a statement from taking the process down.

use libtest_mimic::Trial;
use tpcdi_engine::{Connection, Database, ErrorKind};

use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        errors_point_at_the_fault,
        errors_speak_of_sql_types,
        oversized_statements_are_refused,
        statements_at_the_limits_run
    ]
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

fn errors_speak_of_sql_types() {
    let connection = connect();
    let table =
        "CREATE TABLE t AS SELECT 1::INT AS i, 'Int32' AS s, DATE '2024-01-01' AS d, [1] AS l, {'a': 1} AS r";
    connection.execute(table).unwrap();
    let cases = [
        ("SELECT fingerprint(l) FROM t", "fingerprint takes no BIGINT[]; cast it to text"),
        ("SELECT lower(i, s) FROM t", "lower does not take (INTEGER, VARCHAR)"),
        ("SELECT avg(d) FROM t", "avg does not take (DATE)"),
        ("SELECT d + d FROM t", "there is no operator for DATE + DATE"),
        ("SELECT d * 2 FROM t", "there is no operator for DATE * BIGINT"),
        ("SELECT r < l FROM t", "there is no operator for STRUCT<a BIGINT> < BIGINT[]"),
        ("SELECT i LIKE s FROM t", "there is no operator for INTEGER LIKE VARCHAR"),
        ("SELECT d IN (SELECT i FROM t) FROM t", "DATE cannot be compared with INTEGER"),
        ("SELECT CASE WHEN d THEN 1 END FROM t", "DATE cannot be cast to BOOLEAN"),
        ("SELECT l::INT FROM t", "BIGINT[] cannot be cast to INTEGER"),
        ("UPDATE t SET i = r", "column t.i: STRUCT<a BIGINT> cannot be cast to INTEGER"),
        ("INSERT INTO t (d) VALUES ([1])", "BIGINT[] cannot be cast to DATE"),
        ("SELECT d FROM t UNION SELECT l FROM t", "column 'd' cannot hold both DATE and BIGINT[]"),
        ("VALUES (1), (DATE '2024-01-01')", "a column of VALUES cannot hold both BIGINT and DATE"),
        ("SELECT [1, d] FROM t", "no list can hold all of BIGINT, DATE"),
        ("SELECT l['a'] FROM t", "a value of type BIGINT[] has no fields"),
        (
            "SELECT INTERVAL '1-2' YEAR TO MONTH",
            "an interval of a range of units is not supported; write '1 year 2 months'",
        ),
        ("SELECT s > i FROM t", "Cannot cast string 'Int32' to a number; TRY_CAST gives NULL for such text"),
        ("SELECT s::DECIMAL(5,2) FROM t", "Cannot cast string 'Int32' to DECIMAL"),
        ("SELECT s::INT FROM t", "Cannot cast string 'Int32' to INTEGER"),
        (
            "SELECT (i * 100.00)::DECIMAL(4,2) FROM t",
            "100.00 is too large to store in a DECIMAL of precision 4. Max is 99.99",
        ),
        ("SELECT error(s) FROM t", "Int32"),
        (
            "CREATE TABLE m AS SELECT MAP {'a': 1} AS m",
            "column m: storing a value of type MAP is not supported",
        ),
        (
            "SELECT sum(i) OVER (ORDER BY s RANGE 1 PRECEDING) FROM t",
            "RANGE with an offset needs an order by a number or a date, and not by VARCHAR",
        ),
    ];
    let found = cases.map(|(sql, _)| (sql, connection.execute(sql).unwrap_err().to_string()));
    assert_eq!(found, cases.map(|(sql, message)| (sql, message.to_owned())));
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
        format!("SELECT {}1{}", "(".repeat(50), format!("{})", " + 1".repeat(900)).repeat(50)),
        format!("SELECT greatest(1{0}, 2){0}", " + 1".repeat(900)),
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
    let terms = format!(" + (0{})", " + 1".repeat(40)).repeat(40);
    assert_eq!(rows(&connection, &format!("SELECT 0{terms}")), ["1600"]);
    let mixed = format!("SELECT n{} FROM (VALUES (7), (8)) AS t (n)", " * 4 / 2 % 100 / 2".repeat(240));
    assert_eq!(rows(&connection, &mixed), ["7", "8"]);
    let values = format!("INSERT INTO orders VALUES (0){}", ", (-1)".repeat(3000));
    assert_eq!(connection.execute(&values).unwrap(), 3001);
}
