//! The joins over time, beside the ways in which DuckDB can do the same.

use tpcdi_engine::Database;

use crate::answer;
use crate::medians::{RUNS, is_asked_for, median, timed};
use crate::peer::DuckDb;

const ROWS: u64 = 10_000_000;
const EVEN_VERSIONS: u64 = 10;
const GROWTH_RUNS: usize = 5;

struct Join {
    name: &'static str,
    ours: &'static str,
    /// The first is sorted, and so stands a hot key. Any other tries each pair of a key's rows.
    theirs: &'static [&'static str],
    /// From the number of keys, and of each one's versions.
    expected: fn(u64, u64) -> (u64, u64),
}

const ASOF: &str =
    "SELECT count(*), sum(v) FROM fact AS f ASOF JOIN history AS h ON h.k = f.k AND t >= valid_from";
const RANGE: &str = "SELECT count(*), sum(v) FROM fact AS f JOIN history AS h ON h.k = f.k AND valid_from <= t AND t < valid_to";
const JOINS: [Join; 5] = [
    Join { name: "ASOF", ours: ASOF, theirs: &[ASOF], expected: |keys, versions| lookups(keys, versions, false) },
    Join {
        name: "FOR VALID_TIME",
        ours: "SELECT count(*), sum(v) FROM fact AS f JOIN history FOR VALID_TIME AS OF t AS h ON h.k = f.k",
        theirs: &[ASOF_IN_FORCE, RANGE],
        expected: |keys, versions| lookups(keys, versions, true),
    },
    Join { name: "Range, by hand", ours: RANGE, theirs: &[ASOF_IN_FORCE, RANGE], expected: |keys, versions| lookups(keys, versions, true) },
    Join {
        name: "TEMPORAL",
        ours: "SELECT count(*), sum(valid_to - valid_from) FROM other TEMPORAL JOIN history USING (k)",
        theirs: &[
            "SELECT count(*), sum(length) FROM (
                SELECT least(o.valid_to, h.valid_to) - o.valid_from AS length
                FROM other AS o ASOF JOIN history AS h ON h.k = o.k AND o.valid_from >= h.valid_from
                UNION ALL
                SELECT least(o.valid_to, h.valid_to) - h.valid_from
                FROM history AS h ASOF JOIN other AS o ON h.k = o.k AND h.valid_from > o.valid_from
            ) WHERE length > 0",
            "SELECT count(*), sum(least(o.valid_to, h.valid_to) - greatest(o.valid_from, h.valid_from))
            FROM other AS o JOIN history AS h ON h.k = o.k AND o.valid_from < h.valid_to AND h.valid_from < o.valid_to",
        ],
        expected: |keys, versions| (keys * (2 * versions - 1), keys * (10 * versions - 5 - 2 * versions.div_ceil(7))),
    },
    Join {
        name: "LEFT TEMPORAL",
        ours: "SELECT count(*), sum(valid_to - valid_from) FROM other LEFT TEMPORAL JOIN history USING (k)",
        theirs: &["SELECT count(*), sum(least(o.valid_to, CASE WHEN t < h.valid_to THEN h.valid_to ELSE next END) - t)
            FROM (
                SELECT k, t, lead(t) OVER (PARTITION BY k ORDER BY t) AS next FROM (
                    SELECT k, valid_from AS t FROM other UNION SELECT k, unnest([valid_from, valid_to]) FROM history
                )
            ) AS cut
            ASOF JOIN other AS o ON o.k = cut.k AND t >= o.valid_from
            ASOF LEFT JOIN history AS h ON h.k = cut.k AND t >= h.valid_from
            WHERE t < o.valid_to"],
        expected: |keys, versions| (keys * (2 * versions + (versions - 1).div_ceil(7)), keys * 10 * versions),
    },
];
const ASOF_IN_FORCE: &str = "SELECT count(*), sum(v) FROM fact AS f ASOF JOIN history AS h ON h.k = f.k AND t >= valid_from WHERE t < valid_to";

