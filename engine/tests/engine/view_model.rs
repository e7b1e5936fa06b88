//! Random views under random writes. After each refresh a view equals its query, and the refresh was incremental.

use std::num::NonZeroUsize;

use libtest_mimic::Trial;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::{BoxedStrategy, Strategy, any};
use proptest::prop_oneof;
use proptest::sample::select;
use tpcdi_engine::{Connection, OpenOptions, Planning};

use crate::{check_property, rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![a_refresh_gives_the_query, a_refresh_gives_the_query_under_stress, table_changes_replay_a_table]
}

/// Each has the columns `a` and `b`, which are integers, and `c`, which is text.
const LEAVES: [&str; 9] = [
    "FROM t",
    "FROM u",
    "FROM t",
    "FROM below",
    "SELECT a, b, c FROM h WHERE is_current",
    "SELECT a, valid_to % 7 AS b, c FROM h FOR VALID_TIME AS OF 3",
    "SELECT h.a, valid_from + i.b AS b, h.c || i.c AS c FROM h TEMPORAL JOIN i USING (a)",
    "SELECT h.a, valid_to % 7 AS b, concat(i.c, is_current) AS c FROM h LEFT TEMPORAL JOIN i ON i.a = h.b",
    "FROM (VALUES (1, 2, 'x'), (NULL, 1, 'y')) AS fixed (a, b, c)",
];
/// Of rows `x`. Where a window's order has ties, the tied rows are alike.
const UNARY: [&str; 22] = [
    "FROM x WHERE b > 1 OR c = 'y'",
    "SELECT b AS a, a AS b, c FROM x",
    "SELECT a % 3 AS a, coalesce(b, 0) AS b, upper(c) AS c FROM x",
    "SELECT a, unnest([b, a]) AS b, c FROM x",
    "SELECT DISTINCT a, b % 2 AS b, c FROM x",
    "SELECT DISTINCT ON (a) a, b, c FROM x ORDER BY a, b DESC, c",
    "SELECT a, count(*) AS b, min(c) AS c FROM x GROUP BY a",
    "SELECT sum(a) AS a, b, c FROM x GROUP BY b, c HAVING count(*) < 4",
    "SELECT count(DISTINCT a) AS a, max_by(a, b) AS b, CAST(avg(b) > 2 AS TEXT) AS c FROM x GROUP BY c",
    "SELECT a % 4 AS a, mode(b) AS b, left(string_agg(c, '' ORDER BY b, c), 3) AS c FROM x GROUP BY a % 4",
    "SELECT a, len(array_agg(b)) AS b, first(c ORDER BY c) AS c FROM x GROUP BY a",
    "SELECT a, row_number() OVER (PARTITION BY a ORDER BY b, c) AS b, c FROM x",
    "SELECT lead(a) OVER (PARTITION BY c ORDER BY b, a) AS a, b, c FROM x",
    "SELECT a, sum(b) OVER (PARTITION BY a ORDER BY b) AS b, max(c) OVER (PARTITION BY b) AS c FROM x",
    "SELECT a, count(b) OVER (PARTITION BY a, c ORDER BY b ROWS 1 PRECEDING) AS b, c FROM x",
    "SELECT a, b, first_value(c) OVER (PARTITION BY a ORDER BY b, c) AS c FROM x",
    "SELECT a, b, min_by(c, b) OVER (PARTITION BY a ORDER BY c) AS c FROM x",
    "FROM x WHERE row_number() OVER (PARTITION BY a ORDER BY b DESC, c) = 1",
    "FROM x QUALIFY rank() OVER (PARTITION BY b % 2, c ORDER BY a) <= 2",
    "SELECT x.a, h.b, h.c FROM x JOIN h FOR VALID_TIME AS OF x.b ON h.a = x.a",
    "SELECT x.a, x.b, i.c FROM x LEFT JOIN i FOR VALID_TIME AS OF x.b ON i.a = x.a",
    "SELECT a, b, CAST(CAST(a AS DOUBLE) / 2 AS TEXT) AS c FROM x GROUP BY a, b, CAST(a AS DOUBLE) / 2",
];
/// Further down, these could make a refresh full.
const ON_TOP: [&str; 2] = [
    "SELECT a, c, sum(CAST(b AS DOUBLE)) AS total FROM x GROUP BY a, c HAVING total > 1",
    "FROM x ORDER BY b",
];
/// Of rows `x` and `y`.
const BINARY: [&str; 19] = [
    "FROM x UNION ALL FROM y",
    "FROM x UNION FROM y",
    "FROM x EXCEPT ALL FROM y",
    "FROM x INTERSECT FROM y",
    "SELECT x.a, y.b, x.c FROM x JOIN y ON x.a = y.a",
    "SELECT y.a, x.b, y.c FROM x, y WHERE x.b = y.a AND x.c = y.c",
    "SELECT x.b AS a, y.b, y.c FROM x JOIN y ON x.a = y.a + 1 AND x.b < y.b",
    "SELECT x.a, y.b, y.c FROM x JOIN y ON x.a < y.a - 5",
    "SELECT x.a, y.b, y.c FROM x LEFT JOIN y ON x.a = y.a AND y.c <> x.c",
    "SELECT x.b AS a, y.b, x.c FROM x RIGHT JOIN y ON x.a = y.b",
    "SELECT a, x.b, y.c FROM x FULL JOIN y USING (a)",
    "SELECT y.a, x.a AS b, x.c FROM x FULL JOIN y ON x.b IS NOT DISTINCT FROM y.b AND x.c = y.c",
    "FROM x SEMI JOIN y ON x.a = y.b",
    "FROM x WHERE NOT EXISTS (FROM y WHERE y.a = x.a AND y.b > x.b)",
    "FROM x WHERE c = 'x' OR EXISTS (FROM y WHERE y.b = x.a)",
    "FROM x WHERE b IN (SELECT a FROM y)",
    "SELECT a, (SELECT count(*) FROM y WHERE y.a = x.b) AS b, c FROM x",
    "SELECT x.a, y.b, x.c FROM x ASOF JOIN y ON x.a = y.a AND x.b >= y.b",
    "SELECT x.b AS a, y.b, x.c FROM x ASOF LEFT JOIN y ON x.c = y.c AND x.a < y.b",
];

