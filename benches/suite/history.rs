//! `APPLY` beside the statements that do the same in DuckDB, on stored databases of two sizes.

use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, BenchmarkId, Criterion, Throughput};
use tpcdi_engine::Database;

use crate::peer::DuckDb;
use crate::{answer, group};

/// A customer's columns, from its `id` and a `revision`.
const CUSTOMER: &str =
    "id, 'Customer ' || (id * 7919 % 10000019) AS name, 'City ' || ((id + revision) % 1000) AS city,
    CAST((id * 31 + revision * 17) % 999983 * 0.01 AS DECIMAL(10,2)) AS balance";
const DIFFERS: &str = "(t.name IS DISTINCT FROM s.name OR t.city IS DISTINCT FROM s.city OR t.balance IS DISTINCT FROM s.balance)";

/// Runs SQL, and gives its first row.
type Engine<'a> = &'a mut dyn FnMut(&str) -> String;

/// One engine's SQL for a job. Only `work` is timed, and `check` must give true.
struct Job {
    set_up: String,
    prepare: Box<dyn Fn(u64) -> String>,
    work: String,
    check: Box<dyn Fn(u64) -> String>,
}

pub fn run(criterion: &mut Criterion) {
    let has_peer = DuckDb::is_installed();
    if !has_peer {
        println!("To time DuckDB too, install benches/duckdb/requirements.txt for python3.");
    }
    let mut history = group(criterion, "history");
    type Jobs = fn(u64, bool) -> Job;
    for (name, job, full_size) in [("changes", changes as Jobs, 10_000_000), ("mirror", mirror, 5_000_000)] {
        for rows in [full_size / 4, full_size] {
            history.throughput(Throughput::Elements(rows));
            let connection = Database::temporary().unwrap().connect();
            time(&mut history, BenchmarkId::new(name, rows), &job(rows, false), &mut |sql| {
                answer(&connection, sql)
            });
            if has_peer {
                let id = BenchmarkId::new(format!("{name} in DuckDB"), rows);
                let mut peer = None;
                time(&mut history, id, &job(rows, true), &mut |sql| {
                    peer.get_or_insert_with(DuckDb::start).answer(sql)
                });
            }
        }
    }
}

fn time(group: &mut BenchmarkGroup<WallTime>, id: BenchmarkId, job: &Job, engine: Engine) {
    let mut round = 0;
    let mut once = || {
        if round == 0 {
            engine(&format!("{}; SELECT 1", job.set_up));
        }
        round += 1;
        engine(&format!("{}; SELECT 1", (job.prepare)(round)));
        let start = Instant::now();
        engine(&job.work);
        let taken = start.elapsed();
        assert_eq!(engine(&(job.check)(round)).to_lowercase(), "true");
        taken
    };
    group.bench_function(id, |bencher| {
        bencher.iter_custom(|times| (0..times).map(|_| once()).sum::<Duration>())
    });
}

/// A history with two versions of each customer, in which one row in a thousand gets a successor.
fn changes(rows: u64, in_duckdb: bool) -> Job {
    let customers = rows / 2;
    let changes = rows / 1000;
    let feed = |keys: &str| {
        format!("SELECT {CUSTOMER}, DATE '2020-01-01' + CAST(revision AS INT) AS day FROM ({keys})")
    };
    let past = feed(&format!("SELECT n >> 1 AS id, n % 2 AS revision FROM range({rows}) AS r (n)"));
    let apply = |source: &str| {
        format!("APPLY CHANGES INTO history FROM {source} KEYS (id) SEQUENCE BY day COLUMNS * EXCEPT (day)")
    };
    let (set_up, work) = match in_duckdb {
        false => (apply(&format!("({past})")), apply("feed")),
        true => (
            format!(
                "CREATE TABLE history AS SELECT * EXCLUDE (day), row_number() OVER () AS sk, day AS valid_from,
                    CASE WHEN day = '2020-01-01' THEN day + 1 ELSE DATE '9999-12-31' END AS valid_to,
                    day > '2020-01-01' AS is_current
                FROM ({past}); CHECKPOINT"
            ),
            format!(
                "BEGIN;
                UPDATE history AS t SET valid_to = s.day, is_current = false
                FROM feed AS s WHERE t.id = s.id AND t.is_current AND {DIFFERS};
                INSERT INTO history
                SELECT s.* EXCLUDE (day), (SELECT max(sk) FROM history) + row_number() OVER (), day, '9999-12-31', true
                FROM feed AS s ANTI JOIN (SELECT id FROM history WHERE is_current) USING (id);
                COMMIT"
            ),
        ),
    };
    let prepare = move |round| {
        let keys = format!(
            "SELECT (n + {round} * {changes}) * 104729 % {customers} AS id, {round} + 1 AS revision FROM range({changes}) AS r (n)"
        );
        format!("CREATE OR REPLACE TABLE feed AS {}", feed(&keys))
    };
    let check = move |round| {
        format!(
            "SELECT count(*) = {rows} + {round} * {changes} AND count(*) FILTER (WHERE is_current) = {customers} FROM history"
        )
    };
    Job { set_up, prepare: Box::new(prepare), work, check: Box::new(check) }
}

/// From one snapshot to the next, half a percent of the rows change, a quarter go and a quarter come.
fn mirror(rows: u64, in_duckdb: bool) -> Job {
    let snapshot = |side: u64| {
        format!(
            "SELECT {CUSTOMER} FROM (
                SELECT id, CASE WHEN id % 200 = 7 THEN {side} ELSE 0 END AS revision
                FROM range({rows}) AS r (id) WHERE id % 400 <> {side}
            )"
        )
    };
    let even = snapshot(0);
    let odd = snapshot(1);
    let work = match in_duckdb {
        false => "APPLY SNAPSHOT INTO mirror FROM source KEYS (id) STORED AS SCD TYPE 1".into(),
        true => format!(
            "MERGE INTO mirror AS t USING source AS s ON t.id = s.id
            WHEN MATCHED AND {DIFFERS} THEN UPDATE SET name = s.name, city = s.city, balance = s.balance
            WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.name, s.city, s.balance)
            WHEN NOT MATCHED BY SOURCE THEN DELETE"
        ),
    };
    let totals = |table| format!("(SELECT concat(count(*), ' ', sum(id), ' ', sum(balance)) FROM {table})");
    Job {
        set_up: format!(
            "CREATE TABLE side0 AS {even}; CREATE TABLE side1 AS {odd}; CREATE TABLE mirror AS FROM side0"
        ),
        prepare: Box::new(|round| format!("CREATE OR REPLACE VIEW source AS FROM side{}", round % 2)),
        work,
        check: Box::new(move |_| format!("SELECT {} = {}", totals("mirror"), totals("source"))),
    }
}
