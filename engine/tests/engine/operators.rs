//! Our aggregates, and our join, sort and window operators, give what DataFusion's own give.

use std::num::NonZeroUsize;

use datafusion::arrow::util::display::array_value_to_string;
use datafusion::prelude::SessionContext;
use libtest_mimic::Trial;
use tpcdi_engine::{OpenOptions, Planning};

use crate::{rows, trials};

pub fn trials() -> Vec<Trial> {
    trials![aggregates_agree, joins_agree, sorts_agree, windows_agree]
}

/// Keys repeat and have NULLs, `wide` spans all of BIGINT.
fn tables(big_rows: usize) -> [String; 3] {
    [("big", big_rows), ("small", 300), ("none", 0)].map(|(name, rows)| {
        format!(
            "CREATE TABLE {name} AS SELECT
                value AS id,
                nullif(value * 7919 % 211 - 50, 13) AS dense,
                CAST(value % 3 AS INT) AS few,
                nullif(value * 31 % 97 - 48, 5) * 190000000000000000 AS wide,
                CAST(nullif(value * 17 % 1000, 34) AS DECIMAL(8,2)) AS price,
                DATE '1970-01-01' + CAST(value * 13 % 400 AS INT) AS day,
                CAST(CASE WHEN value % 11 > 0 THEN repeat('é', value % 9) || (value % 150) END AS VARCHAR) AS name
            FROM range({rows})"
        )
    })
}

/// With several batches, with several row groups and buckets, and with batches of two rows.
fn assert_agreement(operator: &str, ordered: bool, queries: &[&str]) {
    for size in [(Planning::Auto, 20_000), (Planning::Auto, 270_000), (Planning::Stress, 400)] {
        assert_agreement_at(size, operator, ordered, queries);
    }
}

fn assert_agreement_at(
    (planning, big_rows): (Planning, usize),
    operator: &str,
    ordered: bool,
    queries: &[&str],
) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let stock = SessionContext::new();
    let run = |sql: &str| runtime.block_on(async { stock.sql(sql).await.unwrap().collect().await.unwrap() });
    let ours = OpenOptions::new()
        .planning(planning)
        .threads(NonZeroUsize::new(3).unwrap())
        .open_temporary()
        .unwrap()
        .connect();
    for create in tables(big_rows) {
        run(&create);
        ours.execute(&create).unwrap();
    }
    for sql in queries {
        let plan = rows(&ours, &format!("EXPLAIN {sql}")).concat();
        assert!(planning == Planning::Stress || plan.contains(operator), "no {operator} in {sql}");
        let mut expected = Vec::new();
        for batch in run(sql) {
            let cell = |array: &_, row| match datafusion::arrow::array::Array::is_null(array, row) {
                true => "NULL".into(),
                false => array_value_to_string(array, row).unwrap(),
            };
            let line =
                |row| batch.columns().iter().map(|array| cell(array, row)).collect::<Vec<_>>().join(" ");
            expected.extend((0..batch.num_rows()).map(line));
        }
        let mut actual = rows(&ours, sql);
        if !ordered {
            expected.sort();
            actual.sort();
        }
        let difference = actual.iter().zip(&expected).find(|(ours, theirs)| ours != theirs);
        assert!(
            actual == expected,
            "{sql}: {} rows for {}, first {difference:?}",
            actual.len(),
            expected.len()
        );
    }
}

fn aggregates_agree() {
    let queries = [
        "SELECT id % 9001, array_to_string(array_agg(name ORDER BY price DESC, id), ',', '?'), array_agg(id ORDER BY price DESC, id) FROM big GROUP BY 1",
        "SELECT id / 2, string_agg(name, '|' ORDER BY id DESC) FILTER (WHERE few > 0) FROM big GROUP BY 1",
        "SELECT few, string_agg(DISTINCT name, '|' ORDER BY name DESC), count(*) FROM big GROUP BY few",
        "SELECT day, array_to_string(array_agg(DISTINCT dense ORDER BY dense), ',', '?'), count(*) FROM big GROUP BY day",
        "SELECT md5(string_agg(name, '' ORDER BY wide NULLS FIRST, id)) FROM big WHERE id < 20000",
        "SELECT name, any_value(name), first_value(name) FILTER (WHERE few = 1) FROM big GROUP BY name",
        "SELECT id / 2, any_value(name) FILTER (WHERE id % 2 = 1), first_value(id / 2) FROM big GROUP BY 1",
    ];
    assert_agreement("AggregateExec", false, &queries);
}

