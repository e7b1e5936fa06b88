//! `cargo bench`. `TPCDI_SCALE` sets the scale of the generated data, or `TPCDI_SOURCE` names a source folder.
//!
//! Every benchmark checks its result each time, so that a fast wrong answer fails.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a panic is how a benchmark fails"
)]

mod fetch;
mod functions;
mod history;
mod joins;
mod medians;
mod operators;
mod peer;
mod readers;
mod storage;
mod validation;
mod views;
mod workload;

use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode};
use tpcdi_engine::Connection;
use tpcdi_engine::arrow::util::display::array_value_to_string;

#[global_allocator]
static ALLOCATOR: tpcdi::cli::Allocator = tpcdi::cli::Allocator;

/// The size of the tables that the engine's benchmarks make for themselves.
const ROWS: u64 = 1_000_000;

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    for benchmarks in [
        workload::run,
        readers::run,
        storage::run,
        functions::run,
        operators::run,
        history::run,
        validation::run,
    ] {
        benchmarks(&mut criterion);
    }
    joins::run();
    views::run();
    fetch::run();
    criterion.final_summary();
    println!("{}", tpcdi::DISCLAIMER);
}

fn group<'a>(criterion: &'a mut Criterion, name: &str) -> BenchmarkGroup<'a, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    group
}

/// The first row's values, joined by spaces.
fn answer(connection: &Connection, sql: &str) -> String {
    let batch = connection.query(sql).unwrap().next().expect("a row").unwrap();
    batch
        .columns()
        .iter()
        .map(|column| array_value_to_string(column, 0).unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Times queries, each given with its name and the answer that Rust has worked out for it.
fn time_queries(
    group: &mut BenchmarkGroup<WallTime>,
    connection: &dyn std::ops::Deref<Target = Connection>,
    queries: &[(&str, &str, String)],
) {
    for (name, sql, expected) in queries {
        group.bench_function(*name, |bencher| {
            let connection: &Connection = connection;
            bencher.iter(|| assert_eq!(answer(connection, sql), *expected));
        });
    }
}
