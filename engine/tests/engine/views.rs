//! Materialized views where SQL alone cannot show it: with other writers, many rows, and little memory.

use libtest_mimic::Trial;
use tpcdi_engine::{Database, ErrorKind, OpenOptions};

use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        rows_that_another_writer_appends_meanwhile_are_not_missed,
        of_two_refreshes_one_conflicts,
        large_views_are_refreshed_within_the_memory_limit,
        a_few_rows_of_each_page_are_read_rightly,
        a_refresh_names_what_it_reads_and_writes
    ]
}

const SETUP: &str = "CREATE TABLE t AS SELECT 1 AS k; CREATE MATERIALIZED VIEW v AS SELECT k, count(*) AS n FROM t GROUP BY k";

fn rows_that_another_writer_appends_meanwhile_are_not_missed() {
    for (own_write, method, expected) in [
        ("SELECT 1", "incremental", &["1 1", "3 1"][..]),
        ("INSERT INTO t VALUES (2)", "full", &["1 1", "2 1", "3 1"]),
    ] {
        let connection = Database::temporary().unwrap().connect();
        connection.execute(SETUP).unwrap();
        let refreshing = connection.transaction().unwrap();
        refreshing.execute(&format!("{own_write}; REFRESH MATERIALIZED VIEW v FULL")).unwrap();
        connection.execute("INSERT INTO t VALUES (3)").unwrap();
        refreshing.commit().unwrap();
        assert_eq!(rows(&connection, "REFRESH MATERIALIZED VIEW v"), [format!("v {method} 1 0")]);
        assert_eq!(rows(&connection, "FROM v ORDER BY k"), expected);
    }
}

fn of_two_refreshes_one_conflicts() {
    let connection = Database::temporary().unwrap().connect();
    connection.execute(&format!("{SETUP}; INSERT INTO t VALUES (1)")).unwrap();
    let [first, second] = [(); 2].map(|()| connection.transaction().unwrap());
    assert_eq!([&first, &second].map(|it| it.execute("REFRESH MATERIALIZED VIEWS").unwrap()), [2, 2]);
    first.commit().unwrap();
    assert_eq!(second.commit().unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(rows(&connection, "FROM v"), ["1 2"]);
}

fn large_views_are_refreshed_within_the_memory_limit() {
    let folder = tempfile::tempdir().unwrap();
    let connect = || OpenOptions::new().memory_limit(200 << 20).open(folder.path()).unwrap().connect();
    let views = [
        "SELECT id, day, lead(day) OVER (PARTITION BY id ORDER BY day) AS until, name, surrogate_key_int64() OVER (PARTITION BY id, day) >= 0 AS has_key FROM change",
        "SELECT region, day, count(*) AS n, max(name) AS name FROM change LEFT JOIN owner USING (id) GROUP BY ALL",
        "SELECT name, region FROM change JOIN owner USING (id)",
    ];
    let tables = "CREATE TABLE change AS SELECT n * 7919 % 100000 AS id, n / 100000 AS day, 'a name that is long ' || n AS name FROM range(400000) AS v (n);
        CREATE TABLE owner AS SELECT n AS id, n % 5000 AS region FROM range(99000) AS v (n)";
    connect().execute(tables).unwrap();
    for (at, query) in views.iter().enumerate() {
        connect().execute(&format!("CREATE MATERIALIZED VIEW v{at} AS {query}")).unwrap();
    }
    for (writes, methods) in [
        (
            "UPDATE change SET name = 'new' WHERE id % 997 = 0; DELETE FROM owner WHERE id % 1999 = 1; INSERT INTO change VALUES (5, -1, 'late')",
            ["incremental"; 3],
        ),
        ("UPDATE owner SET region = region + 1", ["none", "incremental", "full"]),
        ("DELETE FROM change WHERE day > 0", ["full"; 3]),
    ] {
        let connection = connect();
        let report = rows(&connection, &format!("{writes}; REFRESH MATERIALIZED VIEWS"));
        assert_eq!(report.iter().map(|row| row.split(' ').nth(1).unwrap()).collect::<Vec<_>>(), methods);
        let roomy = Database::open(folder.path()).unwrap().connect();
        for (at, query) in views.iter().enumerate() {
            let differing = format!(
                "SELECT count(*) FROM ((FROM v{at} EXCEPT ALL {query}) UNION ALL ({query} EXCEPT ALL FROM v{at}))"
            );
            assert_eq!(rows(&roomy, &differing), ["0"], "{query}");
        }
    }
    let report = Database::check(folder.path()).unwrap();
    assert!(report.problems.is_empty() && report.unused_files == 0, "{report:?}");
}

fn a_refresh_names_what_it_reads_and_writes() {
    let connection = Database::temporary().unwrap().connect();
    connection.execute(SETUP).unwrap();
    for (sql, reads, writes) in [
        ("REFRESH MATERIALIZED VIEWS", &["t", "v"][..], "v"),
        ("CREATE MATERIALIZED VIEW w AS FROM v", &["v"], "w"),
    ] {
        let access = connection.table_access(sql).unwrap();
        assert!(access.reads.iter().eq(reads) && access.writes.iter().eq([writes]), "{access:?}");
    }
}

/// The deleted rows are read one by one, out of pages of differences.
fn a_few_rows_of_each_page_are_read_rightly() {
    let connection = Database::temporary().unwrap().connect();
    let setup = "CREATE TABLE t AS SELECT n, CASE WHEN n % 7 > 0 THEN n * 7919 % 1000003 - 500000 END AS gappy,
            CAST((n % 3 - 1) * 2147483647 AS INT) AS wide, (n % 3 - 1) * 9223372036854775807 AS wider, 5 AS same,
            CAST(n * 31 % 977 / 100.0 AS DECIMAL(8,2)) AS price, CASE WHEN n > 150000 THEN DATE '2000-01-01' + CAST(n % 9000 AS INT) END AS day
        FROM range(200000) AS v (n)";
    let chosen = "n % 127 = 0 OR n % 8192 IN (0, 1, 64, 65, 8191) OR n BETWEEN 70000 AND 75000 OR n = 199999";
    let expected = rows(&connection, &format!("{setup}; FROM t WHERE {chosen}"));
    let changes = format!(
        "DELETE FROM t WHERE {chosen}; SELECT * EXCLUDE (change, version) FROM table_changes('t', 1)"
    );
    assert_eq!(rows(&connection, &changes), expected);
}
