//! Under a memory limit, work gives the same rows or a clear error.

use std::num::NonZeroUsize;

use libtest_mimic::Trial;
use tpcdi_engine::{Database, ErrorKind, OpenOptions, Planning};

use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        large_work_spills_and_gives_the_same_rows,
        distinct_counts_keep_to_the_limit,
        the_distinct_values_of_a_group_may_outgrow_the_limit,
        distinct_totals_of_no_rows_and_of_nulls_are_right,
        distinct_totals_spill_above_rows_that_multiply,
        nested_values_are_counted_at_their_own_size,
        sorted_lists_keep_to_the_limit,
        keys_are_checked_under_the_limit,
        a_temporary_table_may_outgrow_the_limit,
        rows_that_are_read_twice_may_outgrow_the_limit,
        a_partition_of_a_window_may_outgrow_the_limit,
        extremes_and_exclusions_hold_only_their_frames,
        frames_and_peers_may_outgrow_the_limit,
        a_frame_that_must_be_held_counts_against_the_limit,
        each_frame_is_right_by_stretches,
        a_sort_merges_in_several_rounds,
        text_within_lists_and_structs_spills_too,
        work_that_cannot_fit_fails_clearly
    ]
}

/// About 50 MB in memory.
pub const CREATE: &str = "CREATE TABLE t AS SELECT
        value AS id,
        nullif(value * 7919 % 50021, 7) AS k,
        CAST(nullif(value % 1000, 34) - 500 AS DECIMAL(8,2)) AS price,
        (value % 97 - 48) * 190000000000000000 AS wide,
        CAST(value % 9 AS DOUBLE) AS ratio,
        value % 3 = 0 AS flag,
        CASE WHEN value % 11 > 0 THEN 'a name of some length ' || (value % 5000) END AS name
    FROM range(500000)";

pub fn limited(bytes: usize) -> OpenOptions {
    OpenOptions::new().threads(NonZeroUsize::new(2).unwrap()).memory_limit(bytes)
}

fn large_work_spills_and_gives_the_same_rows() {
    let folder = tempfile::tempdir().unwrap();
    let roomy = Database::open(folder.path()).unwrap().connect();
    roomy.execute(CREATE).unwrap();
    let tight = limited(30_000_000).open(folder.path()).unwrap().connect();
    let totals = "sum(id % 7 * price), count(price), sum(id % 5 * (wide % 1009)), sum(ratio), count(*) FILTER (WHERE flag),
        sum(id % 3 * length(name))";
    let queries = [
        format!(
            "SELECT {totals}, sum(n * id) FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY id) AS n FROM t)"
        ),
        format!("SELECT {totals} FROM (SELECT DISTINCT * FROM t)"),
        format!("SELECT {totals}, max(b) FROM t JOIN (SELECT id - 1 AS a, name AS b FROM t) ON a = id"),
        format!("SELECT {totals}, max(b) FROM t FULL JOIN (SELECT 2 * id AS a, name AS b FROM t) ON a = id"),
        "SELECT k, count(*) FROM t GROUP BY k, id % 2 ORDER BY 1, 2".into(),
    ];
    for sql in &queries {
        assert!(rows(&tight, &format!("EXPLAIN {sql}")).concat().contains("Shuffle"), "{sql}");
        assert_eq!(rows(&tight, sql), rows(&roomy, sql), "{sql}");
    }
    assert_eq!(rows(&tight, &queries[1]), rows(&roomy, &format!("SELECT {totals} FROM t")));
    let sorted = "SELECT * FROM t ORDER BY k DESC, id";
    assert!(rows(&tight, sorted) == rows(&roomy, sorted));
}

/// DataFusion's own accumulator would take 25 kB for each of these groups.
fn distinct_counts_keep_to_the_limit() {
    let connection = limited(30_000_000).open_temporary().unwrap().connect();
    connection.execute(CREATE).unwrap();
    let groups = "SELECT count(DISTINCT name) AS names, count(*) AS n FROM t GROUP BY id / 2";
    let totals = rows(&connection, &format!("SELECT count(*), sum(names), sum(n) FROM ({groups})"));
    assert_eq!(totals, ["250000 454545 500000"]);
}

