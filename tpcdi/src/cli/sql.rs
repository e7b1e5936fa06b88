//! `tpcdi sql`.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::ArgMatches;
use tpcdi_engine::{Connection, OpenOptions, split_script};

use super::output::{Format, print_rows};

#[derive(clap::Args)]
pub struct Args {
    /// The database's folder, created if it is missing [default: a temporary database]
    db: Option<PathBuf>,
    /// Statements to run; may be repeated [default: those on standard input]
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
}

/// Statements, and where they came from if that is a file.
struct Script {
    file: Option<PathBuf>,
    text: String,
}

pub fn run(args: &Args, matches: &ArgMatches) -> anyhow::Result<()> {
    let scripts = scripts(args, matches)?;
    let options = OpenOptions::new().read_only(args.read_only);
    let connection =
        args.db.as_ref().map_or_else(|| options.open_temporary(), |db| options.open(db))?.connect();
    for script in &scripts {
        run_script(&connection, script, args.format)?;
    }
    if connection.in_transaction() {
        bail!("the transaction has no COMMIT, and was rolled back");
    }
    Ok(())
}

/// In the order of the command line. Files are read first, so that a wrong name stops everything.
fn scripts(args: &Args, matches: &ArgMatches) -> anyhow::Result<Vec<Script>> {
    let positions = |name| matches.indices_of(name).into_iter().flatten();
    let mut scripts = Vec::new();
    for (position, text) in positions("command").zip(&args.command) {
        scripts.push((position, Script { file: None, text: text.clone() }));
    }
    for (position, file) in positions("file").zip(&args.file) {
        let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
        scripts.push((position, Script { file: Some(file.clone()), text }));
    }
    if scripts.is_empty() {
        let text = io::read_to_string(io::stdin()).context("cannot read standard input")?;
        scripts.push((0, Script { file: None, text }));
    }
    scripts.sort_by_key(|(position, _)| *position);
    Ok(scripts.into_iter().map(|(_, script)| script).collect())
}

fn run_script(connection: &Connection, script: &Script, format: Format) -> anyhow::Result<()> {
    for statement in split_script(script.text.trim_start_matches('\u{feff}')) {
        let run = || -> anyhow::Result<()> {
            let mut out = BufWriter::new(io::stdout().lock());
            print_rows(connection.query(statement.sql)?, format, &mut out)?;
            Ok(out.flush()?)
        };
        match &script.file {
            Some(file) => run().with_context(|| format!("{}:{}", file.display(), statement.line))?,
            None => run()?,
        }
    }
    Ok(())
}
