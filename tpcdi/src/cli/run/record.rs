//! All that is reported of a run. `--json` writes it, and `--html` shows it. `docs/benchmark/running.md` lists the keys.

use std::path::{Path, PathBuf};

use crate::{AuditReport, DISCLAIMER, LoadReport};
use bytesize::ByteSize;
use serde::Serialize;
use tpcdi_cluster::{Client, Traffic};
use tpcdi_engine::cluster::Cluster;

use super::args::Args;
use super::baseline::Comparison;
use super::machine::Hardware;

#[derive(Serialize)]
pub struct Record<'a> {
    version: &'a str,
    finished_at: String,
    threads: usize,
    hardware: Hardware,
    cluster: Option<ClusterRecord>,
    /// `None` if it was generated for this run.
    source: Option<String>,
    /// `None` for the built-in one.
    pipeline: Option<OwnPipeline>,
    #[serde(flatten)]
    load: &'a LoadReport,
    cold: bool,
    baseline: Option<&'a Comparison>,
    peak_memory_bytes: Option<u64>,
    audit: Option<&'a AuditReport>,
    disclaimer: &'a str,
}

#[derive(Serialize)]
struct OwnPipeline {
    folder: String,
    changed_files: Vec<String>,
}

/// What a cluster has done for the loads.
#[derive(Clone, Copy, Serialize)]
pub struct ClusterRecord {
    threads: usize,
    #[serde(flatten)]
    traffic: Traffic,
}

impl ClusterRecord {
    pub fn of(client: &Client) -> Self {
        Self { threads: client.capacity().tasks, traffic: client.traffic() }
    }

    pub fn summary(self) -> String {
        let [shuffled, returned] =
            [self.traffic.bytes_shuffled, self.traffic.bytes_returned].map(|it| ByteSize(it).display().si());
        format!(
            "Cluster: {} threads, {} jobs, {shuffled} shuffled, {returned} returned.",
            self.threads, self.traffic.jobs
        )
    }
}

impl<'a> Record<'a> {
    pub fn new(
        args: &Args,
        changed_files: &[PathBuf],
        load: &'a LoadReport,
        baseline: Option<&'a Comparison>,
        peak_memory_bytes: Option<u64>,
        cluster: Option<ClusterRecord>,
        audit: Option<&'a AuditReport>,
    ) -> Self {
        let shown = |path: &Path| path.display().to_string();
        let changed_files = changed_files.iter().map(|path| shown(path)).collect();
        Self {
            version: env!("CARGO_PKG_VERSION"),
            finished_at: chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true),
            threads: args.resources.threads().get(),
            hardware: Hardware::find(),
            cluster,
            source: args.source.as_deref().map(shown),
            pipeline: args
                .pipeline
                .as_deref()
                .map(|folder| OwnPipeline { folder: shown(folder), changed_files }),
            load,
            cold: args.cold,
            baseline,
            peak_memory_bytes,
            audit,
            disclaimer: DISCLAIMER,
        }
    }
}
