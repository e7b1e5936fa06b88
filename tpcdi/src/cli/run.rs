//! `tpcdi run`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde::Serialize;
use tempfile::TempDir;
use tpcdi::{AuditReport, DISCLAIMER, Load, LoadReport, Source};
use tpcdi_datagen::{Generator, Scale};
use tpcdi_engine::Database;

use super::resources::Resources;
use super::{audit, bars, interrupt, json_file, summary};

const DEFAULT_DB: &str = "warehouse";

#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds Batch1, Batch2, ...
    #[arg(long, value_name = "DIR", conflicts_with = "scale")]
    source: Option<PathBuf>,
    /// Without --source, generate data of this scale factor into a temporary folder
    #[arg(long, value_name = "N", default_value = "3", allow_negative_numbers = true)]
    scale: Scale,
    /// The folder for the warehouse [default: warehouse, or warehouse-2 and so on if that is taken]
    #[arg(long, value_name = "DIR")]
    db: Option<PathBuf>,
    /// Replace the database if there is one
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    resources: Resources,
    /// Also write the figures and every audit result to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

#[derive(Serialize)]
struct Json<'a> {
    version: &'a str,
    threads: usize,
    #[serde(flatten)]
    load: &'a LoadReport,
    peak_memory_bytes: Option<u64>,
    audit: &'a AuditReport,
    disclaimer: &'a str,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let threads = args.resources.threads();
    let folder = args.db.clone().unwrap_or_else(|| default_folder(args.overwrite));
    if Database::exists(&folder)? && !args.overwrite {
        bail!("{} already holds a database; pass --overwrite to replace it", folder.display());
    }
    args.json.as_deref().map(json_file::check_writable).transpose()?;
    let generated = if args.source.is_none() { Some(TempDir::with_prefix("tpcdi-source-")?) } else { None };
    exit_on_interrupt(generated.as_ref().map(|folder| folder.path().to_owned()))?;
    if let Some(into) = &generated {
        tpcdi_datagen::cli::write_with_bar(&Generator::new(args.scale).threads(threads.get()), into.path())?;
    }
    let source =
        Source::open(args.source.as_deref().or(generated.as_ref().map(TempDir::path)).context("no source")?)?;

    let database = args.resources.options().overwrite(args.overwrite).open(&folder)?;
    let load = bars::with_bar(|progress| Load::new(&source, &database).run(progress))?;
    let peak_memory_bytes = peak_memory_bytes();
    drop(generated);
    let audit = bars::with_bar(|progress| tpcdi::audit(&database, progress))?;

    if let Some(path) = &args.json {
        let (version, threads) = (env!("CARGO_PKG_VERSION"), threads.get());
        let json =
            Json { version, threads, load: &load, peak_memory_bytes, audit: &audit, disclaimer: DISCLAIMER };
        json_file::write(path, &json)?;
    }
    let opening =
        format!("Open the warehouse with:\n  {} sql {}", shell_word(&program()), shell_word(&folder));
    audit::conclude(
        &audit,
        &[summary::load(&load, threads), summary::audit(&audit), summary::disclaimer(), opening],
    )
}

fn default_folder(overwrite: bool) -> PathBuf {
    let numbered = (2..).map(|number| PathBuf::from(format!("{DEFAULT_DB}-{number}")));
    let mut candidates = [DEFAULT_DB.into()].into_iter().chain(numbered);
    candidates.find(|folder: &PathBuf| overwrite || !folder.exists()).unwrap_or_default()
}

/// A batch commits whole or not at all, so there is nothing to wait for.
fn exit_on_interrupt(generated: Option<PathBuf>) -> anyhow::Result<()> {
    interrupt::on_interrupt(move || {
        super::notice("\ninterrupted; the warehouse holds the batches that were complete");
        // A generator that is still running may add a file while the folder is being emptied.
        let _ = generated.as_ref().map(|folder| (0..5).any(|_| fs::remove_dir_all(folder).is_ok()));
        std::process::exit(interrupt::EXIT_CODE)
    })
}

/// The most resident memory that the process has had so far. Only Linux tells.
fn peak_memory_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(kibibytes.trim().parse::<u64>().ok()? * 1024)
}

/// The program as it was called, which under `cargo run` is not on the PATH.
fn program() -> PathBuf {
    std::env::args_os().next().map_or("tpcdi".into(), Into::into)
}

fn shell_word(path: &Path) -> String {
    let text = path.display().to_string();
    let text = if text.starts_with('-') { format!("./{text}") } else { text };
    let plain = text.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
    if plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
