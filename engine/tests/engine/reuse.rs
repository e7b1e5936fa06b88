//! A statement that comes again is not optimised again, and gives what plain planning gives, which keeps nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use libtest_mimic::Trial;
use tpcdi_engine::arrow::datatypes::DataType;
use tpcdi_engine::datafusion::common::ScalarValue as Value;
use tpcdi_engine::datafusion::logical_expr::{ColumnarValue, Volatility, create_udf};
use tpcdi_engine::{Connection, Database, OpenOptions, Params, Planning};

use crate::{cells, rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_shape_is_optimised_once,
        old_shapes_make_way,
        each_value_gives_its_own_answer,
        each_change_of_a_definition_shows,
        the_clock_goes_on,
        a_stable_function_is_called_again,
        a_kept_plan_holds_no_rows,
    ]
}

const TABLES: &str = "
    CREATE TABLE t AS SELECT
        CAST(value AS INT) AS id, nullif(value % 5, 3) AS k, 'name ' || value % 7 AS name, (value - 4) * 0.5::DOUBLE AS x,
        DATE '2024-01-01' + CAST(value AS INT) AS day
    FROM range(40);
    CREATE TABLE u AS SELECT value AS k, value * 10 AS n FROM range(4)";

fn connect(planning: Planning) -> Connection {
    let connection = OpenOptions::new().planning(planning).open_temporary().unwrap().connect();
    connection.execute(TABLES).unwrap();
    connection
}

/// The sorted rows, or the message.
fn answer(connection: &Connection, sql: &str, values: &[Value]) -> Result<Vec<Vec<String>>, String> {
    let params =
        values.iter().zip(["a", "b"]).fold(Params::new(), |all, (it, name)| all.with(name, it.clone()));
    let mut rows = connection.query_with(sql, &params).and_then(cells).map_err(|error| error.to_string())?;
    rows.sort();
    Ok(rows)
}

/// `calls()` is 0 when it is first computed, and then 1, and so on.
fn with_counter(volatility: Volatility) -> (Connection, Arc<AtomicUsize>) {
    let (database, count) = (Database::temporary().unwrap(), Arc::new(AtomicUsize::new(0)));
    let shared = count.clone();
    let next =
        move |_: &[ColumnarValue]| Ok(Value::from(shared.fetch_add(1, Ordering::Relaxed) as i64).into());
    database
        .register_function(create_udf("calls", vec![], DataType::Int64, volatility, Arc::new(next)))
        .unwrap();
    let connection = database.connect();
    connection.execute(TABLES).unwrap();
    (connection, count)
}

/// The optimiser computes an immutable call, so its count tells how often that has run.
fn a_shape_is_optimised_once() {
    let (connection, optimised) = with_counter(Volatility::Immutable);
    let sql =
        "SELECT count(*) + calls(), (SELECT count(*) FROM u) * $b, now() > max(day) FROM t WHERE id < $a + 1";
    for round in 0..5_i64 {
        let found = answer(&connection, sql, &[round.into(), (-round).into()]).unwrap();
        assert_eq!(found, [[(round + 1).to_string(), ((4 + round) * -round).to_string(), "true".into()]]);
        connection.execute("INSERT INTO u VALUES (9, 9)").unwrap();
    }
    assert_eq!(optimised.load(Ordering::Relaxed), 1);

    let sql = "SELECT max(CASE WHEN $a > 1 THEN id ELSE k END) + 0 * calls() FROM t";
    for (value, greatest) in [(1, "4"), (2, "39"), (0, "4"), (3, "39")] {
        assert_eq!(answer(&connection, sql, &[Value::Int64(Some(value))]).unwrap(), [[greatest]]);
    }
    assert_eq!(optimised.load(Ordering::Relaxed), 3, "once for each branch");
}

fn old_shapes_make_way() {
    let (connection, _) = with_counter(Volatility::Immutable);
    let [old, frequent] = ["SELECT calls() AS old FROM u", "SELECT calls() AS frequent FROM u"];
    let before = [old, frequent].map(|sql| rows(&connection, sql));
    for number in 0..300 {
        rows(&connection, &format!("SELECT length('{number}{}') AS n FROM u", "x".repeat(100_000)));
        assert_eq!(rows(&connection, frequent), before[1]);
    }
    assert_ne!(rows(&connection, old), before[0]);
}