fn the_distinct_values_of_a_group_may_outgrow_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let plain = OpenOptions::new().planning(Planning::Plain).open(folder.path()).unwrap().connect();
    plain.execute(CREATE).unwrap();
    let tight = limited(20_000_000).open(folder.path()).unwrap().connect();
    let text = "'a text of some length ' || id";
    for calls in [
        format!("count(DISTINCT {text})"),
        format!("count(DISTINCT {text}) FILTER (WHERE k > 9), count(DISTINCT (k, name)), count(*)"),
        "sum(DISTINCT id), avg(DISTINCT id), avg(DISTINCT price), count(DISTINCT -ratio * (id % 2 - 0.5)), sum(price)".into(),
        format!("max_by(name, id), count(DISTINCT {text}), min(k) FILTER (WHERE ratio > 7), count(k)"),
    ] {
        for sql in [
            format!("SELECT {calls} FROM t"),
            format!("SELECT nullif(id % 3, 1) AS g, {calls} FROM t GROUP BY g ORDER BY g"),
        ] {
            let expected = rows(&plain, &sql.replace("(k, name)", "concat(k, '/', name)"));
            assert_eq!(rows(&tight, &sql), expected, "{sql}");
        }
    }
}

fn distinct_totals_of_no_rows_and_of_nulls_are_right() {
    let connection = limited(20_000_000).open_temporary().unwrap().connect();
    connection.execute(CREATE).unwrap();
    let calls = "count(DISTINCT k), sum(DISTINCT price), count(*), max(id)";
    for (rest, expected) in [
        ("WHERE id < 0", &["0 NULL 0 NULL"][..]),
        ("WHERE id < 0 GROUP BY flag", &[]),
        ("WHERE id = 34", &["1 NULL 1 34"]),
    ] {
        let sql = format!("SELECT {calls} FROM t {rest}");
        assert!(rows(&connection, &format!("EXPLAIN {sql}")).concat().contains("CrossJoin"), "{sql}");
        assert_eq!(rows(&connection, &sql), expected, "{sql}");
    }
}

fn distinct_totals_spill_above_rows_that_multiply() {
    let connection = limited(20_000_000).open_temporary().unwrap().connect();
    for (sql, expected) in [
        (
            "SELECT count(DISTINCT a.value * 2000 + b.value), count(*) FROM range(2000) a JOIN range(2000) b ON a.value <> b.value",
            "3998000 3998000",
        ),
        (
            "SELECT count(DISTINCT n), count(*) FROM (SELECT unnest(range(value * 1000, value * 1000 + 1000)) AS n FROM range(3000))",
            "3000000 3000000",
        ),
        ("SELECT count(DISTINCT n % 10), count(*) FROM (SELECT unnest(range(3000000)) AS n)", "10 3000000"),
    ] {
        assert_eq!(rows(&connection, sql), [expected], "{sql}");
    }
}

/// DataFusion's own accumulator would claim tens of gigabytes.
fn nested_values_are_counted_at_their_own_size() {
    let connection = limited(1_000_000_000).open_temporary().unwrap().connect();
    connection.execute(CREATE).unwrap();
    let sql = "SELECT count(DISTINCT (id / 2, id % 4 = 0)), count(DISTINCT CASE WHEN flag THEN [id] END), count(*) FROM t";
    assert_eq!(rows(&connection, sql), ["375000 166667 500000"]);
}

