//! The commands. Results go to stdout, and progress, notices and errors to stderr.

mod audit;
mod bars;
mod export;
mod interrupt;
mod json_file;
mod output;
mod resources;
mod run;
mod sql;
mod summary;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

const FAILURE: u8 = 1;

/// An embedded SQL engine for data integration, with a benchmark derived from TPC-DI.
#[derive(Parser)]
#[command(name = "tpcdi", version, propagate_version = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Load source files into a new warehouse, time each batch, and audit the result
    #[command(after_help = "Examples:\n  tpcdi run\n  tpcdi run --source sf3 --db wh --json run.json")]
    Run(run::Args),
    /// Write source files and their answer key
    #[command(after_help = "Example:\n  tpcdi generate --scale 10 --out sf10")]
    Generate(tpcdi_datagen::cli::Args),
    /// Audit a loaded warehouse
    #[command(after_help = "Example:\n  tpcdi audit --db wh")]
    Audit(audit::Args),
    /// Run SQL on a database
    #[command(
        after_help = "Example:\n  tpcdi sql wh -c 'SELECT Status, count(*) FROM DimTrade GROUP BY Status'"
    )]
    Sql(sql::Args),
    /// Copy every table out of a database, one folder for each
    #[command(after_help = "Example:\n  tpcdi export wh --out tables")]
    Export(export::Args),
}

pub fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let outcome = match Cli::from_arg_matches(&matches).unwrap_or_else(|usage| usage.exit()).command {
        Command::Run(args) => run::run(&args),
        Command::Generate(args) => tpcdi_datagen::cli::run(&args).map(drop).map_err(Into::into),
        Command::Audit(args) => audit::run(&args),
        Command::Sql(args) => sql::run(&args, matches.subcommand_matches("sql").unwrap_or(&matches)),
        Command::Export(args) => export::run(&args),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    // Whoever closed the pipe has read all they wanted.
    if error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    notice(format_args!("error: {error:#}"));
    ExitCode::from(error.downcast_ref().map_or(FAILURE, tpcdi_datagen::cli::exit_code))
}

/// Unlike `eprintln!`, it does not panic if stderr is closed.
fn notice(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{message}");
}
