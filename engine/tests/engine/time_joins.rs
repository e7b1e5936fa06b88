//! The joins over time, held to their definitions in plain SQL. Those run without the optimiser and our operators.

use std::num::NonZeroUsize;

use libtest_mimic::Trial;
use proptest::collection::vec;
use proptest::option;
use proptest::sample::select;
use tpcdi_engine::{Connection, OpenOptions, Planning};

use crate::{check_property, rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        each_join_equals_its_definition,
        a_hot_key_is_searched_and_spills,
        long_periods_among_short_ones_are_found
    ]
}

/// Each makes a value of `n`, and keeps the order.
const TIMES: [&str; 7] = [
    "n",
    "CASE n WHEN 0 THEN -9223372036854775808 WHEN 9 THEN 9223372036854775807 ELSE n END",
    "DATE '2024-02-25' + CAST(n AS INT)",
    "CAST(n AS DECIMAL(30,1)) - 4",
    "CAST(n AS DECIMAL(9,2))",
    "CAST(n - 4 AS DOUBLE) / 3",
    "'a long and equal start ' || n",
];
const KEYS: [&str; 3] = ["n", "'key ' || n", "CAST(n AS DECIMAL(20,2))"];
const ON: [&str; 4] =
    ["l.k = r.k", "l.k IS NOT DISTINCT FROM r.k", "true", "l.k = r.k AND r.id % 3 > 0 AND l.id <> 2"];

fn open(planning: Planning, memory_limit: usize) -> Connection {
    let options = OpenOptions::new().threads(NonZeroUsize::new(2).unwrap()).memory_limit(memory_limit);
    options.planning(planning).open_temporary().unwrap().connect()
}

/// Each query with its definition.
fn queries(on: &str) -> Vec<(String, String)> {
    let mut all = Vec::new();
    let within = "r.valid_from <= l.valid_from AND l.valid_from < r.valid_to";
    for kind in ["", "LEFT"] {
        all.push((
            format!("SELECT l.id, r.id FROM l {kind} JOIN r FOR VALID_TIME AS OF l.valid_from ON {on}"),
            format!("SELECT l.id, r.id FROM l {kind} JOIN r ON {on} AND {within}"),
        ));
        for (op, nearest) in [(">=", "DESC"), (">", "DESC"), ("<=", "ASC"), ("<", "ASC")] {
            // Which of two rows of one time is taken is open.
            let pairs = format!("{kind} JOIN r ON {on} AND l.valid_to {op} r.valid_from");
            all.push((
                format!("SELECT l.id, r.k, r.valid_from FROM l ASOF {pairs}").replace("r.k,", if on == "true" { "" } else { "r.k," }),
                format!("SELECT l.id, r.k, r.valid_from FROM l {pairs} QUALIFY row_number() OVER (PARTITION BY l.id ORDER BY r.valid_from {nearest}) = 1")
                    .replace("r.k,", if on == "true" { "" } else { "r.k," }),
            ));
        }
    }
    for (kind, ids) in [
        ("RIGHT", "l.id, r.id"),
        ("FULL", "l.id, r.id"),
        ("SEMI", "l.id"),
        ("ANTI", "l.id"),
        ("RIGHT ANTI", "r.id"),
    ] {
        let open_ended = "(r.valid_from IS NULL OR r.valid_from < l.valid_to) AND (r.valid_to >= l.valid_from OR r.valid_to IS NULL)";
        for range in [
            within,
            open_ended,
            "r.valid_from <= l.valid_to AND (l.valid_to < r.valid_to OR r.k = key_of(1))",
        ] {
            let sql = format!("SELECT {ids} FROM l {kind} JOIN r ON {on} AND {range}");
            all.push((sql.clone(), sql));
        }
    }
    let pairs = format!(
        "SELECT l.id AS a, r.id AS b, greatest(l.valid_from, r.valid_from) AS since, least(l.valid_to, r.valid_to) AS until
        FROM l JOIN r ON {on} AND l.valid_from < r.valid_to AND r.valid_from < l.valid_to WHERE since < until
            AND l.valid_from < l.valid_to AND r.valid_from < r.valid_to"
    );
    // A gap starts with the row or at the end of a pair, if no pair holds then.
    let with_gaps = format!(
        "WITH pairs AS ({pairs}), starts AS (SELECT id AS a, valid_from AS at FROM l UNION SELECT a, until FROM pairs)
        FROM pairs
        UNION ALL
        SELECT s.a, NULL, at, coalesce((SELECT min(since) FROM pairs AS p WHERE p.a = s.a AND since > at), l.valid_to)
        FROM starts AS s JOIN l ON l.id = s.a
        WHERE (at < l.valid_to OR s.a NOT IN (SELECT a FROM pairs))
            AND NOT EXISTS (FROM pairs AS p WHERE p.a = s.a AND since <= at AND at < until)"
    );
    for (kind, definition) in [("", pairs), ("LEFT", with_gaps)] {
        all.push((
            format!("SELECT l.id, r.id, valid_from, valid_to FROM l {kind} TEMPORAL JOIN r ON {on}"),
            definition,
        ));
    }
    all
}