fn query(depth: u32, is_top: bool) -> BoxedStrategy<String> {
    let leaf = select(&LEAVES[..]).prop_map(String::from);
    if depth == 0 {
        return leaf.boxed();
    }
    let typed =
        |query: String| format!("(SELECT CAST(a AS INT) AS a, CAST(b AS INT) AS b, c FROM ({query}))");
    let below = query(depth - 1, false).prop_map(typed).boxed();
    let unary = [&UNARY[..], if is_top { &ON_TOP } else { &[] }].concat();
    prop_oneof![
        1 => leaf,
        3 => (select(unary), below.clone()).prop_map(|(form, x)| format!("WITH x AS {x} {form}")),
        3 => (select(&BINARY[..]), below.clone(), below).prop_map(|(form, x, y)| format!("WITH x AS {x}, y AS {y} {form}")),
    ]
    .boxed()
}

fn values(count: std::ops::Range<usize>) -> impl Strategy<Value = String> {
    let number =
        |end: u8| option::weighted(0.9, 0..end).prop_map(|it| it.map_or("NULL".into(), |it| it.to_string()));
    let row = (number(9), number(6), select(&["'x'", "'y'", "'z'", "NULL"][..]));
    vec(row.prop_map(|(a, b, c)| format!("(CAST({a} AS INT), CAST({b} AS INT), CAST({c} AS TEXT))")), count)
        .prop_map(|rows| format!("(VALUES {}) AS v (a, b, c)", rows.join(", ")))
}

fn load(history: &str, rows: &str, day: u8) -> String {
    format!(
        "APPLY CHANGES INTO {history} FROM (SELECT DISTINCT ON (a) * FROM {rows} WHERE a IS NOT NULL ORDER BY a, b, c)
        KEYS (a) APPLY AS DELETE WHEN b = 5 SEQUENCE BY {day} ON CONFLICT REPLACE"
    )
}

fn write() -> impl Strategy<Value = String> {
    let table = || select(&["t", "u"][..]);
    let history = || select(&["h", "i"][..]);
    prop_oneof![
        4 => (table(), values(1..4)).prop_map(|(table, rows)| format!("INSERT INTO {table} FROM {rows}")),
        3 => (table(), 0..9_u8, 0..6_u8).prop_map(|(table, a, b)| format!("DELETE FROM {table} WHERE a = {a} AND b >= {b}")),
        3 => (table(), 0..9_u8, select(&["a = b", "b = b + 1", "c = 'z'", "a = NULL", "b = b"][..]))
            .prop_map(|(table, a, set)| format!("UPDATE {table} SET {set} WHERE a = {a} AND c <> 'y'")),
        4 => (history(), values(1..4), 0..7_u8).prop_map(|(history, rows, day)| load(history, &rows, day)),
        1 => (history(), 0..7_u8).prop_map(|(history, day)| format!("WITHDRAW FROM {history} AS OF {day}")),
        // Enough files for compaction.
        1 => values(1..2).prop_map(|rows| format!("INSERT INTO u FROM {rows};").repeat(9)),
    ]
}