fn sorted_lists_keep_to_the_limit() {
    let connection = limited(30_000_000).open_temporary().unwrap().connect();
    connection.execute(CREATE).unwrap();
    let groups = "SELECT id % 100000 AS g, string_agg(lpad(id::VARCHAR, 40, '0'), '' ORDER BY id DESC) AS ids, any_value(id % 1000) AS v
        FROM t GROUP BY g";
    let right =
        "length(ids) = 200 AND left(ids, 40)::INT = g + 400000 AND right(ids, 40)::INT = g AND v = g % 1000";
    assert_eq!(rows(&connection, &format!("SELECT count(*) FROM ({groups}) WHERE {right}")), ["100000"]);
    let few = "SELECT string_agg(DISTINCT (value % 3)::VARCHAR, '' ORDER BY (value % 3)::VARCHAR) FROM range(3000000)";
    assert_eq!(rows(&connection, few), ["012"]);
    let wide = "SELECT len(array_agg(DISTINCT repeat('x', 2000) || (value % 3))), count(*) FROM range(50000)";
    assert_eq!(rows(&connection, wide), ["3 50000"]);
}

fn a_temporary_table_may_outgrow_the_limit() {
    let connection = limited(20_000_000).open_temporary().unwrap().connect();
    connection.execute(&format!("{CREATE}; CREATE TEMPORARY TABLE copy AS FROM t")).unwrap();
    let [stored, temporary] = ["t", "copy"].map(|table| {
        let writes = format!(
            "DELETE FROM {table} WHERE id % 7 = 0; UPDATE {table} SET name = name || '!' WHERE k < 900"
        );
        connection.execute(&writes).unwrap();
        rows(
            &connection,
            &format!("SELECT count(*), sum(id % 5 * price), sum(id % 3 * length(name)) FROM {table}"),
        )
    });
    assert_eq!(temporary, stored);
}

fn rows_that_are_read_twice_may_outgrow_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let roomy = Database::open(folder.path()).unwrap().connect();
    roomy.execute(&format!("{CREATE}; CREATE TABLE few AS FROM t WHERE id < 300")).unwrap();
    let tight = limited(30_000_000).open(folder.path()).unwrap().connect();
    let numbered = "SELECT *, row_number() OVER (ORDER BY k, id) AS n FROM t";
    for sql in [
        format!(
            "WITH once AS MATERIALIZED ({numbered})
            SELECT count(*), sum(a.n * b.id % 1009), max(b.name) FROM once a JOIN once b ON a.id = b.n"
        ),
        format!(
            "SELECT sum(n * found), max(name), sum(price) FROM (
                SELECT *, (SELECT min(id) FILTER (WHERE id > o.id % 100) FROM few WHERE name = o.name) AS found
                FROM ({numbered}) o
            )"
        ),
    ] {
        assert!(rows(&tight, &format!("EXPLAIN {sql}")).concat().contains("computed once"), "{sql}");
        assert_eq!(rows(&tight, &sql), rows(&roomy, &sql), "{sql}");
    }
}