fn joins_agree() {
    let queries = [
        "SELECT b.id, s.* FROM big b JOIN small s ON s.id = b.dense",
        "SELECT b.id, s.id, s.name FROM big b LEFT JOIN small s ON s.dense = b.dense",
        "SELECT b.id, s.id FROM big b LEFT JOIN small s ON s.name = b.name AND s.few = b.few",
        "SELECT b.id, s.id FROM big b LEFT JOIN small s ON s.wide = b.wide AND s.price < b.price",
        "SELECT b.id, s.id FROM big b JOIN small s ON s.day = b.day AND (s.name < b.name OR b.dense > 100)",
        "SELECT b.id, s.id FROM big b JOIN small s ON s.id = b.wide",
        "SELECT b.id, s.id FROM big b LEFT JOIN small s ON s.dense = b.dense AND s.few = b.few AND s.day = b.day",
        "SELECT b.id, s.id FROM big b JOIN small s ON s.id * 6000 - 12 = b.id * 4",
        "SELECT b.id, n.name, n.id FROM big b LEFT JOIN none n ON n.id = b.id AND n.price < b.price",
        "SELECT count(*), sum(s.id * b.id) FROM big b JOIN small s ON s.few = b.few WHERE b.id < 9000",
        "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT s.id + 7 FROM r JOIN small s ON s.id = r.n) SELECT * FROM r",
    ];
    assert_agreement("LookupJoin", false, &queries);
}

fn sorts_agree() {
    let queries = [
        "SELECT * FROM big ORDER BY dense, name DESC, id",
        "SELECT id FROM big ORDER BY name NULLS FIRST, price DESC NULLS LAST, day, id DESC",
        "SELECT id FROM big ORDER BY wide DESC, id",
        "SELECT id FROM big ORDER BY wide / 4, few, id",
        "SELECT id FROM big ORDER BY wide / 4, wide / 8 DESC, wide / 16, id",
        "SELECT id FROM small ORDER BY nullif(few, few), id DESC",
        "SELECT id FROM big ORDER BY few DESC, id",
        "SELECT id FROM big ORDER BY CAST(price AS DOUBLE), few = 1, [dense], id",
        "SELECT * FROM none ORDER BY name, id",
    ];
    assert_agreement("PackedSort", true, &queries);
}

fn windows_agree() {
    let queries = [
        "SELECT id, row_number() OVER w, lag(name) OVER w, lead(price, 3) OVER w, lag(id, 0) OVER w,
            lead(dense, 1, -1) OVER w, lag(dense) IGNORE NULLS OVER w
        FROM big WINDOW w AS (PARTITION BY day ORDER BY id DESC)",
        "SELECT id, last_value(name) IGNORE NULLS OVER w, last_value(name) OVER w, sum(price) OVER w
        FROM big WINDOW w AS (PARTITION BY dense, few ORDER BY id ROWS UNBOUNDED PRECEDING)",
        "SELECT id, lag(id) OVER (PARTITION BY name ORDER BY id), lag(day) OVER (PARTITION BY name ORDER BY id DESC) FROM big",
        "SELECT id, lag(name, 3) OVER w, lead(id, 2) OVER w, last_value(CASE WHEN id % 9001 = 7 THEN name END) IGNORE NULLS OVER w
        FROM big WINDOW w AS (PARTITION BY few ORDER BY id ROWS UNBOUNDED PRECEDING)",
        "SELECT id, rank() OVER (PARTITION BY few ORDER BY price), count(name) OVER (PARTITION BY few) FROM big",
        "SELECT id, row_number() OVER (ORDER BY name, id) FROM big",
        "SELECT id, row_number() OVER (PARTITION BY name ORDER BY id) FROM none",
    ];
    assert_agreement("SortedWindow", false, &queries);
}
