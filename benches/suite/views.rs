//! An incremental refresh, beside a full one of the same changes and DuckDB's computing the table anew.

use tpcdi_engine::Database;

use crate::answer;
use crate::medians::{RUNS, is_asked_for, median, timed};
use crate::peer::DuckDb;

const ROWS: u64 = 10_000_000;
const CUSTOMERS: u64 = ROWS / 10;
/// A third each is inserted, updated and deleted.
const CHANGED: u64 = ROWS / 1000;

/// A name, the query, and what a result is compared by. `{key}` is a surrogate key, which DuckDB makes as a rank.
const VIEWS: [(&str, &str, &str); 3] = [
    (
        "SCD2",
        "SELECT {key} AS sk, customer, day AS since,
            coalesce(lead(day) OVER (PARTITION BY customer ORDER BY day), DATE '9999-12-31') AS until, city, amount
        FROM event",
        "count(DISTINCT sk), sum(until - since), sum(amount)",
    ),
    (
        "Aggregate",
        "SELECT customer, count(*) AS events, sum(amount) AS total, max(day) AS latest, max(city) AS city FROM event GROUP BY customer",
        "sum(events * total), sum(length(city))",
    ),
    (
        "Join",
        "SELECT id, day, city, amount, name FROM event JOIN customer USING (customer)",
        "sum(id), sum(amount * length(name))",
    ),
];

/// A customer's events lie together, and the latest customers last.
fn tables() -> String {
    format!(
        "CREATE TABLE event AS
            SELECT n AS id, CAST((n - n % 10) / 10 AS BIGINT) AS customer, DATE '2020-01-01' + CAST(n % 10 * 30 + n * 7 % 29 AS INT) AS day,
                'City ' || n * 7919 % 5000 AS city, n * 104729 % 10007 AS amount
            FROM range({ROWS}) AS v (n);
        CREATE TABLE customer AS SELECT n AS customer, 'Customer ' || n AS name FROM range({CUSTOMERS}) AS v (n);
        SELECT 1"
    )
}

/// Each round has other rows.
fn changes(round: u64, is_recent: bool) -> String {
    let step = 3 * ROWS / CHANGED;
    let third = |part: u64| match is_recent {
        true => format!(
            "id % 3 = {part} AND id >= {} AND id < {}",
            ROWS - (round + 1) * CHANGED,
            ROWS - round * CHANGED
        ),
        false => format!("id % {step} = {} AND id < {ROWS}", 11 * (3 * round + part)),
    };
    format!(
        "INSERT INTO event SELECT id + {}, customer, day + {}, city, amount FROM event WHERE {};
        UPDATE event SET amount = amount + 1 WHERE {};
        DELETE FROM event WHERE {};
        SELECT 1",
        (round + 1) * ROWS,
        (round + 1) * 400,
        third(0),
        third(1),
        third(2)
    )
}

pub fn run() {
    if !is_asked_for("views") {
        return;
    }
    let mut peer = DuckDb::is_installed().then(DuckDb::start);
    let connection = Database::temporary().unwrap().connect();
    answer(&connection, &tables());
    peer.iter_mut().for_each(|peer| _ = peer.answer(&tables()));
    println!(
        "| View of {ROWS} rows, {CHANGED} changed | Keys | Incremental, s | Full, s | Share | Creating, s | DuckDB, s |"
    );
    let mut round = 0;
    for (name, query, sums) in VIEWS {
        let ours = query.replace("{key}", "surrogate_key_int64() OVER (PARTITION BY customer, day)");
        let theirs = query.replace("{key}", "dense_rank() OVER (ORDER BY customer, day)");
        let (_, creating) =
            timed(|| connection.execute(&format!("CREATE MATERIALIZED VIEW v AS {ours}")).unwrap());
        for is_recent in [true, false] {
            let mut times = [(); 3].map(|()| Vec::new());
            for _ in 0..RUNS {
                let writes = changes(round, is_recent);
                round += 1;
                answer(&connection, &writes);
                // Both methods start from the same stale view, so the full refresh is rolled back, and is spared its commit.
                let full = connection.transaction().unwrap();
                let (in_full, seconds) = timed(|| answer(&full, "REFRESH MATERIALIZED VIEW v FULL"));
                times[1].push(seconds);
                let check = format!("SELECT count(*), {sums} FROM v");
                let expected = answer(&full, &check);
                drop(full);
                let (report, seconds) = timed(|| answer(&connection, "REFRESH MATERIALIZED VIEW v"));
                times[0].push(seconds);
                assert_eq!(report, in_full.replace("full", "incremental"));
                assert_eq!(answer(&connection, &check), expected);
                times[2].push(peer.as_mut().map_or(f64::NAN, |peer| {
                    peer.answer(&writes);
                    let (_, seconds) =
                        timed(|| peer.answer(&format!("CREATE OR REPLACE TABLE v AS {theirs}; SELECT 1")));
                    assert_eq!(peer.answer(&check), expected);
                    seconds
                }));
            }
            let [incremental, full, theirs] = times.map(median);
            let keys = if is_recent { "Recent" } else { "Scattered" };
            println!(
                "| {name} | {keys} | {incremental:.2} | {full:.2} | 1/{:.0} | {creating:.2} | {theirs:.2} |",
                full / incremental
            );
        }
        connection.execute("DROP MATERIALIZED VIEW v").unwrap();
    }
}
