//! Tests of the engine through its public API.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a panic is how a test fails")]

mod cluster;
mod damage;
mod dialects;
mod dirty_files;
mod dml_model;
mod erasure;
mod errors;
mod file_limits;
mod history_model;
mod imports;
mod join_orders;
mod large_joins;
mod manual;
mod memory;
mod mending_model;
mod new_files;
mod operators;
mod plans;
mod readers;
mod records;
mod rejected_snapshots;
mod repeats;
mod reuse;
mod saved_files;
mod scans;
mod schemas;
mod slt;
mod stages;
mod stored;
mod subqueries;
mod time_joins;
mod transactions;
mod updates;
mod upkeep;
mod upstream;
mod view_keys;
mod view_model;
mod views;
mod wide_rows;
mod workbooks;

use libtest_mimic::{Arguments, Trial};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tpcdi_engine::arrow::util::display::{ArrayFormatter, FormatOptions};
use tpcdi_engine::{Connection, Rows};

/// Makes a test of each function.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$($crate::trial(format!("{}::{}", module_path!().trim_start_matches("engine::"), stringify!($test)), $test)),*]
    };
}
use trials;

fn main() -> std::process::ExitCode {
    cluster::serve_if_asked();
    let trials = [
        slt::trials(),
        transactions::trials(),
        stored::trials(),
        records::trials(),
        updates::trials(),
        upkeep::trials(),
        damage::trials(),
        upstream::trials(),
        readers::trials(),
        repeats::trials(),
        saved_files::trials(),
        workbooks::trials(),
        dialects::trials(),
        file_limits::trials(),
        rejected_snapshots::trials(),
        operators::trials(),
        plans::trials(),
        reuse::trials(),
        scans::trials(),
        join_orders::trials(),
        stages::trials(),
        memory::trials(),
        large_joins::trials(),
        wide_rows::trials(),
        errors::trials(),
        imports::trials(),
        manual::trials(),
        dirty_files::trials(),
        dml_model::trials(),
        history_model::trials(),
        mending_model::trials(),
        time_joins::trials(),
        erasure::trials(),
        new_files::trials(),
        schemas::trials(),
        subqueries::trials(),
        views::trials(),
        view_keys::trials(),
        view_model::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit_code()
}

fn trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

/// Runs a property on the same pseudo-random cases every time, and shrinks a failure.
fn check_property<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(55),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

fn cells(rows: Rows) -> tpcdi_engine::Result<Vec<Vec<String>>> {
    let options = FormatOptions::new().with_null("NULL");
    let mut cells = Vec::new();
    for batch in rows {
        let batch = batch?;
        let columns: Vec<_> =
            batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options).unwrap()).collect();
        cells.extend(
            (0..batch.num_rows())
                .map(|row| columns.iter().map(|column| column.value(row).to_string()).collect()),
        );
    }
    Ok(cells)
}

/// Each row's values, joined by spaces.
#[track_caller]
fn rows(connection: &Connection, sql: &str) -> Vec<String> {
    let cells = connection.query(sql).and_then(cells).unwrap_or_else(|error| panic!("{error}\n{sql}"));
    cells.iter().map(|row| row.join(" ")).collect()
}
