//! `tpcdi audit`.

use std::path::PathBuf;

use crate::{AuditReport, DISCLAIMER};
use anyhow::ensure;
use serde::Serialize;
use tpcdi_shell::{OnCluster, Resources};

use super::{bars, report_file, summary};

#[derive(clap::Args)]
pub struct Args {
    /// The warehouse's folder
    #[arg(long, value_name = "DIR")]
    db: PathBuf,
    /// Also write every result row to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    resources: Resources,
    #[command(flatten)]
    cluster: OnCluster,
}

#[derive(Serialize)]
struct Json<'a> {
    audit: &'a AuditReport,
    disclaimer: &'a str,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (options, _) = args.cluster.connect(args.resources.options())?;
    let database = options.read_only(true).open(&args.db)?;
    args.json.as_deref().map(report_file::check_writable).transpose()?;
    let audit = bars::with_bar(|progress| crate::audit(&database, progress))?;
    args.json
        .as_deref()
        .map(|path| report_file::write_json(path, &Json { audit: &audit, disclaimer: DISCLAIMER }))
        .transpose()?;
    conclude(Some(&audit), &[summary::audit(&audit), summary::disclaimer()])
}

/// Prints the paragraphs. A failed audit is an error even if they could not be printed.
pub fn conclude(audit: Option<&AuditReport>, paragraphs: &[String]) -> anyhow::Result<()> {
    let printed = summary::print(paragraphs);
    ensure!(audit.is_none_or(AuditReport::is_ok), "the audit failed");
    Ok(printed?)
}
