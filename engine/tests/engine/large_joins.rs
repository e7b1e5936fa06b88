//! Joins whose sides do not fit under the memory limit.

use libtest_mimic::Trial;
use tpcdi_engine::{Database, OpenOptions, Planning};

use crate::memory::{CREATE, limited};
use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        the_held_side_of_a_join_may_outgrow_the_limit,
        so_may_that_of_a_join_without_keys,
        a_side_without_columns_spills_too,
        a_misleading_sample_costs_no_memory,
        a_long_range_is_not_the_side_that_is_held,
        not_in_has_a_key_for_computed_values
    ]
}

/// The plan cannot foresee how many rows `unnest` gives, nor that most have one key.
fn the_held_side_of_a_join_may_outgrow_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let roomy = Database::open(folder.path()).unwrap().connect();
    roomy.execute(CREATE).unwrap();
    let views =
        "CREATE VIEW u AS SELECT n, CASE n % 4 WHEN 0 THEN 6 WHEN 1 THEN NULL ELSE n / 4 * 5 END AS key,
            'a text of some length ' || n AS text
        FROM (SELECT unnest(range(value * 1000, value * 1000 + 1000)) AS n FROM range(500))";
    roomy.execute(views).unwrap();
    let tight = limited(30_000_000).open(folder.path()).unwrap().connect();
    let (of_t, of_u) = ("count(id), sum(id % 7 * price)", "count(n), sum(n % 11 * length(text))");
    for condition in [
        "key = id",
        "key = id AND n % 3 <> k % 3",
        "key IS NOT DISTINCT FROM nullif(id, 77)",
        "key * 1.5 = id * 1.5 AND key::DOUBLE = id::DOUBLE AND key::VARCHAR = id::VARCHAR",
    ] {
        let pairs = ["", "LEFT", "RIGHT", "FULL"].map(|kind| {
            format!("SELECT {of_t}, {of_u}, sum(n % 13 * id) FROM u {kind} JOIN t ON {condition}")
        });
        let tests = ["SEMI", "ANTI"].into_iter().flat_map(|kind| {
            [
                format!("SELECT {of_u} FROM u {kind} JOIN t ON {condition}"),
                format!("SELECT {of_t} FROM t {kind} JOIN u ON {condition}"),
            ]
        });
        let marks = [
            format!("SELECT {of_u} FROM u WHERE n < 9 OR EXISTS (FROM t WHERE {condition})"),
            format!("SELECT {of_t} FROM t WHERE id < 9 OR EXISTS (FROM u WHERE {condition})"),
        ];
        for sql in pairs.into_iter().chain(tests).chain(marks) {
            assert_eq!(rows(&tight, &sql), rows(&roomy, &sql), "{sql}");
        }
    }
    let skewed = "SELECT count(*), count(a.id), count(b.id), max(a.name), min(b.wide)
        FROM (SELECT *, CASE WHEN id < 9 THEN id END AS few FROM t) AS a
        FULL JOIN (SELECT *, CASE WHEN id < 9 THEN id END AS few FROM t) AS b USING (few)";
    assert!(rows(&tight, skewed)[0].starts_with("999991 500000 500000 "));
}

/// The plan takes `u` for the smaller side.
fn so_may_that_of_a_join_without_keys() {
    let folder = tempfile::tempdir().unwrap();
    let plain = OpenOptions::new().planning(Planning::Plain).open(folder.path()).unwrap().connect();
    let views = "CREATE VIEW few AS SELECT id FROM t WHERE id % 250000 = 1;
        CREATE VIEW u AS SELECT unnest(range(value * 1000, value * 1000 + 1000)) AS n FROM range(3000)";
    plain.execute(&format!("{CREATE}; {views}")).unwrap();
    let tight = limited(20_000_000).open(folder.path()).unwrap().connect();
    let left = "SELECT count(*) FROM u LEFT JOIN few ON n % (id + 7) = 1";
    assert_eq!(rows(&tight, left), ["3000012"]);
    let (of_few, of_u) = ("count(id), sum(id)", "count(n), sum(n % 11)");
    let condition = "n % (id + 7) = 9";
    let mut queries = vec![
        format!("SELECT {of_few}, {of_u}, sum(n % 13 * id) FROM u, few"),
        format!("SELECT {of_u} FROM u WHERE n < 9 OR EXISTS (FROM few WHERE {condition})"),
        format!("SELECT {of_few} FROM few WHERE id < 0 OR EXISTS (FROM u WHERE {condition})"),
    ];
    for kind in ["", "LEFT", "RIGHT", "FULL"] {
        queries.push(format!("SELECT {of_few}, {of_u}, count(*) FROM u {kind} JOIN few ON {condition}"));
    }
    for kind in ["SEMI", "ANTI"] {
        queries.push(format!("SELECT {of_u} FROM u {kind} JOIN few ON {condition}"));
        queries.push(format!("SELECT {of_few} FROM few {kind} JOIN u ON {condition}"));
    }
    for sql in queries {
        assert_eq!(rows(&tight, &sql), rows(&plain, &sql), "{sql}");
    }
}

/// Under stress, a few hundred rows are too many.
fn a_side_without_columns_spills_too() {
    let tight = limited(20_000_000).planning(Planning::Stress).open_temporary().unwrap().connect();
    assert_eq!(rows(&tight, "SELECT count(*) FROM range(300) a, range(400) b"), ["120000"]);
}

/// The sample sees only the start of each sixteenth of the table.
fn a_misleading_sample_costs_no_memory() {
    let connection = limited(20_000_000).open_temporary().unwrap().connect();
    connection.execute(&format!("{CREATE}; CREATE TABLE few AS SELECT value AS n FROM range(1000)")).unwrap();
    let join = "SELECT count(*), max(name), max(wide), max(price) FROM t JOIN few ON n = id / 1000000 WHERE id % 31250 >= 9000";
    assert!(rows(&connection, join)[0].starts_with("356000 "));
}

fn a_long_range_is_not_the_side_that_is_held() {
    let connection = limited(10_000_000).open_temporary().unwrap().connect();
    let sql = "SELECT sum(a.value + b.value) FROM range(3000000) a, range(2) b";
    assert_eq!(rows(&connection, sql), ["9000000000000"]);
}

/// Without one, the rows that may have a NULL would be sought among all pairs.
fn not_in_has_a_key_for_computed_values() {
    let connection = Database::temporary().unwrap().connect();
    connection.execute(CREATE).unwrap();
    let sql = |value| format!("SELECT count(*) FROM t WHERE (id, {value}) NOT IN (SELECT id, k FROM t)");
    let keyless =
        |value| rows(&connection, &format!("EXPLAIN {}", sql(value))).concat().matches("EveryPair").count();
    assert_eq!(keyless("k + 1"), keyless("k"));
    assert_eq!(rows(&connection, &sql("k + 1")), rows(&connection, "SELECT count(k) FROM t"));
}
