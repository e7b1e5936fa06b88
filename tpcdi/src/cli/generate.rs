//! `tpcdi generate`. The generator writes only local files, so those for a bucket pass through the temporary folder.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Context, ensure};
use tempfile::TempDir;
use tpcdi_datagen::cli::{self, Args};
use tpcdi_engine::files;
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
    let local = TempDir::with_prefix("tpcdi-source-")?;
    let out = local.path().to_owned();
    let generated = out.clone();
    interrupt::on_interrupt(move |signal| {
        let _ = fs::remove_dir_all(&generated);
        interrupt::exit(signal)
    })?;
    cli::run(&Args { out, ..args.clone() })?;
    upload(local.path(), url)?;
    notice(format_args!("Moved them to {}", url.display()));
    Ok(())
}

fn upload(local: &Path, url: &Path) -> anyhow::Result<()> {
    if local.is_dir() {
        return files::list(local)?.iter().try_for_each(|name| upload(&local.join(name), &url.join(name)));
    }
    files::write(url, File::open(local)?).with_context(|| format!("cannot write {}", url.display()))
}
