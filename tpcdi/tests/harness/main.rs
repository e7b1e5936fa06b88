//! Tests of the pipelines, the audit and the commands.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a panic is how a test fails")]

mod case_sources;
mod commands;
mod damage;
mod experiments;
mod generated;
mod handled_sources;
mod nightly;
mod own_pipeline;
mod portable_audit;
mod recovery;
mod rules;
mod shell;
mod spoilt_columns;
#[cfg(unix)]
mod terminal;

use libtest_mimic::{Arguments, Trial};
use tpcdi_engine::Connection;
use tpcdi_engine::arrow::util::display::{ArrayFormatter, FormatOptions};

/// Makes a test of each function.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$($crate::trial(format!("{}::{}", module_path!().trim_start_matches("harness::"), stringify!($test)), $test)),*]
    };
}
use trials;

fn main() -> std::process::ExitCode {
    let trials = [
        rules::trials(),
        generated::trials(),
        handled_sources::trials(),
        damage::trials(),
        spoilt_columns::trials(),
        experiments::trials(),
        commands::trials(),
        nightly::trials(),
        recovery::trials(),
        own_pipeline::trials(),
        portable_audit::trials(),
        shell::trials(),
        #[cfg(unix)]
        terminal::trials(),
    ];
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect());
    generated::clean_up();
    conclusion.exit_code()
}

fn trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

/// Each row's values, joined by ` | `.
fn rows(connection: &Connection, sql: &str) -> Vec<String> {
    let options = FormatOptions::new().with_null("NULL");
    let mut lines = Vec::new();
    for batch in connection.query(sql).unwrap_or_else(|error| panic!("{error}\n{sql}")) {
        let batch = batch.unwrap_or_else(|error| panic!("{error}\n{sql}"));
        let columns: Vec<_> =
            batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options).unwrap()).collect();
        for row in 0..batch.num_rows() {
            let values: Vec<_> = columns.iter().map(|column| column.value(row).to_string()).collect();
            lines.push(values.join(" | ").trim_end().to_owned());
        }
    }
    lines
}
