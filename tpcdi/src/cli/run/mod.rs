//! `tpcdi run`.

mod args;
mod baseline;
mod html;
mod machine;
mod record;

use std::fs::{File, TryLockError};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::thread;

use crate::{Load, Pipeline, Source};
use anyhow::{Context, bail, ensure};
use tpcdi_datagen::Generator;
use tpcdi_engine::{Database, TemporaryFolder};
use tpcdi_shell::{interrupt, notice};

use super::quoting::shell_command;
use super::{allocator, audit, bars, report_file, summary};
pub use args::Args;
use baseline::Baseline;
use record::{ClusterRecord, Record};

const DEFAULT_DB: &str = "warehouse";

pub fn run(args: &Args) -> anyhow::Result<()> {
    let threads = args.resources.threads();
    let folder = args.db.clone().unwrap_or_else(|| default_folder(args));
    if Database::exists(&folder)? && !args.overwrite && !args.resume {
        bail!(
            "{} already holds a database; pass --overwrite to replace it, or --resume to go on with its load",
            folder.display()
        );
    }
    ensure!(args.json.is_none() || args.json != args.html, "--json and --html need a file each");
    args.json.iter().chain(&args.html).try_for_each(|path| report_file::check_writable(path))?;
    let baseline = args.baseline.as_deref().map(Baseline::read).transpose()?;
    let pipeline = args.pipeline.as_ref().map(Pipeline::read).transpose()?.unwrap_or_default();
    let changed_files = pipeline.changed_files();
    let (options, cluster) = args.cluster.connect(args.resources.options())?;
    exit_on_interrupt()?;
    let generated = args.source.is_none().then(|| TemporaryFolder::new("tpcdi-source-")).transpose()?;
    if let Some(into) = &generated {
        let generator = Generator::new(args.scale).threads(threads.get()).into_existing_folder();
        tpcdi_datagen::cli::write_with_bar(&generator, into.path())?;
    }
    let source = Source::open(
        args.source.as_deref().or(generated.as_ref().map(TemporaryFolder::path)).context("no source")?,
    )?;

    let lock = lock_out_other_runs(&folder)?;
    let mut database = options.clone().overwrite(args.overwrite).open(&folder)?;
    let _lock = if lock.is_some() { lock } else { lock_out_other_runs(&folder)? };
    let at_end_of_load = OnceLock::new();
    let measure = || (machine::peak_memory_bytes(), cluster.as_deref().map(ClusterRecord::of));
    let load_into = |database: &Database, is_last: bool| {
        args.cold.then(|| source.drop_from_cache()).transpose()?;
        let load = Load::new(&source, database).pipeline(pipeline.clone()).resume(args.resume);
        let load = load.until_batch(args.until_batch.unwrap_or(NonZeroU32::MAX)).without_answer_key(!is_last);
        bars::with_bar(|progress| {
            load.run(&|now| {
                // The answer key belongs to the audit.
                if now.stage == "Answer key" {
                    at_end_of_load.get_or_init(measure);
                }
                // The commit that follows leaves a core idle.
                if now.done == now.total {
                    drop(thread::Builder::new().spawn(allocator::give_back));
                }
                progress(now)
            })
        })
    };
    let mut earlier = Vec::new();
    for _ in 1..args.repeat {
        earlier.push(load_into(&database, false)?);
        // Each run starts with nothing of the one before.
        drop(database);
        database = options.clone().overwrite(true).open(&folder)?;
    }
    let mut load = load_into(&database, true)?.with_medians_over(&earlier);
    let (peak_memory_bytes, on_cluster) = *at_end_of_load.get_or_init(measure);
    drop(generated);
    let audit =
        load.is_complete.then(|| bars::with_bar(|progress| crate::audit(&database, progress))).transpose()?;
    // A run that fails its audit is not valid.
    load.derived_rows_per_second.take_if(|_| audit.as_ref().is_some_and(|audit| !audit.is_ok()));

    let baseline = baseline.map(|baseline| baseline.compare(&load, threads.get(), args.cold));
    let record = Record::new(
        args,
        &changed_files,
        &load,
        baseline.as_ref(),
        peak_memory_bytes,
        on_cluster,
        audit.as_ref(),
    );
    args.json.iter().try_for_each(|path| report_file::write_json(path, &record))?;
    args.html.iter().try_for_each(|path| report_file::write(path, &html::render(&record)?))?;
    let mut paragraphs = vec![summary::load(&load, threads)];
    paragraphs.extend(on_cluster.map(ClusterRecord::summary));
    paragraphs.extend(args.pipeline.as_ref().map(|_| summary::changed_steps(&load, &changed_files)));
    paragraphs.extend(baseline.as_ref().map(baseline::Comparison::summary));
    paragraphs.push(audit.as_ref().map_or(
        "Stopped before the last batch, so there is no audit yet. --resume goes on.".into(),
        summary::audit,
    ));
    paragraphs.extend([
        summary::disclaimer(),
        format!("Open the warehouse with:\n  {}", shell_command("sql", &folder)),
    ]);
    audit::conclude(audit.as_ref(), &paragraphs)
}

/// Two runs would both log the end of a phase. `None` if there is no folder yet, or it cannot be locked.
fn lock_out_other_runs(folder: &Path) -> anyhow::Result<Option<File>> {
    let Ok(opened) = File::open(folder) else { return Ok(None) };
    match opened.try_lock() {
        Err(TryLockError::WouldBlock) => bail!("another run is still loading {}", folder.display()),
        locked => Ok(locked.ok().map(|()| opened)),
    }
}

/// A new run takes the first free name, and a resumed one the last that is taken.
fn default_folder(args: &Args) -> PathBuf {
    let name = |number: u32| {
        PathBuf::from(if number == 1 { DEFAULT_DB.into() } else { format!("{DEFAULT_DB}-{number}") })
    };
    let free = (1..).find(|&number| args.overwrite || !name(number).exists()).unwrap_or(1);
    name(if args.resume { (free - 1).max(1) } else { free })
}

/// A batch commits whole or not at all, so there is nothing to wait for.
fn exit_on_interrupt() -> anyhow::Result<()> {
    interrupt::on_interrupt(|signal| {
        notice("\ninterrupted; the warehouse holds the batches that were complete, and --resume goes on");
        interrupt::exit(signal)
    })
}
