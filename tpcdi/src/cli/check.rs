//! `tpcdi check`.

use std::path::PathBuf;

use anyhow::ensure;
use bytesize::ByteSize;
use tpcdi_engine::{CheckReport, Database};

use super::summary;

#[derive(clap::Args)]
pub struct Args {
    /// The database's folder
    db: PathBuf,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let CheckReport { versions, files, bytes, unused_files, problems, .. } = Database::check(&args.db)?;
    let mut lines: Vec<_> = problems.iter().map(ToString::to_string).collect();
    let verdict = if problems.is_empty() { "OK" } else { "FAILED" };
    lines.push(format!(
        "{verdict}. Versions: {versions}. Data files: {files}, with {}.",
        ByteSize(bytes).display().si()
    ));
    if unused_files > 0 && problems.is_empty() {
        lines.push(format!(
            "Files that no version names: {unused_files}. They do no harm, and VACUUM removes them."
        ));
    }
    let printed = summary::print(&[lines.join("\n")]);
    ensure!(problems.is_empty(), "{} is damaged", args.db.display());
    Ok(printed?)
}