fn sorted(connection: &Connection, sql: &str) -> Vec<String> {
    let mut all = rows(connection, sql);
    all.sort();
    all
}

fn start(planning: Planning, tables: &[String]) -> Connection {
    let options = OpenOptions::new().threads(NonZeroUsize::new(2).unwrap()).planning(planning);
    let connection = options.open_temporary().unwrap().connect();
    let history = "(a INT, b INT, c TEXT, sk BIGINT, valid_from INT, valid_to INT, is_current BOOLEAN)";
    let setup = format!(
        "CREATE TABLE t AS FROM {}; CREATE TABLE u AS FROM {}; CREATE TABLE h {history}; CREATE TABLE i {history}; {}; {};
        CREATE MATERIALIZED VIEW below AS SELECT b AS a, max(a) AS b, c FROM u GROUP BY b, c",
        tables[0],
        tables[1],
        load("h", &tables[0], 1),
        load("i", &tables[1], 2)
    );
    connection.execute(&setup).unwrap();
    connection
}

/// `TPCDI_VIEW_CASES` asks for a longer round.
fn check(planning: Planning, cases: u32) {
    let cases = std::env::var("TPCDI_VIEW_CASES").map_or(cases, |count| count.parse().unwrap());
    let rounds = vec((vec(write(), 1..4), any::<bool>()), 3..6);
    check_property(cases, (query(3, true), vec(values(8..24), 2), rounds), |(query, tables, rounds)| {
        let connection = start(planning, &tables);
        connection.execute(&format!("CREATE MATERIALIZED VIEW v AS {query}")).unwrap();
        let mut before = sorted(&connection, "FROM v");
        assert_eq!(before, sorted(&connection, &query));
        for (writes, is_one_transaction) in rounds {
            let begin = if is_one_transaction { "BEGIN;" } else { "" };
            connection.execute(&format!("{begin} {}", writes.join(";"))).unwrap();
            let refresh = connection.query("REFRESH MATERIALIZED VIEWS").unwrap();
            assert_eq!(refresh.notices(), [] as [String; 0]);
            let report = crate::cells(refresh).unwrap().pop().unwrap();
            if is_one_transaction {
                connection.execute("COMMIT").unwrap();
            }
            let after = sorted(&connection, "FROM v");
            assert_eq!(after, sorted(&connection, &query));
            assert!(report[0] == "v" && ["incremental", "none"].contains(&&*report[1]), "{report:?}");
            assert_eq!(
                report[2..],
                [lacking(&after, &before), lacking(&before, &after)].map(|it| it.to_string())
            );
            before = after;
        }
    });
}

/// How many of the sorted `rows` have no twin among `others`.
fn lacking(rows: &[String], others: &[String]) -> usize {
    let copies =
        |same: &[String]| same.len().saturating_sub(others.iter().filter(|it| **it == same[0]).count());
    rows.chunk_by(|a, b| a == b).map(copies).sum()
}

fn a_refresh_gives_the_query() {
    check(Planning::Auto, 150);
}

fn a_refresh_gives_the_query_under_stress() {
    check(Planning::Stress, 60);
}

fn table_changes_replay_a_table() {
    check_property(20, (vec(values(8..24), 2), vec(write(), 4..16)), |(tables, writes)| {
        let connection = start(Planning::Auto, &tables);
        let latest = || rows(&connection, "SHOW VERSIONS").len() - 1;
        let first = latest();
        connection.execute(&format!("{}; REFRESH MATERIALIZED VIEWS", writes.join(";"))).unwrap();
        for table in ["t", "u", "h", "below"] {
            let changes = |kind| {
                format!(
                    "SELECT * EXCLUDE (change, version) FROM table_changes('{table}', {first}) WHERE change = '{kind}'"
                )
            };
            let replayed = format!(
                "(FROM {table} VERSION AS OF {first} UNION ALL {}) EXCEPT ALL {}",
                changes("insert"),
                changes("delete")
            );
            assert_eq!(sorted(&connection, &replayed), sorted(&connection, &format!("FROM {table}")));
        }
    });
}
