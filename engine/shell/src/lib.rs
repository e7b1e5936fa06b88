//! The shell of `tpcdi sql`, for a terminal and for scripts.
//!
//! Lines are gathered into entries (`input`), each of which is SQL or a dot command (`commands`). A result streams
//! through `output` to a terminal, a pipe or a file. The shell uses only the engine's public API.

mod args;
mod arguments;
mod cancel;
mod catalog;
mod command;
mod commands;
mod completion;
mod database;
mod destination;
mod diagnostic;
mod editor;
mod help;
mod import;
mod input;
pub mod interrupt;
mod lexer;
mod notice;
mod output;
mod repl;
mod resources;
mod script;
mod shell;
mod statements;

use std::io::{self, IsTerminal};

use anyhow::ensure;
use clap::ArgMatches;

pub use args::Args;
pub use notice::notice;
pub use resources::{OnCluster, Resources, memory_limit, threads};

use cancel::Cancel;
use database::OpenDatabase;
use script::Script;
use shell::{Flow, Shell};

/// Runs the scripts that the flags name, or else reads from standard input. `matches` gives their order.
pub fn run(args: &Args, matches: &ArgMatches) -> anyhow::Result<()> {
    let scripts = scripts(args, matches)?;
    let is_interactive = scripts.is_empty() && io::stdin().is_terminal();
    let cancel = Cancel::on_ctrl_c(is_interactive)?;
    let (options, _) = args.cluster.connect(args.resources.options())?;
    let database = OpenDatabase::open(args.db.as_deref(), args.read_only, options, &cancel)?;
    let shell = Shell::new(database, cancel.clone(), args);
    if is_interactive {
        return repl::run(shell);
    }
    let outcome = run_scripts(shell, &scripts);
    if cancel.is_requested() {
        notice("interrupted");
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
        script::run_standard_input(&mut shell, commands::run_entry)?;
    }
    for script in scripts {
        if script.run(&mut shell, commands::run_entry)? == Flow::Quit {
            break;
        }
    }
    ensure!(!shell.connection().in_transaction(), shell::ROLLED_BACK);
    Ok(())
}
