//! `tpcdi pipeline`.

use std::path::PathBuf;

use crate::Pipeline;
use tpcdi_shell::notice;

use super::quoting::shell_command;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write; it must be missing or empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let files = Pipeline::default().write(&args.out)?;
    let command = shell_command("run --pipeline", &args.out);
    notice(format_args!(
        "Wrote {files} SQL files and a README to {}. Run them with:\n  {command}",
        args.out.display()
    ));
    Ok(())
}
