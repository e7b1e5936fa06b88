//! Each function of `tpcdi-udfs`.

use std::cell::LazyCell;

use criterion::{Criterion, Throughput};
use tpcdi_engine::Database;

use crate::{ROWS, group, time_queries};

/// Each of so many keys has its rows at every `KEYS`th id.
const KEYS: u64 = 1000;
const FRAME_ROWS: u64 = 100;

fn price(id: u64) -> u64 {
    id * 7919 % 1_000_003
}

pub fn run(criterion: &mut Criterion) {
    let connection = LazyCell::new(|| {
        let connection = Database::temporary().unwrap().connect();
        let create = format!(
            "CREATE TEMPORARY TABLE t AS SELECT value AS id, value % {KEYS} AS k, value * 7919 % 1000003 AS price,
                nullif(value % 2, 0) AS odd, DATE '2001-03-01' + value % 31 AS day
            FROM range({ROWS})"
        );
        connection.execute(&create).unwrap();
        connection
    });
    let total = |value: &dyn Fn(u64) -> u64| (0..ROWS).map(value).sum::<u64>().to_string();
    let of_key = |key| (key..ROWS).step_by(KEYS as usize);
    let by_key = |best: &dyn Fn(u64) -> Option<u64>| (0..KEYS).filter_map(best).sum::<u64>().to_string();
    let frame = |id: u64| (0..FRAME_ROWS).map_while(move |back| id.checked_sub(back * KEYS));
    let sliding = |function| {
        format!(
            "SELECT sum(best) FROM (
                SELECT {function}(id, price) OVER (PARTITION BY k ORDER BY id ROWS {} PRECEDING) AS best FROM t)",
            FRAME_ROWS - 1
        )
    };
    let sliding_max = sliding("max_by");
    let sliding_min = sliding("min_by");
    let queries = [
        (
            "surrogate_key_int64",
            "SELECT sum(key) FROM (SELECT surrogate_key_int64() OVER (PARTITION BY k) AS key FROM t)",
            total(&|id| id % KEYS),
        ),
        (
            "max_by",
            "SELECT sum(best) FROM (SELECT max_by(id, price) AS best FROM t GROUP BY k)",
            by_key(&|key| of_key(key).max_by_key(|&id| price(id))),
        ),
        (
            "min_by",
            "SELECT sum(best) FROM (SELECT min_by(id, price) AS best FROM t GROUP BY k)",
            by_key(&|key| of_key(key).min_by_key(|&id| price(id))),
        ),
        ("max_by over a frame", &*sliding_max, total(&|id| frame(id).max_by_key(|&id| price(id)).unwrap())),
        ("min_by over a frame", &*sliding_min, total(&|id| frame(id).min_by_key(|&id| price(id)).unwrap())),
        ("list", "SELECT sum(list(id, price)[2]) FROM t", total(&price)),
        (
            "list_sort_asc_null_last",
            "SELECT sum(list_sort_asc_null_last(list(id, price))[1]) FROM t",
            total(&|id| id.min(price(id))),
        ),
        (
            "list_first_difference",
            "SELECT sum(list_first_difference(list(k, id), list(k, -1))) FROM t",
            total(&|id| id),
        ),
        ("round_div", "SELECT sum(round_div(price, 7, 0)) FROM t", total(&|id| (price(id) + 3) / 7)),
        (
            "coalesce",
            "SELECT sum(coalesce(odd, k)) FROM t",
            total(&|id| if id % 2 == 1 { 1 } else { id % KEYS }),
        ),
        (
            "error",
            "SELECT sum(CASE WHEN price >= 0 THEN id ELSE error('bad ', id) END) FROM t",
            total(&|id| id),
        ),
        (
            "year, quarter, month and day",
            "SELECT sum(year(day) + quarter(day) + month(day) + day(day)) FROM t",
            total(&|id| 2001 + 1 + 3 + 1 + id % 31),
        ),
        (
            "dv_hashkey",
            "SELECT count(*) FROM t WHERE dv_hashkey(k) = md5('7')",
            total(&|id| u64::from(id % KEYS == 7)),
        ),
        (
            "dv_hashdiff",
            "SELECT count(*) FROM t WHERE dv_hashdiff(k, odd) = md5('7|~~|1')",
            total(&|id| u64::from(id % KEYS == 7)),
        ),
        (
            "to_geography",
            "SELECT count(*) FROM t WHERE to_geography(concat('point (', odd, '0 2.0)')) = 'POINT(10 2)'",
            total(&|id| id % 2),
        ),
    ];
    time_queries(group(criterion, "function").throughput(Throughput::Elements(ROWS)), &connection, &queries);
}
