//! Writing Parquet, and committing.

use std::cell::LazyCell;
use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput};
use tpcdi_engine::Database;

use crate::{ROWS, answer, group};

pub fn run(criterion: &mut Criterion) {
    let mut storage = group(criterion, "storage");
    storage.throughput(Throughput::Elements(ROWS));
    storage.bench_function("write parquet", |bencher| {
        let connection = Database::temporary().unwrap().connect();
        let create = format!(
            "CREATE TEMPORARY TABLE given AS SELECT
                value AS id, value * 7919 % 100003 AS account, DATE '2020-01-01' + value / 1000 AS day,
                CAST(value * 31 % 99991 * 0.01 AS DECIMAL(8,2)) AS price, 'Status ' || (value % 5) AS status
            FROM range({ROWS})"
        );
        connection.execute(&create).unwrap();
        let totals = |table| {
            answer(
                &connection,
                &format!("SELECT sum(id), sum(account), sum(day(day)), sum(price), max(status) FROM {table}"),
            )
        };
        let write = |_| {
            let start = Instant::now();
            connection.execute("CREATE OR REPLACE TABLE stored AS FROM given").unwrap();
            let taken = start.elapsed();
            assert_eq!(totals("stored"), totals("given"));
            taken
        };
        bencher.iter_custom(|times| (0..times).map(write).sum::<Duration>());
    });

    storage.throughput(Throughput::Elements(1));
    storage.bench_function("commit one row", |bencher| {
        let connection = Database::temporary().unwrap().connect();
        connection.execute("CREATE TABLE counter AS SELECT 0 AS n").unwrap();
        let mut commits = 0_u64;
        bencher.iter(|| commits += connection.execute("UPDATE counter SET n = n + 1").unwrap());
        assert!(commits > 0 && answer(&connection, "FROM counter") == commits.to_string());
    });

    // Made only if one of its benchmarks is run.
    let aged = LazyCell::new(|| {
        let folder = tempfile::tempdir().unwrap();
        let connection = Database::open(folder.path()).unwrap().connect();
        connection.execute("CREATE TABLE log (n INT)").unwrap();
        (0..10_000).for_each(|_| _ = connection.execute("INSERT INTO log VALUES (1)").unwrap());
        folder
    });
    storage.bench_function("open and read after 10,000 commits", |bencher| {
        let path = aged.path();
        bencher.iter(|| {
            assert_eq!(answer(&Database::open(path).unwrap().connect(), "SELECT sum(n) FROM log"), "10000")
        });
    });
    storage.bench_function("commit one row after 10,000 commits", |bencher| {
        let connection = Database::open(aged.path()).unwrap().connect();
        bencher.iter(|| assert_eq!(connection.execute("INSERT INTO log VALUES (0)").unwrap(), 1));
    });
}
