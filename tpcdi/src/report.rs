//! The figures of a load.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Serialize;

use crate::provenance::Provenance;

/// What the TPC's fair-use policy asks for wherever results are shown.
pub const DISCLAIMER: &str = "This workload is derived from TPC-DI. Its results do not comply with the TPC-DI \
    specification, are not audited, and are not comparable to published TPC-DI results. TPC and TPC-DI are \
    trademarks of the Transaction Processing Performance Council.";

/// An update that takes less counts in the metric as taking this long.
const UPDATE_FLOOR_SECONDS: f64 = 1800.0;

/// A run with a longer update is not valid.
const UPDATE_LIMIT_SECONDS: f64 = 3600.0;

/// The figures of a load.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct LoadReport {
    /// The program that made the data, as the source's `digen_report.txt` names it.
    pub generator: String,
    /// The scale factor, if the source states it.
    pub scale: Option<f64>,
    /// The size of the files of the batches that the warehouse holds.
    pub source_bytes: u64,
    /// Whether it went on with an earlier load. Its timings are then not those of a whole run.
    pub resumed: bool,
    /// The last batch that the earlier load had committed, or 0.
    pub resumed_after_batch: Option<u32>,
    /// Whether the warehouse now holds every batch, and can be audited.
    pub is_complete: bool,
    /// How many loads the times are the medians of.
    pub runs: usize,
    /// One for each batch that it loaded.
    pub phases: Vec<PhaseReport>,
    /// In the order in which they finished.
    pub steps: Vec<StepReport>,
    /// Where the time went, longest first.
    pub time_by_step: Vec<TimeShare>,
    /// √(historical rows/s × the lowest update rows/s), with times rounded up to 0.1 s and each
    /// update taken as at least 1800 s. `None` without an update, if one took over 3600 s, or unless this one load had every batch.
    pub derived_rows_per_second: Option<u64>,
}

/// The figures of one batch.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PhaseReport {
    /// 1 is the historical load.
    pub batch: u32,
    /// The rows of its source files.
    pub rows: u64,
    /// From the previous phase's end to this one's, with the commit and the validation.
    pub seconds: f64,
    /// The least and the most that it took in any run.
    pub spread_seconds: [f64; 2],
    /// `rows / seconds`.
    pub rows_per_second: f64,
}

/// The figures of one SQL file, or of a batch's commit or validation. Steps overlap.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct StepReport {
    /// The batch that it belongs to.
    pub batch: u32,
    /// The file's name without `.sql`, `Commit` or `Validation`.
    pub name: String,
    /// When it started, counted from the start of the historical load.
    pub start_seconds: f64,
    /// How long it took.
    pub seconds: f64,
    /// The least and the most that it took in any run.
    pub spread_seconds: [f64; 2],
    /// The rows that it inserted, updated or deleted, in temporary tables too.
    pub rows_written: u64,
}

/// A step's part of the time of all phases. Each moment is shared equally among the steps that ran in it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TimeShare {
    /// As in [`StepReport`].
    pub name: String,
    /// Its part.
    pub seconds: f64,
}

/// Which of a source's batches a load had.
pub(crate) struct Extent {
    pub resumed_after_batch: Option<u32>,
    pub is_complete: bool,
}

impl LoadReport {
    pub(crate) fn new(
        provenance: &Provenance,
        extent: Extent,
        phases: Vec<PhaseReport>,
        steps: Vec<StepReport>,
    ) -> Self {
        let Extent { resumed_after_batch, is_complete } = extent;
        let resumed = resumed_after_batch.is_some();
        Self {
            generator: provenance.generator(),
            scale: provenance.scale(),
            resumed,
            resumed_after_batch,
            is_complete,
            runs: 1,
            source_bytes: 0,
            time_by_step: share_time(&steps),
            derived_rows_per_second: metric(&phases).filter(|_| is_complete && !resumed),
            phases,
            steps,
        }
    }

    /// Replaces each time by its median over this load and the `others`, which had the same source and pipeline.
    #[must_use]
    pub fn with_medians_over(mut self, others: &[Self]) -> Self {
        for phase in &mut self.phases {
            let same = others.iter().flat_map(|other| &other.phases).filter(|it| it.batch == phase.batch);
            let (seconds, spread_seconds) = median(same.map(|it| it.seconds), phase.seconds);
            *phase = PhaseReport { spread_seconds, ..PhaseReport::new(phase.batch, phase.rows, seconds) };
        }
        for step in &mut self.steps {
            let all = others.iter().flat_map(|other| &other.steps);
            let same: Vec<_> = all.filter(|it| it.batch == step.batch && it.name == step.name).collect();
            step.start_seconds = median(same.iter().map(|it| it.start_seconds), step.start_seconds).0;
            (step.seconds, step.spread_seconds) = median(same.iter().map(|it| it.seconds), step.seconds);
        }
        Self {
            runs: others.len() + 1,
            time_by_step: share_time(&self.steps),
            derived_rows_per_second: metric(&self.phases).filter(|_| self.is_complete && !self.resumed),
            ..self
        }
    }
}

