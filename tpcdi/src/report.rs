//! The figures of a load.

use std::time::Instant;

use serde::Serialize;

/// What the TPC's fair-use policy asks for wherever results are shown.
pub const DISCLAIMER: &str = "This workload is derived from TPC-DI. Its results do not comply with the TPC-DI \
    specification, are not audited, and are not comparable to published TPC-DI results. TPC and TPC-DI are \
    trademarks of the Transaction Processing Performance Council.";

/// An update that takes less counts in the metric as taking this long.
const UPDATE_FLOOR_SECONDS: f64 = 1800.0;

/// The figures of a whole load.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct LoadReport {
    /// The program that made the data, as the source's `digen_report.txt` names it.
    pub generator: String,
    /// The scale factor, if the source states it.
    pub scale: Option<f64>,
    /// One for each batch.
    pub phases: Vec<PhaseReport>,
    /// In the order in which they finished.
    pub steps: Vec<StepReport>,
    /// √(historical rows/s × the lowest update rows/s), with times rounded up to 0.1 s and each
    /// update taken as at least 1800 s. `None` without an update.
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
    /// The rows that it inserted, updated or deleted, in temporary tables too.
    pub rows_written: u64,
}

impl LoadReport {
    pub(crate) fn new(
        generator: String,
        scale: Option<f64>,
        phases: Vec<PhaseReport>,
        steps: Vec<StepReport>,
    ) -> Self {
        Self { generator, scale, derived_rows_per_second: metric(&phases), phases, steps }
    }
}

impl PhaseReport {
    pub(crate) fn new(batch: u32, rows: u64, seconds: f64) -> Self {
        Self { batch, rows, seconds, rows_per_second: rows as f64 / seconds }
    }
}

impl StepReport {
    /// A step that ends now.
    pub(crate) fn since(origin: Instant, start: Instant, batch: u32, name: &str, rows_written: u64) -> Self {
        let (start_seconds, seconds) = ((start - origin).as_secs_f64(), start.elapsed().as_secs_f64());
        Self { batch, name: name.into(), start_seconds, seconds, rows_written }
    }
}

fn metric(phases: &[PhaseReport]) -> Option<u64> {
    let rate = |phase: &PhaseReport, floor: f64| {
        phase.rows as f64 / ((phase.seconds * 10.0).ceil() / 10.0).max(floor)
    };
    let (historical, updates) = phases.split_first()?;
    let slowest_update = updates.iter().map(|update| rate(update, UPDATE_FLOOR_SECONDS)).reduce(f64::min)?;
    Some((rate(historical, 0.1) * slowest_update).sqrt() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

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
        assert_eq!(metric(&phases(0.3)[..1]), None);
    }
}