/// All in a scattered order. Every seventh version of `history` ends early, and those of `other` straddle two of its.
fn tables(keys: u64, versions: u64) -> String {
    let rows = keys * versions;
    let numbers = format!(
        "(SELECT n, n % {keys} AS k, CAST((n - n % {keys}) / {keys} AS BIGINT) AS i FROM (SELECT r * 1299709 % {rows} AS n FROM range({rows}) AS v (r)))"
    );
    format!(
        "CREATE OR REPLACE TABLE history AS
            SELECT k, n AS v, 10 * i AS valid_from, 10 * i + CASE WHEN i % 7 = 0 THEN 8 ELSE 10 END AS valid_to FROM {numbers};
        CREATE OR REPLACE TABLE other AS SELECT k, 10 * i + 5 AS valid_from, 10 * i + 15 AS valid_to FROM {numbers};
        CREATE OR REPLACE TABLE fact AS SELECT n * 7919 % {keys} AS k, n * 104729 % 1000000007 % {} AS t FROM {numbers};
        SELECT 1",
        10 * versions
    )
}

fn lookups(keys: u64, versions: u64, must_be_in_force: bool) -> (u64, u64) {
    let facts =
        (0..keys * versions).map(|n| (n * 7919 % keys, n * 104_729 % 1_000_000_007 % (10 * versions)));
    let found = facts.filter(|(_, t)| !must_be_in_force || t % 70 / 2 != 4);
    found.fold((0, 0), |(count, sum), (key, t)| (count + 1, sum + t / 10 * keys + key))
}

pub fn run() {
    if !is_asked_for("joins") {
        return;
    }
    let mut peer = DuckDb::is_installed().then(DuckDb::start);
    println!("| Join of {ROWS} rows with as many | Keys | Our s | DuckDB s | Speed | Against a quarter |");
    for is_hot in [false, true] {
        let shapes = [ROWS / 4, ROWS]
            .map(|rows| if is_hot { (1, rows) } else { (rows / EVEN_VERSIONS, EVEN_VERSIONS) });
        let ours = shapes.map(|(keys, versions)| {
            let connection = Database::temporary().unwrap().connect();
            answer(&connection, &tables(keys, versions));
            connection
        });
        if let Some(peer) = &mut peer {
            peer.answer(&format!("{}; CHECKPOINT; SELECT 1", tables(shapes[1].0, shapes[1].1)));
        }
        for join in &JOINS {
            let expected = shapes
                .map(|(keys, versions)| (join.expected)(keys, versions))
                .map(|(count, sum)| format!("{count} {sum}"));
            let theirs = &join.theirs[..if is_hot { 1 } else { join.theirs.len() }];
            let our_time = |size: usize| checked(|| answer(&ours[size], join.ours), &expected[size]);
            let mut times = vec![Vec::new(); 1 + theirs.len()];
            for _ in 0..RUNS {
                times[0].push(our_time(1));
                for (way, sql) in theirs.iter().enumerate() {
                    times[1 + way].push(
                        peer.as_mut().map_or(f64::NAN, |peer| checked(|| peer.answer(sql), &expected[1])),
                    );
                }
            }
            let medians: Vec<_> = times.into_iter().map(median).collect();
            let (whole, best) = (medians[0], medians[1..].iter().copied().fold(f64::NAN, f64::min));
            // In turns of their own, since the system takes our free memory back while the peer runs.
            let growth = median((0..GROWTH_RUNS).map(|_| our_time(1) / our_time(0)).collect());
            let keys = if is_hot { "One" } else { "Even" };
            let speed = best / whole;
            println!("| {} | {keys} | {whole:.2} | {best:.2} | {speed:.1}× | {growth:.1}× |", join.name);
        }
    }
}

fn checked(work: impl FnOnce() -> String, expected: &str) -> f64 {
    let (answer, seconds) = timed(work);
    assert_eq!(answer, expected);
    seconds
}