fn a_partition_of_a_window_may_outgrow_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let roomy = Database::open(folder.path()).unwrap().connect();
    roomy.execute(CREATE).unwrap();
    let tight = limited(30_000_000).open(folder.path()).unwrap().connect();
    let plain = OpenOptions::new().planning(Planning::Plain).open(folder.path()).unwrap().connect();
    let calls = [
        "count(*) OVER (w)",
        "sum(price) OVER (w)",
        "row_number() OVER (w ORDER BY id)",
        "rank() OVER (w ORDER BY k)",
        "sum(price) OVER (w ORDER BY flag)",
        "count(name) OVER (w ORDER BY k DESC)",
        "ntile(7) OVER (w ORDER BY id)",
        "sum(price) OVER (w ORDER BY id ROWS BETWEEN 100 PRECEDING AND 3 FOLLOWING)",
        "count(*) FILTER (WHERE flag) OVER (w ORDER BY id)",
        "max(k) OVER (w ORDER BY id ROWS UNBOUNDED PRECEDING) + lag(k, 2000) OVER (w ORDER BY id)",
        "(1e6 * percent_rank() OVER (w ORDER BY k))::BIGINT + (1e6 * cume_dist() OVER (w ORDER BY k DESC))::BIGINT",
        "ntile(4000000) OVER (w ORDER BY id)",
        "length(last_value(name) OVER (w ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING))",
        "nth_value(k, 20000) IGNORE NULLS OVER (w ORDER BY id DESC ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)",
        "first_value(nullif(id % 7, 3)) IGNORE NULLS OVER (w ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
        "first_value(k) OVER (w ORDER BY id ROWS BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING)",
        "sum(price) FILTER (WHERE flag) OVER (w)",
        "sum(price) OVER (w ORDER BY k RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
        "min(k) OVER (w ORDER BY id ROWS BETWEEN 5 PRECEDING AND UNBOUNDED FOLLOWING)",
        "count(*) OVER (w ORDER BY CASE WHEN id % 9 > 0 THEN id END RANGE BETWEEN 20 PRECEDING AND 5 PRECEDING)",
        "count(*) OVER (w ORDER BY CASE WHEN id % 9 > 0 THEN id END NULLS FIRST RANGE BETWEEN UNBOUNDED PRECEDING AND 5 PRECEDING)",
        "count(*) OVER (w ORDER BY CASE WHEN id % 9 > 0 THEN id END RANGE BETWEEN 5 FOLLOWING AND UNBOUNDED FOLLOWING)",
        "length(lead(nullif(name, 'a name of some length 7'), 2, 'none') IGNORE NULLS OVER (w ORDER BY id)) + lag(k, -1) OVER (w ORDER BY id)",
        "length(max(name) OVER (w ORDER BY name DESC, id ROWS BETWEEN 2 PRECEDING AND CURRENT ROW))",
        "length(lag(name, 3000, 'none') OVER (w ORDER BY id)) * lead(k, 9000, -1) OVER (w ORDER BY id)",
        "coalesce(lead(k, 40000000) OVER (w ORDER BY id), lag(id, 40000000, 7) OVER (w ORDER BY id))",
        "lag(nullif(id % 7, 3) + id, 3000, -1) IGNORE NULLS OVER (w ORDER BY id) + lead(k, 9000) IGNORE NULLS OVER (w ORDER BY id)",
        "lead(CASE WHEN id % 20011 = 0 THEN id END) IGNORE NULLS OVER (w ORDER BY id)",
        "length((lag([name], 5000, ['none']) OVER (w ORDER BY id))[1]) + lag(k, 3000000000, 0) OVER (w ORDER BY id)",
        "bit_xor(k) FILTER (WHERE flag) OVER (w)",
        "row_number() OVER (PARTITION BY [id % 1000 < 9] ORDER BY id)",
    ];
    // A large partition lies between small ones.
    for call in calls {
        let sql = format!(
            "SELECT sum(id % 11 * v), count(v), max(name), max(wide) FROM (
                SELECT *, {call} AS v FROM t WINDOW w AS (PARTITION BY CASE WHEN id % 1000 < 9 THEN id ELSE 250009 END)
            )"
        );
        // DataFusion's own operator ends these frames too soon.
        let expected = rows(if call.ends_with("AND 5 PRECEDING)") { &roomy } else { &plain }, &sql);
        assert_eq!(rows(&tight, &sql), expected, "{call}");
        assert_eq!(rows(&roomy, &sql), expected, "{call}");
    }
}

