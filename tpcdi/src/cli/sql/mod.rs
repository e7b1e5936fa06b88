//! `tpcdi sql`: the interactive shell, and scripts.

mod arguments;
mod cancel;
mod catalog;
mod commands;
mod completion;
mod database;
mod destination;
mod diagnostic;
mod editor;
mod help;
mod import;
mod input;
mod lexer;
mod repl;
mod script;
mod shell;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::ensure;
use clap::ArgMatches;

use super::interrupt;
use super::output::Format;
use super::resources::Resources;
use cancel::Cancel;
use database::OpenDatabase;
use script::Script;
use shell::{Flow, Shell};

#[derive(clap::Args)]
pub struct Args {
    /// The database's folder, created if it is missing [default: a temporary database]
    db: Option<PathBuf>,
    /// Statements or dot commands to run; may be repeated [default: those on standard input]
    #[arg(short = 'c', long, value_name = "SQL", allow_hyphen_values = true)]
    command: Vec<String>,
    /// A file of statements to run; may be repeated, and mixed with -c
    #[arg(short = 'f', long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// How to print results
    #[arg(long, default_value = "table")]
    format: Format,
    /// Refuse to change the database
    #[arg(long, requires = "db")]
    read_only: bool,
    /// Print no banner, row counts of writes, or other notices
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    resources: Resources,
}

pub fn run(args: &Args, matches: &ArgMatches) -> anyhow::Result<()> {
    let scripts = scripts(args, matches)?;
    let is_interactive = scripts.is_empty() && io::stdin().is_terminal();
    let cancel = Cancel::on_ctrl_c(is_interactive)?;
    let database = OpenDatabase::open(args.db.as_deref(), args.read_only, args.resources, &cancel)?;
    let shell = Shell::new(database, cancel.clone(), args);
    if is_interactive {
        return repl::run(shell);
    }
    let outcome = run_scripts(shell, &scripts);
    if cancel.is_requested() {
        super::notice("interrupted");
        interrupt::exit(interrupt::Signal::CtrlC);
    }
    outcome
}

/// In the order of the command line. Files are read first, so that a wrong name stops everything.
fn scripts(args: &Args, matches: &ArgMatches) -> anyhow::Result<Vec<Script>> {
    let positions = |name| matches.indices_of(name).into_iter().flatten();
    let mut scripts = Vec::new();
    for (position, text) in positions("command").zip(&args.command) {
        scripts.push((position, Script::from_text(text)));
    }
    for (position, file) in positions("file").zip(&args.file) {
        scripts.push((position, Script::from_file(file)?));
    }
    scripts.sort_by_key(|(position, _)| *position);
    Ok(scripts.into_iter().map(|(_, script)| script).collect())
}

fn run_scripts(mut shell: Shell, scripts: &[Script]) -> anyhow::Result<()> {
    if scripts.is_empty() {
        script::run_standard_input(&mut shell)?;
    }
    for script in scripts {
        if script.run(&mut shell)? == Flow::Quit {
            break;
        }
    }
    ensure!(!shell.connection().in_transaction(), shell::ROLLED_BACK);
    Ok(())
}