fn each_value_gives_its_own_answer() {
    let numbers = [2, 3, 2, 0, -1, 40, 1 << 40, i64::MAX, 3].map(Value::from);
    let others = [Value::Int64(None), Value::Null, 1.5.into(), 0.0.into(), (-0.0).into(), f64::NAN.into()];
    let texts =
        ["name 1", "name 2", "%2", "", "3", "2024-01-09", "2024-01-20", "day", "year"].map(Value::from);
    let moments =
        [None, Some("UTC"), None].map(|zone| Value::TimestampMicrosecond(Some(1 << 50), zone.map(Arc::from)));
    let values = [&numbers[..], &others, &texts, &moments].concat();
    let [kept, plain] = [Planning::Auto, Planning::Plain].map(connect);
    for sql in [
        "SELECT id FROM t WHERE id = $a OR k BETWEEN $a AND $b",
        "SELECT id FROM t WHERE id > $a AND id > $b AND k <> $a",
        "SELECT id FROM t WHERE (k = $a OR k = $b) AND (k = 2 OR k = $b)",
        "SELECT id FROM t WHERE k NOT IN ($a, $b)",
        "SELECT id FROM t WHERE x = $a OR x < $b",
        "SELECT id FROM t WHERE name = $a OR name LIKE $b",
        "SELECT id FROM t WHERE day >= $a AND day < DATE '2024-01-30'",
        "SELECT $a, arrow_typeof($b), coalesce(k, $a), nullif(k, $b), greatest(k, $a) FROM t",
        "SELECT round(x, $a), date_trunc('day', day) + INTERVAL 1 DAY FROM t",
        "SELECT date_part($a, day), concat(name, $b) FROM t",
        "SELECT id FROM t ORDER BY id LIMIT $a",
        "SELECT c, count(*), sum(id + $b) FROM (SELECT $a AS c, id FROM t) WHERE c IS NOT NULL GROUP BY c",
        "SELECT k + $a, sum(id * $a), count(*) FILTER (WHERE x > $b), max_by(id, id * $b) FROM t GROUP BY k + $a",
        "SELECT id, n FROM t LEFT JOIN u ON u.k = t.k + $a WHERE n IS DISTINCT FROM $b",
        "SELECT id, (SELECT count(*) + $a FROM u WHERE u.k = t.k AND n > $b) FROM t",
        "SELECT id FROM (FROM t ORDER BY id LIMIT 9) t WHERE k IN (SELECT k FROM u WHERE n > t.id + $a OR k = $b)",
        "SELECT id, lag(id, 1, $a) OVER (ORDER BY id), sum(id * 2) OVER (ORDER BY id) + $b FROM t",
        "SELECT CASE WHEN id < 0 THEN 10 / CAST($a AS BIGINT) ELSE 1 END FROM t",
        "FROM (VALUES ($a), ($a)), u",
    ] {
        let mut answered = 0;
        let pairs = values.iter().flat_map(|a| [a, &numbers[0]].map(|b| [a.clone(), b.clone()]));
        for pair in pairs {
            let [found, expected] = [&kept, &plain].map(|connection| answer(connection, sql, &pair).ok());
            assert_eq!(found, expected, "{sql} with {pair:?}");
            answered += usize::from(found.is_some());
        }
        assert!(answered >= 4, "{sql}");
    }
}

fn each_change_of_a_definition_shows() {
    let connection = connect(Planning::Auto);
    connection.execute("CREATE MACRO f(n) AS n + 1; CREATE VIEW v AS SELECT k, n FROM u").unwrap();
    for (change, expected) in [
        ("INSERT INTO u VALUES (NULL, 5)", "5 70 1"),
        ("CREATE OR REPLACE MACRO f(n) AS n + 2", "5 75 1"),
        ("CREATE OR REPLACE VIEW v AS SELECT n AS k, k AS n FROM u", "5 14 0"),
        (
            "CREATE OR REPLACE TABLE u (k BIGINT, n BIGINT NOT NULL); INSERT INTO u VALUES (1, 1), (1, 2)",
            "2 6 0",
        ),
        ("CREATE OR REPLACE TABLE u (k BIGINT, n BIGINT); INSERT INTO u VALUES (1, NULL)", "1 3 1"),
        ("CREATE OR REPLACE TABLE u (n BIGINT, k BIGINT); INSERT INTO u VALUES (NULL, 7)", "1 9 1"),
        ("ALTER TABLE u ALTER COLUMN k TYPE DECIMAL(22, 1)", "1 9.0 1"),
    ] {
        connection.execute(change).unwrap();
        let sql = "SELECT (SELECT count(*) FROM u), sum(f(n)), count(*) FILTER (WHERE k IS NULL) FROM v";
        assert_eq!(rows(&connection, sql), [expected], "after {change}");
    }
}

fn the_clock_goes_on() {
    let connection = connect(Planning::Auto);
    for sql in [
        "SELECT now() FROM u",
        "SELECT max(now()) FROM t",
        "SELECT strftime(now(), '%Y-%m-%d %H:%M:%S.%f') || name FROM t WHERE id = 1",
        "SELECT replace(CAST(now() AS VARCHAR), name, '') FROM t WHERE id = 1",
        "SELECT first_value(now()) OVER () FROM t WHERE id = 1",
        "SELECT [now(), day] FROM t WHERE id = 1",
    ] {
        let first = rows(&connection, sql);
        std::thread::sleep(std::time::Duration::from_millis(2));
        assert_ne!(rows(&connection, sql), first, "{sql}");
    }
}

fn a_stable_function_is_called_again() {
    let (connection, _) = with_counter(Volatility::Stable);
    for sql in [
        "SELECT calls() FROM u",
        "SELECT sum(calls()) FROM t",
        "SELECT power(2, calls() + id) FROM t WHERE id = 1",
    ] {
        assert_ne!(rows(&connection, sql), rows(&connection, sql), "{sql}");
    }
}

fn a_kept_plan_holds_no_rows() {
    let folder = tempfile::tempdir().unwrap();
    let connection = Database::open(folder.path()).unwrap().connect();
    connection.execute(TABLES).unwrap();
    assert_eq!(rows(&connection, "SELECT max(id) FROM t VERSION AS OF 1"), ["39"]);
    connection.execute("DROP TABLE t; DROP TABLE u; VACUUM RETAIN 0 SECONDS").unwrap();
    assert!(crate::stored::data_files(folder.path()).is_empty());
}