fn extremes_and_exclusions_hold_only_their_frames() {
    let folder = tempfile::tempdir().unwrap();
    let roomy = Database::open(folder.path()).unwrap().connect();
    roomy.execute(CREATE).unwrap();
    let tight = limited(30_000_000).open(folder.path()).unwrap().connect();
    let time = "TIMESTAMP '2020-01-01' + id * INTERVAL 7 MINUTES";
    for call in [
        "max_by(name, k) OVER (ORDER BY id)",
        "min_by(name, price) OVER (ORDER BY id ROWS BETWEEN 20000 PRECEDING AND 9000 FOLLOWING)",
        "min_by(name, price) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)",
        "max_by(name, id % 9973 - id / 50) OVER (ORDER BY id ROWS BETWEEN 3 FOLLOWING AND UNBOUNDED FOLLOWING)",
        "max_by(name, name) OVER (ORDER BY k DESC, id GROUPS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING)",
        "max_by(name, wide) FILTER (WHERE flag) OVER (ORDER BY nullif(id, id / 99 * 99) RANGE BETWEEN 70 PRECEDING AND 5 PRECEDING)",
        &format!("max_by(name, -id) OVER (ORDER BY {time} RANGE INTERVAL 1 MONTH PRECEDING)"),
        "max(name) OVER (ORDER BY id / 3 GROUPS BETWEEN 2 PRECEDING AND 1 FOLLOWING EXCLUDE GROUP)",
        "min(name) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW)",
        "last_value(name IGNORE NULLS) OVER (ORDER BY id / 3, name RANGE UNBOUNDED PRECEDING EXCLUDE GROUP)",
        "nth_value(name, 9000) OVER (ORDER BY id ROWS BETWEEN 5 PRECEDING AND UNBOUNDED FOLLOWING)",
    ] {
        let sql = format!(
            "SELECT sum(id % 11 * substr(v, 23)::INT), count(v) FROM (SELECT id, {call} AS v FROM t)"
        );
        assert_eq!(rows(&tight, &sql), rows(&roomy, &sql), "{call}");
    }
}

/// Each value follows from the row's number.
fn frames_and_peers_may_outgrow_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    Database::open(folder.path()).unwrap().connect().execute(CREATE).unwrap();
    let tight = limited(30_000_000).open(folder.path()).unwrap().connect();
    let first = "greatest(id - 300000, 0)";
    let before_nan = "ORDER BY CASE WHEN id < 490000 THEN id::DOUBLE ELSE 'nan'::DOUBLE END RANGE BETWEEN 5 PRECEDING AND 1 PRECEDING";
    let long = "lpad(id::VARCHAR, 100, '0')";
    for (call, expected) in [
        (
            "sum(id) OVER (ORDER BY id ROWS 300000 PRECEDING)",
            &*format!("({first} + id) * (id - {first} + 1) / 2"),
        ),
        ("count(*) OVER (ROWS BETWEEN 300000 PRECEDING AND CURRENT ROW)", "least(id, 300000) + 1"),
        (&format!("min({long}) OVER (ORDER BY id RANGE 300000 PRECEDING)::BIGINT"), first),
        (&format!("min_by({long}, id) OVER (ORDER BY id RANGE 300000 PRECEDING)::BIGINT"), first),
        (&format!("count(DISTINCT {long}) OVER ()"), "500000"),
        (
            &format!("count(DISTINCT left({long}, 99)) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING)"),
            "id / 10 + 1",
        ),
        (
            "sum(DISTINCT id / 2) OVER (ORDER BY id DESC ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)",
            "CASE WHEN id > 0 THEN ((id - 1) / 2) * ((id + 1) / 2) / 2 END",
        ),
        (&format!("first_value({long}) OVER (ORDER BY id ROWS 300000 PRECEDING)::BIGINT"), first),
        (
            "max(id) OVER (ORDER BY id / 10 GROUPS BETWEEN 20000 FOLLOWING AND 40000 FOLLOWING)",
            "CASE WHEN id < 300000 THEN least(id / 10 * 10 + 400009, 499999) END",
        ),
        (
            "count(*) OVER (ORDER BY id / 200000 RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE TIES)",
            "[200001, 300001, 200001][id / 200000 + 1]",
        ),
        (
            &format!(
                "last_value({long}) OVER (ORDER BY id < 7 DESC, id / 400000 GROUPS 1 PRECEDING EXCLUDE GROUP) IS NULL"
            ),
            "id < 7",
        ),
        ("count(DISTINCT name) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) > 0", "id > 0"),
        ("count(DISTINCT id % 1000) OVER (ORDER BY id ROWS 120000 PRECEDING)", "least(id + 1, 1000)"),
        ("(first_value([id]) OVER (ORDER BY id ROWS 300000 PRECEDING))[1]", first),
        ("nth_value(id, 0) OVER (ORDER BY id ROWS 40000 PRECEDING)", "NULL"),
        (&format!("count(*) OVER ({before_nan})"), "CASE WHEN id < 490000 THEN least(id, 5) ELSE 10000 END"),
        (
            &format!("count(DISTINCT id) OVER ({before_nan})"),
            "CASE WHEN id < 490000 THEN least(id, 5) ELSE 10000 END",
        ),
    ] {
        let sql = format!(
            "SELECT count(*) FROM (SELECT id, {call} AS v FROM t) WHERE v IS NOT DISTINCT FROM ({expected})"
        );
        assert_eq!(rows(&tight, &sql), ["500000"], "{call}");
    }
}

