use std::collections::BTreeSet;

use proptest::collection::vec;

use crate::support::{Db, STRING_LAYOUTS, cell, for_all, integers, row_numbers, small};

fn visits() -> Db {
    Db::after(&[
        "CREATE TABLE visit (n INT, city VARCHAR)
         AS VALUES (1, 'Oslo'), (2, NULL), (3, 'Lima'), (4, 'Oslo'), (5, NULL)",
        "CREATE VIEW keyed AS SELECT *, surrogate_key_int64() OVER (PARTITION BY city) AS key FROM visit",
    ])
}

#[test]
fn partitions_are_numbered_from_zero_in_key_order() {
    let db = visits();
    for layout in STRING_LAYOUTS {
        let sql = format!(
            "SELECT surrogate_key_int64() OVER (PARTITION BY arrow_cast(city, '{layout}'))
         FROM visit ORDER BY n"
        );
        assert_eq!(db.rows(&sql), ["1", "2", "0", "1", "2"]);
    }
}

#[test]
fn each_call_counts_alone_and_leaves_other_windows_be() {
    let sql = "SELECT surrogate_key_int64() OVER (PARTITION BY city ORDER BY n DESC),
        row_number() OVER (PARTITION BY city ORDER BY n DESC), surrogate_key_int64() OVER (PARTITION BY n % 2),
        surrogate_key_int64() OVER () FROM visit ORDER BY n";
    assert_eq!(
        visits().rows(sql),
        ["1 | 2 | 1 | 0", "2 | 2 | 0 | 0", "0 | 1 | 1 | 0", "1 | 1 | 0 | 0", "2 | 1 | 1 | 0"]
    );
}

#[test]
fn a_key_works_inside_expressions_and_keeps_column_names() {
    let db = visits();
    let sql = "SELECT (SELECT max(n) FROM visit) + 1 + surrogate_key_int64() OVER (PARTITION BY city, n)
         FROM visit ORDER BY n";
    assert_eq!(db.rows(sql), ["7", "9", "6", "8", "10"]);
    db.run(
        "PREPARE next (BIGINT) AS SELECT $1 + 1 + surrogate_key_int64()
         FROM visit GROUP BY city ORDER BY city",
    );
    assert_eq!(db.rows("EXECUTE next(99)"), ["100", "101", "102"]);

    let names = db.column_names("SELECT surrogate_key_int64(), city, count(*) FROM visit GROUP BY city");
    assert_eq!(names, ["surrogate_key_int64()", "city", "count(*)"]);
    let names = db.column_names("SELECT surrogate_key_int64() OVER (PARTITION BY city) FROM visit");
    assert!(names[0].starts_with("surrogate_key_int64() PARTITION BY [visit.city]"), "{names:?}");
}

#[test]
fn a_view_gives_the_same_keys_however_it_is_used() {
    let db = visits();
    assert_eq!(db.select("count(*) FROM keyed a JOIN keyed b ON a.n = b.n AND a.key = b.key"), "5");
    assert_eq!(db.rows("SELECT key FROM keyed WHERE city = 'Oslo'"), ["1", "1"]);
    assert_eq!(db.select("key FROM keyed ORDER BY city DESC NULLS FIRST LIMIT 1"), "2");
    assert_eq!(db.select("key FROM keyed ORDER BY n LIMIT 1"), "1");
    assert_eq!(db.select("(SELECT max(key) FROM keyed)"), "2");
}

#[test]
fn groups_are_numbered_before_having() {
    let sql = "SELECT city, surrogate_key_int64(), sum(n) FROM visit GROUP BY city HAVING city = 'Oslo'";
    assert_eq!(visits().rows(sql), ["Oslo | 1 | 5"]);
}

#[test]
fn a_total_and_a_group_of_nulls_get_different_keys() {
    let sql = "SELECT surrogate_key_int64() AS key, city, grouping(city)
         FROM visit GROUP BY ROLLUP (city) ORDER BY key";
    assert_eq!(visits().rows(sql), ["0 | Lima | 0", "1 | Oslo | 0", "2 | NULL | 0", "3 | NULL | 1"]);
}

#[test]
fn without_group_by_there_is_one_row_holding_zero() {
    let db = visits();
    assert_eq!(db.select("surrogate_key_int64() FROM visit"), "0");
    assert_eq!(db.select("surrogate_key_int64() FROM visit WHERE n < 0"), "0");
    assert_eq!(db.select("surrogate_key_int64(), count(*) FROM visit WHERE n < 0"), "0 | 0");
    assert!(db.rows("SELECT surrogate_key_int64() FROM visit WHERE n < 0 GROUP BY city").is_empty());
}

#[test]
fn the_default_frame_over_a_unique_column_is_no_rows_frame() {
    let sql = "SELECT surrogate_key_int64() OVER (PARTITION BY n > 3 ORDER BY n)
        FROM (SELECT n FROM visit GROUP BY n) ORDER BY n";
    assert_eq!(visits().rows(sql), ["0", "0", "0", "1", "1"]);
}

#[test]
fn bad_calls_are_refused() {
    let db = visits();
    for frame in ["ORDER BY n ROWS 1 PRECEDING", "ORDER BY n ROWS UNBOUNDED PRECEDING", "ROWS CURRENT ROW"] {
        db.refuses(
            &format!("SELECT surrogate_key_int64() OVER (PARTITION BY city {frame}) FROM visit"),
            "no ROWS frame",
        );
    }
    db.refuses("SELECT surrogate_key_int64() FILTER (WHERE n > 1) FROM visit GROUP BY city", "FILTER");
    db.refuses("SELECT surrogate_key_int64(n) FROM visit", "surrogate_key_int64");
}

#[test]
fn keys_are_ranks_on_any_number_of_threads() {
    let dbs = [1, 2, 8].map(Db::with_partitions);
    for_all(12, vec((small(4), small(4)), 0..50), |rows| {
        let nulls_last = |&(a, b): &(Option<i64>, Option<i64>)| (a.is_none(), a, b.is_none(), b);
        let keys: BTreeSet<_> = rows.iter().map(nulls_last).collect();
        let by_row: Vec<_> =
            rows.iter().map(|row| keys.range(..nulls_last(row)).count().to_string()).collect();
        let by_group: Vec<_> = keys
            .iter()
            .enumerate()
            .map(|(rank, key)| format!("{rank} | {} | {}", cell(key.1), cell(key.3)))
            .collect();
        for db in &dbs {
            let a = integers(rows.iter().map(|row| row.0));
            let b = integers(rows.iter().map(|row| row.1));
            db.load("t", vec![("i", row_numbers(rows.len())), ("a", a), ("b", b)]);
            assert_eq!(
                db.rows("SELECT surrogate_key_int64() OVER (PARTITION BY a, b) FROM t ORDER BY i"),
                by_row
            );
            assert_eq!(
                db.rows("SELECT surrogate_key_int64() AS k, a, b FROM t GROUP BY a, b ORDER BY k"),
                by_group
            );
        }
    });
}
