//! The flags of the shell.

use std::path::PathBuf;

use crate::output::Format;
use crate::resources::{OnCluster, Resources};

/// The database to open, and the scripts to run.
#[derive(clap::Args)]
pub struct Args {
    /// The database's folder or URL, created if it is missing [default: a temporary database]
    pub(crate) db: Option<PathBuf>,
    /// Statements or dot commands to run; may be repeated [default: those on standard input]
    #[arg(short = 'c', long, value_name = "SQL", allow_hyphen_values = true)]
    pub(crate) command: Vec<String>,
    /// A file of statements to run; may be repeated, and mixed with -c
    #[arg(short = 'f', long, value_name = "FILE")]
    pub(crate) file: Vec<PathBuf>,
    /// Binds $NAME to a text, which is never read as SQL; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter)]
    pub(crate) param: Vec<(String, String)>,
    /// How to print results
    #[arg(long, default_value = "table")]
    pub(crate) format: Format,
    /// Refuse to change the database
    #[arg(long, requires = "db")]
    pub(crate) read_only: bool,
    /// Print no banner, row counts of writes, or other notices
    #[arg(short, long)]
    pub(crate) quiet: bool,
    #[command(flatten)]
    pub(crate) resources: Resources,
    #[command(flatten)]
    pub(crate) cluster: OnCluster,
}

fn parameter(written: &str) -> Result<(String, String), &'static str> {
    let (name, value) = written.split_once('=').ok_or("expected NAME=VALUE")?;
    let name = name.strip_prefix('$').unwrap_or(name);
    let is_name = !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    is_name.then(|| (name.into(), value.into())).ok_or("a name has only letters, digits and _")
}