fn a_frame_that_must_be_held_counts_against_the_limit() {
    let tight = limited(30_000_000).open_temporary().unwrap().connect();
    let sql = |frame| {
        format!(
            "SELECT max(v)::INT FROM (SELECT median(value) OVER (ORDER BY value ROWS {frame} PRECEDING) AS v FROM range(600000))"
        )
    };
    assert_eq!(rows(&tight, &sql(30000)), ["584999"]);
    assert_eq!(tight.execute(&sql(500000)).unwrap_err().kind(), ErrorKind::Memory);
}

/// Under stress and with this limit, a few rows are too many, and each batch has two.
fn each_frame_is_right_by_stretches() {
    let tight = limited(30_000_000).planning(Planning::Stress).open_temporary().unwrap().connect();
    let roomy = Database::temporary().unwrap().connect();
    let create = "CREATE TABLE t AS SELECT value AS id, nullif(value * 37 % 23, 5) AS y, nullif(value / 5, 7) AS n,
        TIMESTAMP '2021-03-27' + nullif(value / 3, 4) * INTERVAL 7 HOURS - value % 2 * INTERVAL 30 DAYS AS time
        FROM range(120)";
    for connection in [&tight, &roomy] {
        connection.execute(create).unwrap();
    }
    for (order, [zero, near, far]) in [
        ("id ROWS", ["0", "1", "9"]),
        ("n DESC GROUPS", ["0", "1", "3"]),
        ("n NULLS FIRST RANGE", ["0", "1", "3"]),
        ("id RANGE", ["0", "1", "50"]),
        ("y GROUPS", ["0", "2", "9223372036854775807"]),
        ("time RANGE", ["INTERVAL 0 DAYS", "INTERVAL 1 DAY", "INTERVAL 1 MONTH"]),
    ] {
        let before = ["UNBOUNDED", far, near, zero].map(|offset| format!("{offset} PRECEDING"));
        let after = [zero, far, "UNBOUNDED"].map(|offset| format!("{offset} FOLLOWING"));
        let bounds = [&before[..], &["CURRENT ROW".into()], &after].concat();
        for (start, end) in
            (0..bounds.len() - 1).flat_map(|start| (start.max(1)..bounds.len()).map(move |end| (start, end)))
        {
            let window = format!("ORDER BY {order} BETWEEN {} AND {}", bounds[start], bounds[end]);
            // Peers have no order, so only their key is the same in any.
            let key = order.split(' ').next().unwrap();
            let sql = format!(
                "SELECT id, max_by(id, y * 1000 + id) OVER ({window}), sum(y) OVER ({window} EXCLUDE CURRENT ROW),
                    sum(y) FILTER (WHERE id % 3 > 0) OVER ({window} EXCLUDE GROUP), count(DISTINCT y) OVER ({window} EXCLUDE TIES),
                    nth_value({key}, 4) OVER ({window}), nth_value({key}, -3 IGNORE NULLS) OVER ({window} EXCLUDE GROUP),
                    string_agg({key}::VARCHAR, ' ') OVER ({window}), sum(y) OVER ({window}), median(y) OVER ({window}),
                    min(y) OVER ({window}), count(DISTINCT y) OVER ({window}), last_value({key} IGNORE NULLS) OVER ({window})
                FROM t ORDER BY id"
            );
            assert_eq!(rows(&tight, &sql), rows(&roomy, &sql), "{window}");
        }
    }
}

