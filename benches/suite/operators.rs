//! The engine's own operators, each beside stock DataFusion on the same query.

use std::cell::LazyCell;

use criterion::{Criterion, Throughput};
use tpcdi_engine::Database;
use tpcdi_engine::arrow::util::display::array_value_to_string;
use tpcdi_engine::datafusion::prelude::SessionContext;

use crate::{ROWS, group, time_queries};

const KEYS: u64 = 100_000;

pub fn run(criterion: &mut Criterion) {
    let tables = [
        format!(
            "TABLE facts AS SELECT value AS id, value * 7919 % {KEYS} AS k, value % 7 AS a, value % 11 AS b,
                CAST('a kind of thing ' || (value % 500) AS VARCHAR) AS kind
            FROM range({ROWS})"
        ),
        format!("TABLE keys AS SELECT value AS k, 2 * value AS twice FROM range({KEYS})"),
    ];
    let total = |value: &dyn Fn(u64) -> u64| (0..ROWS).map(value).sum::<u64>().to_string();
    let queries = [
        (
            "join",
            "SELECT sum(id + a + b + twice) FROM facts LEFT JOIN keys USING (k)",
            total(&|id| id + id % 7 + id % 11 + id * 7919 % KEYS * 2),
        ),
        (
            "sort",
            "SELECT sum(n * k) FROM (SELECT k, row_number() OVER (ORDER BY k, id) AS n FROM facts)",
            total(&|place| (place + 1) * (place / (ROWS / KEYS))),
        ),
        (
            "window over small partitions",
            "SELECT sum(earlier) FROM (SELECT lag(id) OVER (PARTITION BY k ORDER BY id) AS earlier FROM facts)",
            total(&|id| id.saturating_sub(KEYS)),
        ),
        (
            "function of repeated text",
            "SELECT sum(CAST(regexp_replace(kind, '[a-z ]+', '') AS BIGINT)) FROM facts",
            total(&|id| id % 500),
        ),
        (
            "sorted lists",
            "SELECT sum(ids[1]) FROM (SELECT array_agg(id ORDER BY id DESC) AS ids FROM facts GROUP BY k)",
            total(&|id| if id < ROWS - KEYS { 0 } else { id }),
        ),
    ];
    let ours = LazyCell::new(|| {
        let connection = Database::temporary().unwrap().connect();
        tables.iter().for_each(|table| _ = connection.execute(&format!("CREATE TEMPORARY {table}")).unwrap());
        connection
    });
    time_queries(group(criterion, "operator").throughput(Throughput::Elements(ROWS)), &ours, &queries);

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let context = SessionContext::new();
    let run = |sql: &str| runtime.block_on(async { context.sql(sql).await?.collect().await }).unwrap();
    tables.iter().for_each(|table| _ = run(&format!("CREATE {table}")));
    let mut stock = group(criterion, "stock operator");
    stock.throughput(Throughput::Elements(ROWS));
    for (name, sql, expected) in queries {
        let answer = || array_value_to_string(run(sql)[0].column(0), 0).unwrap();
        stock.bench_function(name, |bencher| bencher.iter(|| assert_eq!(answer(), expected)));
    }
}
