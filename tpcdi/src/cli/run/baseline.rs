//! `run --baseline`: this run's times beside those in an earlier run's JSON.

use std::io;
use std::path::Path;

use crate::LoadReport;
use anyhow::{Context, ensure};
use indicatif::HumanCount;
use serde::{Deserialize, Serialize};
use tpcdi_engine::files;

use crate::cli::sample::printable;
use crate::cli::summary::phase_name;

#[derive(Deserialize)]
pub struct Baseline {
    #[serde(skip)]
    file: String,
    threads: usize,
    #[serde(default)]
    cold: bool,
    source_bytes: Option<u64>,
    phases: Vec<Phase>,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Phase {
    batch: u32,
    rows: u64,
    seconds: f64,
}

#[derive(Deserialize)]
struct Step {
    batch: u32,
    name: String,
    seconds: f64,
    rows_written: u64,
}

#[derive(Serialize)]
pub struct Comparison {
    file: String,
    /// Why the times may not compare.
    warnings: Vec<String>,
    /// Each phase, and then its steps. Last, the total of the phases that both runs have.
    rows: Vec<Pair>,
}

/// A figure is `None` for a run that lacks the phase or step.
#[derive(Serialize)]
struct Pair {
    /// `None` for the total.
    batch: Option<u32>,
    /// `None` for a whole phase.
    step: Option<String>,
    seconds: Option<f64>,
    baseline_seconds: Option<f64>,
    ratio: Option<f64>,
    /// Of a phase's source, or those that a step wrote.
    rows: Option<u64>,
    baseline_rows: Option<u64>,
}

type Figures = Option<(f64, u64)>;

impl Pair {
    fn new(batch: Option<u32>, step: Option<&str>, own: Figures, baseline: Figures) -> Self {
        let (seconds, rows) = own.unzip();
        let (baseline_seconds, baseline_rows) = baseline.unzip();
        let ratio = seconds.zip(baseline_seconds).map(|(own, other)| own / other).filter(|it| it.is_finite());
        Self { batch, step: step.map(Into::into), seconds, baseline_seconds, ratio, rows, baseline_rows }
    }
}

impl Baseline {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let file = path.display().to_string();
        let text =
            files::open(path).and_then(io::read_to_string).with_context(|| format!("cannot read {file}"))?;
        let baseline: Self =
            serde_json::from_str(&text).with_context(|| format!("{file} is not what `run --json` writes"))?;
        ensure!(!baseline.phases.is_empty(), "the run in {file} loaded no batch");
        Ok(Self { file, ..baseline })
    }

    pub fn compare(&self, load: &LoadReport, threads: usize, cold: bool) -> Comparison {
        let mut rows = Vec::new();
        let mut in_both = Vec::new();
        for phase in &load.phases {
            let batch = phase.batch;
            let own = (phase.seconds, phase.rows);
            let other = self.phases.iter().find(|it| it.batch == batch).map(|it| (it.seconds, it.rows));
            rows.push(Pair::new(Some(batch), None, Some(own), other));
            in_both.extend(other.map(|other| [own, other]));
            let own = || load.steps.iter().filter(|it| it.batch == batch);
            let others = || self.steps.iter().filter(|it| it.batch == batch);
            let gone = others().map(|it| &it.name).filter(|name| own().all(|it| it.name != **name));
            for name in own().map(|it| &it.name).chain(gone) {
                let own = own().find(|it| it.name == *name).map(|it| (it.seconds, it.rows_written));
                let other = others().find(|it| it.name == *name).map(|it| (it.seconds, it.rows_written));
                rows.push(Pair::new(Some(batch), Some(name), own, other));
            }
        }
        let total = |side: usize| {
            in_both.iter().map(|it| it[side]).reduce(|a, b| (a.0 + b.0, a.1.saturating_add(b.1)))
        };
        rows.push(Pair::new(None, None, total(0), total(1)));
        let has_other_size = self.phases.len() == load.phases.len()
            && self.source_bytes.is_some_and(|it| it != load.source_bytes);
        let warnings = [
            (self.cold != cold, "Only one of the runs had --cold.".into()),
            (
                self.threads != threads,
                format!("The baseline had {} threads, and this run {threads}.", self.threads),
            ),
            (
                has_other_size || in_both.iter().any(|[own, other]| own.1 != other.1),
                "The baseline had another source.".into(),
            ),
        ];
        let warnings =
            warnings.into_iter().filter_map(|(applies, warning)| applies.then_some(warning)).collect();
        Comparison { file: self.file.clone(), warnings, rows }
    }
}

impl Comparison {
    pub fn summary(&self) -> String {
        let mut lines = vec![format!("Against the baseline {}. A ratio below 1 is faster.", self.file)];
        lines.extend(self.warnings.iter().cloned());
        lines.push(format!("{:<26}{:>10}{:>10}{:>8}", "Phase and step", "Seconds", "Baseline", "Ratio"));
        for pair in &self.rows {
            let name = match &pair.step {
                Some(step) => format!("  {}", printable(step)),
                None => pair.batch.map_or("Total".into(), phase_name),
            };
            let shown =
                |figure: Option<f64>, places: usize| figure.map_or("-".into(), |it| format!("{it:.places$}"));
            let own = shown(pair.seconds, 3);
            let other = shown(pair.baseline_seconds, 3);
            let ratio = shown(pair.ratio, 2);
            let rows = match pair.rows.zip(pair.baseline_rows).filter(|(own, other)| own != other) {
                Some((own, other)) => format!("   {} rows, and not {}", HumanCount(own), HumanCount(other)),
                None => String::new(),
            };
            lines.push(format!("{name:<26}{own:>10}{other:>10}{ratio:>8}{rows}"));
        }
        lines.join("\n")
    }
}