fn each_join_equals_its_definition() {
    let row =
        || [option::weighted(0.9, 0..3_u8), option::weighted(0.9, 0..8_u8), option::weighted(0.9, 2..10_u8)];
    let strategy =
        ([vec(row(), 0..20), vec(row(), 0..20)], select(&TIMES[..]), select(&KEYS[..]), select(&ON[..]));
    check_property(40, strategy, |(tables, time, key, on)| {
        let mut script = format!(
            "CREATE TEMPORARY MACRO time_of(n) AS {time}; CREATE TEMPORARY MACRO key_of(n) AS {key};"
        );
        for (name, table) in ["l", "r"].iter().zip(&tables) {
            let line = |(id, row): (usize, &[Option<u8>; 3])| {
                format!(
                    ", ({id}, {})",
                    row.map(|value| value.map_or("NULL".into(), |it| it.to_string())).join(", ")
                )
            };
            script += &format!(
                "CREATE TEMPORARY TABLE {name} AS SELECT id, key_of(k) AS k, time_of(a) AS valid_from, time_of(b) AS valid_to
                FROM (VALUES (-1, 0, 0, 0) {}) AS v (id, k, a, b) WHERE id >= 0;",
                table.iter().enumerate().map(line).collect::<String>()
            );
        }
        // At the last limit, stress makes a few rows spill.
        let modes = [
            (Planning::Plain, 1 << 34),
            (Planning::Auto, 1 << 34),
            (Planning::Stress, 1 << 34),
            (Planning::Stress, 1 << 25),
        ];
        let [plain, others @ ..] = modes.map(|(planning, limit)| open(planning, limit));
        others.iter().chain([&plain]).for_each(|connection| _ = connection.execute(&script).unwrap());
        let sorted = |connection, sql: &str| {
            let mut all = rows(connection, sql);
            all.sort();
            all
        };
        for (sql, definition) in queries(on) {
            let expected = sorted(&plain, &definition);
            others
                .iter()
                .for_each(|connection| assert_eq!(sorted(connection, &sql), expected, "{sql}\n{script}"));
        }
    });
}

/// Trying every pair would not end. The rows of either side take more than the limit once they are indexed.
fn a_hot_key_is_searched_and_spills() {
    const ROWS: u64 = 600_000;
    let connection = open(Planning::Auto, 40_000_000);
    let table = |name: &str, shift: u64| {
        format!(
            "CREATE TABLE {name} AS SELECT 1 AS k, n, 10 * n + {shift} AS valid_from, 10 * n + {shift} + 8 AS valid_to
            FROM (SELECT value * 7919 % {ROWS} AS n FROM range({ROWS}))"
        )
    };
    connection.execute(&format!("{}; {}", table("l", 5), table("r", 0))).unwrap();
    for (join, pairs, shifts) in [
        ("ASOF LEFT JOIN r ON l.k = r.k AND l.valid_to >= r.valid_from", ROWS, ROWS - 1),
        ("ASOF JOIN r ON l.valid_from < r.valid_from", ROWS - 1, ROWS - 1),
        ("LEFT JOIN r FOR VALID_TIME AS OF l.valid_to USING (k)", ROWS, ROWS - 1),
        ("FULL JOIN r ON l.k = r.k AND l.valid_to BETWEEN r.valid_from AND r.valid_to", ROWS + 1, ROWS - 1),
        ("TEMPORAL JOIN r USING (k)", 2 * ROWS - 1, ROWS - 1),
        ("LEFT TEMPORAL JOIN r USING (k)", 3 * ROWS - 1, ROWS - 1),
    ] {
        let sql = format!("SELECT count(*), sum(r.n - l.n) FROM l {join}");
        assert!(rows(&connection, &format!("EXPLAIN {sql}")).concat().contains("RangeJoin"), "{sql}");
        assert_eq!(rows(&connection, &sql), [format!("{pairs} {shifts}")], "{sql}");
    }
}

/// The search must not go through the short ones to reach them.
fn long_periods_among_short_ones_are_found() {
    let connection = open(Planning::Auto, 1 << 34);
    let sql = "SELECT count(*), sum(a) FROM range(300000) AS moments (t)
        JOIN (SELECT a, CASE WHEN a % 100000 = 17 THEN 1000000 ELSE a + 1 END AS b FROM range(200000) AS v (a)) ON a <= t AND t < b";
    let long = [17_u64, 100_017].map(|start| (start, 300_000 - start - 1));
    let count = 200_000 + long.iter().map(|(_, moments)| moments).sum::<u64>();
    let sum = (0..200_000).sum::<u64>() + long.iter().map(|(start, moments)| start * moments).sum::<u64>();
    assert_eq!(rows(&connection, sql), [format!("{count} {sum}")]);
}
