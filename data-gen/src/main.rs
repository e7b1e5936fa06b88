//! The generator as a program of its own, which builds in seconds.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use tpcdi_datagen::cli;

/// Generates source files and an answer key for a workload derived from TPC-DI
#[derive(Parser)]
#[command(version)]
struct Command {
    #[command(flatten)]
    args: cli::Args,
}

fn main() -> ExitCode {
    match cli::run(&Command::parse().args) {
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::from(cli::exit_code(&error))
        }
    }
}