/// A batch of each of its runs would not fit.
fn a_sort_merges_in_several_rounds() {
    let folder = tempfile::tempdir().unwrap();
    let create = "CREATE TABLE w AS SELECT repeat(lpad((value * 7919 % 400000)::VARCHAR, 8, '0'), 64) AS s FROM range(400000)";
    Database::open(folder.path()).unwrap().connect().execute(create).unwrap();
    let tight = limited(30_000_000).open(folder.path()).unwrap().connect();
    let rising =
        "SELECT count(*) FROM (SELECT s, lag(s) OVER (ORDER BY s) AS before FROM w) WHERE s > before";
    assert_eq!(rows(&tight, rising), ["399999"]);
}

fn text_within_lists_and_structs_spills_too() {
    let folder = tempfile::tempdir().unwrap();
    let create = "CREATE TABLE w AS SELECT id, [s] AS l, {'b': s} AS st
        FROM (SELECT value AS id, 'some longer text ' || value AS s FROM range(600000))";
    Database::open(folder.path()).unwrap().connect().execute(create).unwrap();
    let tight = limited(40_000_000).open(folder.path()).unwrap().connect();
    let in_place = "SELECT count(*) FROM (SELECT id, l, lag(st) OVER (ORDER BY -id) AS before FROM w)
        WHERE l[1] = 'some longer text ' || id AND before.b = 'some longer text ' || (id + 1)";
    assert_eq!(rows(&tight, in_place), ["599999"]);
}

fn work_that_cannot_fit_fails_clearly() {
    let connection = limited(10_000_000).open_temporary().unwrap().connect();
    connection.execute(CREATE).unwrap();
    let fits = "CREATE TEMPORARY TABLE copy AS SELECT id FROM t; DROP TABLE copy;";
    connection.execute(&fits.repeat(4)).unwrap();
    for sql in [
        "SELECT array_agg(name) OVER (PARTITION BY id >= 0) FROM t",
        "SELECT array_agg(name), array_agg(id), array_agg(wide) FROM t",
    ] {
        let error = connection.execute(sql).expect_err(sql);
        assert_eq!(error.kind(), ErrorKind::Memory, "{sql}: {error}");
        assert!(error.to_string().contains("the memory limit of 10 MB is too low"), "{error}");
    }
    let error =
        connection.execute("SELECT median(value) FROM range(3000000) GROUP BY value % 2").unwrap_err();
    assert!(error.kind() == ErrorKind::Memory && error.to_string().contains("memory limit"), "{error}");
}

fn keys_are_checked_under_the_limit() {
    let connection = limited(20_000_000).open_temporary().unwrap().connect();
    let insert = |numbers: &str| {
        connection.execute(&format!("INSERT INTO t SELECT 'a key of some length ' || value FROM ({numbers})"))
    };
    connection.execute("CREATE TABLE t (id VARCHAR PRIMARY KEY)").unwrap();
    assert_eq!(insert("FROM range(600000)").unwrap(), 600_000);
    for (numbers, repeated) in [
        ("FROM range(600000, 1200000) UNION ALL SELECT 987654", 987_654),
        ("FROM range(599999, 1200000)", 599_999),
    ] {
        let refusal = insert(numbers).unwrap_err().to_string();
        assert!(
            refusal.contains(&format!("id = a key of some length {repeated}, which breaks")),
            "{refusal}"
        );
    }
    assert_eq!(
        connection.execute("UPDATE t SET id = id || 'x' WHERE id > 'a key of some length 3'").unwrap(),
        377_776
    );
}