/// Also gives the least and the greatest.
fn median(others: impl Iterator<Item = f64>, own: f64) -> (f64, [f64; 2]) {
    let mut all: Vec<_> = others.chain([own]).collect();
    all.sort_by(f64::total_cmp);
    let last = all.len() - 1;
    (all[last / 2].midpoint(all[all.len() / 2]), [all[0], all[last]])
}

fn share_time(steps: &[StepReport]) -> Vec<TimeShare> {
    let end = |step: &StepReport| step.start_seconds + step.seconds;
    let mut moments: Vec<_> = steps.iter().flat_map(|step| [step.start_seconds, end(step)]).collect();
    moments.sort_by(f64::total_cmp);
    let mut shares = BTreeMap::<&str, f64>::new();
    for span in moments.windows(2) {
        let running: Vec<_> =
            steps.iter().filter(|step| step.start_seconds <= span[0] && span[1] <= end(step)).collect();
        running.iter().for_each(|step| {
            *shares.entry(&step.name).or_default() += (span[1] - span[0]) / running.len() as f64
        });
    }
    let mut shares: Vec<_> =
        shares.into_iter().map(|(name, seconds)| TimeShare { name: name.into(), seconds }).collect();
    shares.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    shares
}

impl PhaseReport {
    pub(crate) fn new(batch: u32, rows: u64, seconds: f64) -> Self {
        Self { batch, rows, seconds, spread_seconds: [seconds; 2], rows_per_second: rows as f64 / seconds }
    }
}

impl StepReport {
    /// A step that ends now.
    pub(crate) fn since(origin: Instant, start: Instant, batch: u32, name: &str, rows_written: u64) -> Self {
        let start_seconds = (start - origin).as_secs_f64();
        let seconds = start.elapsed().as_secs_f64();
        Self { batch, name: name.into(), start_seconds, seconds, spread_seconds: [seconds; 2], rows_written }
    }
}

fn metric(phases: &[PhaseReport]) -> Option<u64> {
    let rate = |phase: &PhaseReport, floor: f64| {
        phase.rows as f64 / ((phase.seconds * 10.0).ceil() / 10.0).max(floor)
    };
    let (historical, updates) = phases.split_first()?;
    let slowest_update = updates.iter().map(|update| rate(update, UPDATE_FLOOR_SECONDS)).reduce(f64::min)?;
    let is_valid = updates.iter().all(|update| update.seconds <= UPDATE_LIMIT_SECONDS);
    is_valid.then(|| (rate(historical, 0.1) * slowest_update).sqrt() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_steps_share_their_time() {
        let step = |(name, start_seconds, seconds): (&str, _, _)| StepReport {
            batch: 1,
            name: name.into(),
            start_seconds,
            seconds,
            spread_seconds: [seconds; 2],
            rows_written: 0,
        };
        let shares = share_time(&[("a", 0.0, 4.0), ("b", 1.0, 2.0), ("b", 6.0, 0.5)].map(step));
        assert_eq!(
            shares.iter().map(|share| (&*share.name, share.seconds)).collect::<Vec<_>>(),
            [("a", 3.0), ("b", 1.5)]
        );
    }

    #[test]
    fn the_metric_rounds_up_and_floors_the_updates() {
        let phases = |last_seconds| {
            [
                PhaseReport::new(1, 4_539_962, 9.91),
                PhaseReport::new(2, 19_900, 0.2),
                PhaseReport::new(3, 19_855, last_seconds),
            ]
        };
        assert_eq!(metric(&phases(0.3)), Some(2237));
        assert_eq!(metric(&phases(3600.0)), Some(1582));
        assert_eq!(metric(&phases(3600.1)), None);
        assert_eq!(metric(&phases(0.3)[..1]), None);
    }

    #[test]
    fn a_median_of_an_even_number_lies_between_two() {
        assert_eq!(median([9.0, 1.0].into_iter(), 2.0), (2.0, [1.0, 9.0]));
        assert_eq!(median([9.0, 1.0, 3.0].into_iter(), 2.0), (2.5, [1.0, 9.0]));
    }
}
