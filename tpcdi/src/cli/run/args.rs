//! The flags of `tpcdi run`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use tpcdi_datagen::Scale;
use tpcdi_shell::{OnCluster, Resources};

#[derive(clap::Args)]
pub struct Args {
    /// The folder or URL that holds Batch1, Batch2, ...
    #[arg(long, value_name = "DIR", conflicts_with = "scale")]
    pub source: Option<PathBuf>,
    /// Without --source, generate data of this scale factor into a temporary folder
    #[arg(long, value_name = "N", default_value = "3", allow_negative_numbers = true)]
    pub scale: Scale,
    /// The folder or URL for the warehouse [default: warehouse, or warehouse-2 and so on if that is taken]
    #[arg(long, value_name = "DIR")]
    pub db: Option<PathBuf>,
    /// Replace the database if there is one
    #[arg(long)]
    pub overwrite: bool,
    /// Go on from the last whole batch in the database; give the same source as before
    #[arg(long, conflicts_with = "overwrite")]
    pub resume: bool,
    /// Stop after this batch, without the audit; 1 is the historical load
    #[arg(long, value_name = "N", value_parser = batch_number)]
    pub until_batch: Option<NonZeroU32>,
    /// Load with the SQL in this folder, which `tpcdi pipeline` writes
    #[arg(long, value_name = "DIR")]
    pub pipeline: Option<PathBuf>,
    /// Load this many times, and report medians and spread; the last warehouse is audited and kept
    #[arg(long, value_name = "N", default_value = "1", conflicts_with = "resume", value_parser = clap::value_parser!(u16).range(1..))]
    pub repeat: u16,
    /// Show each phase and step beside those of the run whose --json this is
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Drop the source files from the system's cache before each load
    #[arg(long)]
    pub cold: bool,
    #[command(flatten)]
    pub resources: Resources,
    #[command(flatten)]
    pub cluster: OnCluster,
    /// Also write the figures and every audit result to this file
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Also write them as a web page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

fn batch_number(text: &str) -> Result<NonZeroU32, &'static str> {
    text.parse().map_err(|_| "batches are numbered from 1")
}
