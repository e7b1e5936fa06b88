//! The commands. Results go to stdout, and progress, notices and errors to stderr.

mod allocator;
mod audit;
mod bars;
mod check;
mod diff;
mod export;
mod generate;
mod pipeline;
mod quoting;
mod report_file;
mod run;
mod sample;
mod servers;
mod summary;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;
use tpcdi_shell::{interrupt, notice};

pub use allocator::Allocator;

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;

/// An embedded SQL engine for data integration, with a benchmark derived from TPC-DI.
#[derive(Parser)]
#[command(name = "tpcdi", version, propagate_version = true)]
#[command(after_help = "Examples:\n  tpcdi run\n  tpcdi sql mine -c \"FROM 'orders.csv'\"")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Load source files into a new warehouse, time each batch, and audit the result
    #[command(after_help = "Examples:\n  tpcdi run\n  tpcdi run --source sf3 --db wh --html run.html\n  \
        tpcdi run --source sf3 --db wh --resume\n  tpcdi run --pipeline mine --repeat 5 --baseline run.json")]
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
    Sql(tpcdi_shell::Args),
    /// Show the rows and columns in which two databases differ, and exit with 1 if there are any
    #[command(after_help = "Example:\n  tpcdi diff warehouse warehouse-2 --table DimTrade")]
    Diff(diff::Args),
    /// Copy every table out of a database, one folder for each
    #[command(after_help = "Example:\n  tpcdi export wh --out tables --format delta")]
    Export(export::Args),
    /// Verify every stored file, and name any that is missing, truncated or altered
    #[command(after_help = "Example:\n  tpcdi check wh")]
    Check(check::Args),
    /// Write the benchmark's SQL, to edit and pass to `run --pipeline`
    #[command(after_help = "Example:\n  tpcdi pipeline --out mine\n  tpcdi run --pipeline mine")]
    Pipeline(pipeline::Args),
    /// Hand the tasks of `run --cluster` and `sql --cluster` to executors
    #[command(after_help = "Example:\n  tpcdi scheduler --listen 127.0.0.1:50050")]
    Scheduler(servers::SchedulerArgs),
    /// Run the tasks of a scheduler
    #[command(
        after_help = "Example:\n  tpcdi executor --scheduler 127.0.0.1:50050 --threads 8 --memory-limit 32GB"
    )]
    Executor(servers::ExecutorArgs),
    /// Print the completions for a shell
    #[command(
        after_help = "Example:\n  tpcdi completions bash > ~/.local/share/bash-completion/completions/tpcdi"
    )]
    Completions {
        /// The shell that will read them
        shell: Shell,
    },
}

/// Takes over the process: its signals, and its end. The first of the `words` is the program's name. Returns the exit code.
pub fn main(words: Vec<OsString>) -> u8 {
    tpcdi_engine::silence_decoder_panics();
    words.first().into_iter().for_each(|program| _ = quoting::PROGRAM.set(program.into()));
    let matches = Cli::command().get_matches_from(words);
    if let Some(Ok(limit)) = matches.subcommand().map(|(_, flags)| flags.try_get_one("memory_limit")) {
        allocator::keep_within(limit.copied().unwrap_or_else(tpcdi_engine::default_memory_limit));
    }
    let outcome = match Cli::from_arg_matches(&matches).unwrap_or_else(|usage| usage.exit()).command {
        Command::Run(args) => run::run(&args),
        Command::Generate(args) => generate::run(&args),
        Command::Audit(args) => audit::run(&args),
        Command::Sql(args) => tpcdi_shell::run(&args, matches.subcommand_matches("sql").unwrap_or(&matches)),
        Command::Diff(args) => diff::run(&args),
        Command::Export(args) => export::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Pipeline(args) => pipeline::run(&args),
        Command::Scheduler(args) => servers::scheduler(&args),
        Command::Executor(args) => servers::executor(&args),
        Command::Completions { shell } => print_completions(shell),
    };
    let Err(error) = outcome else { return SUCCESS };
    interrupt::unless_exiting();
    // Whoever closed the pipe has read all they wanted.
    if error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
        return SUCCESS;
    }
    notice(tpcdi_engine::files::without_secrets(&format!("error: {error:#}")));
    error.downcast_ref().map_or(FAILURE, tpcdi_datagen::cli::exit_code)
}

fn print_completions(shell: Shell) -> anyhow::Result<()> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "tpcdi", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
