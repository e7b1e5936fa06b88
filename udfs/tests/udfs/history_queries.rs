//! The functions together, building type 2 dimensions.

use crate::support::Db;

fn tariffs() -> Db {
    Db::after(&["CREATE TABLE change (meter INT, date DATE, sent INT,
                plan VARCHAR, rate DECIMAL(4, 2), amps INT) AS VALUES
        (7, DATE '2024-01-10', 1, '007', 0.20, 16), (7, DATE '2024-01-10', 2, '008', 0.25, NULL),
        (7, DATE '2024-03-01', 3, '009', 0.30, 25), (5, DATE '2024-02-01', 4, NULL, 0.10, 10)"])
}

const PERIOD: &str =
    "date, coalesce(lead(date) OVER (PARTITION BY meter ORDER BY date), '9999-12-31') AS until,
    lead(date) OVER (PARTITION BY meter ORDER BY date) IS NULL AS open";

const VERSIONS: [&str; 3] = [
    "0 | 5 | 2024-02-01 | 9999-12-31 | true | NULL | 0.10 | 10",
    "1 | 7 | 2024-01-10 | 2024-03-01 | false | 008 | 0.25 | NULL",
    "2 | 7 | 2024-03-01 | 9999-12-31 | true | 009 | 0.30 | 25",
];

#[test]
fn versions_by_grouping() {
    let sql = format!(
        "SELECT version, meter, {PERIOD}, latest[1], latest[2], latest[3]
         FROM (SELECT surrogate_key_int64() AS version, meter, date,
                      max_by(list(plan, rate, amps), sent) AS latest
               FROM change GROUP BY meter, date) AS daily
         ORDER BY version"
    );
    assert_eq!(tariffs().rows(&sql), VERSIONS);
}

#[test]
fn versions_by_a_window_in_where() {
    let sql = format!(
        "SELECT surrogate_key_int64() OVER (PARTITION BY meter, date) AS version,
                meter, {PERIOD}, plan, rate, amps
         FROM change WHERE row_number() OVER (PARTITION BY meter, date ORDER BY sent DESC) = 1
         ORDER BY version"
    );
    assert_eq!(tariffs().rows(&sql), VERSIONS);
}

#[test]
fn a_subscript_applies_directly_to_an_aggregate() {
    let db = tariffs();
    let picks = "max_by(list(plan, amps), sent)[1], min_by(list(plan, amps), sent)[2]";
    assert_eq!(
        db.rows(&format!("SELECT {picks} FROM change GROUP BY meter ORDER BY meter")),
        ["NULL | 10", "009 | 16"]
    );
    assert_eq!(db.select(&format!("{picks} FROM change WHERE sent < 0")), "NULL | NULL");
}

#[test]
fn versions_that_follow_another_history() {
    let db = Db::after(&[
        "CREATE TABLE lease (name VARCHAR, since INT, until INT) AS VALUES ('a1', 10, 30), ('a2', 30, 99)",
        "CREATE TABLE owner (name VARCHAR, since INT, until INT) AS VALUES ('b1', 1, 20), ('b2', 20, 99)",
        "CREATE VIEW overlap AS
         SELECT l.name || o.name AS pair,
                list_sort_asc_null_last(list(greatest(l.since, o.since), l.since)) AS starts
         FROM lease l JOIN owner o ON l.since < o.until AND o.since < l.until",
    ]);
    let sql = "SELECT surrogate_key_int64() OVER (PARTITION BY since), pair, since,
                lead(since) OVER (ORDER BY since)
        FROM (SELECT pair, list_first_difference(starts, lag(starts) OVER (ORDER BY starts)) AS since
              FROM overlap)
        ORDER BY since";
    assert_eq!(db.rows(sql), ["0 | a1b1 | 10 | 20", "1 | a1b2 | 20 | 30", "2 | a2b2 | 30 | NULL"]);
}

#[test]
fn stock_functions_that_histories_rely_on_skip_nulls() {
    let db = tariffs();
    assert_eq!(db.select("greatest(1, NULL, 3)"), "3");
    let sql = "SELECT last_value(x) IGNORE NULLS OVER (ORDER BY n)
        FROM (VALUES (1, NULL), (2, 4), (3, NULL), (4, 6)) AS t (n, x) ORDER BY n";
    assert_eq!(db.rows(sql), ["NULL", "4", "4", "6"]);
}
