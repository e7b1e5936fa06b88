//! `tpcdi generate`. The generator writes only local files, so those for a bucket pass through the temporary folder.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, ensure};
use indicatif::HumanCount;
use tpcdi_datagen::cli::{self, Args};
use tpcdi_engine::{TemporaryFolder, files};
use tpcdi_shell::{interrupt, notice};

pub fn run(args: &Args) -> anyhow::Result<()> {
    let url = &args.out;
    if !files::is_url(url) {
        return Ok(cli::run(args).map(drop)?);
    }
    let names = match files::list(url) {
        Err(missing) if missing.kind() == io::ErrorKind::NotFound => Vec::new(),
        names => names.with_context(|| format!("cannot list {}", url.display()))?,
    };
    ensure!(names.is_empty(), "{} is not empty", url.display());
    interrupt::on_interrupt(|signal| interrupt::exit(signal))?;
    let local = TemporaryFolder::new("tpcdi-source-")?;
    let summary = cli::write_with_bar(&args.generator().into_existing_folder(), local.path())?;
    upload(local.path(), url)?;
    notice(format_args!(
        "Wrote {} rows at scale {} to {}",
        HumanCount(summary.rows()),
        args.scale,
        url.display()
    ));
    Ok(())
}

fn upload(local: &Path, url: &Path) -> anyhow::Result<()> {
    if local.is_dir() {
        return files::list(local)?.iter().try_for_each(|name| upload(&local.join(name), &url.join(name)));
    }
    files::write(url, File::open(local)?).with_context(|| format!("cannot write {}", url.display()))
}
