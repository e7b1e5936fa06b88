//! The audit: two groups of checks, written in SQL. `docs/benchmark/audit.md` describes them.

mod check;
mod results;
mod run;
mod schema;

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use tpcdi_engine::Database;

use crate::error::{Error, Result};
use crate::progress::{Observer, Progress};
use crate::script::Script;
use check::Check;
pub use results::{AuditGroup, AuditReport, AuditRow, CheckGroup};
use run::AuditRun;

/// How many checks run at a time. Most are too small to keep every core busy alone.
const SIDE_BY_SIDE: usize = 3;

/// How large a group is. The audit refuses to run with less, so that no check can vanish.
struct Group {
    folder: &'static str,
    numbers: RangeInclusive<usize>,
    fixed_rows: i64,
    rows_per_batch: i64,
}

const STANDARD: Group =
    Group { folder: "audit/standard", numbers: 1..=130, fixed_rows: 126, rows_per_batch: 44 };
const EXTRA: Group = Group { folder: "audit/extra", numbers: 201..=253, fixed_rows: 69, rows_per_batch: 8 };

/// Checks a loaded warehouse. It only reads, and needs no source file.
pub fn audit(database: &Database, progress: &(dyn Fn(Progress) + Sync)) -> Result<AuditReport> {
    let run = AuditRun::start(database)?;
    let done = AtomicUsize::new(0);
    Ok(AuditReport {
        standard: STANDARD.run(&run, &done, progress)?,
        extra: EXTRA.run(&run, &done, progress)?,
    })
}

/// The rows of the checks with these numbers. For the crate's own tests, which damage a warehouse in too many ways to
/// audit it whole each time.
#[doc(hidden)]
pub fn audit_checks(database: &Database, numbers: &[usize]) -> Result<Vec<AuditRow>> {
    let run = AuditRun::start(database)?;
    let all = STANDARD.checks(run.batches)?.into_iter().chain(EXTRA.checks(run.batches)?);
    let rows = all.filter(|check| numbers.contains(&check.number)).map(|check| run.check(&check));
    Ok(rows.collect::<Result<Vec<_>>>()?.concat())
}

impl CheckGroup {
    /// The group that has the check of that number.
    pub fn of(number: usize) -> Self {
        if STANDARD.numbers.contains(&number) { Self::Standard } else { Self::Extra }
    }
}

impl Group {
    fn run(&self, run: &AuditRun, done: &AtomicUsize, observer: Observer) -> Result<AuditGroup> {
        let checks = self.checks(run.batches)?;
        let next = AtomicUsize::new(0);
        let total = STANDARD.numbers.count() + EXTRA.numbers.count();
        let work = || -> Result<Vec<AuditRow>> {
            let mut rows = Vec::new();
            while let Some(check) = checks.get(next.fetch_add(1, Ordering::Relaxed)) {
                rows.extend(run.check(check)?);
                let done = done.fetch_add(1, Ordering::Relaxed) + 1;
                observer(Progress { stage: "Audit", done, total, latest: check.name });
            }
            Ok(rows)
        };
        let outcomes =
            thread::scope(|scope| [(); SIDE_BY_SIDE].map(|()| scope.spawn(work)).map(|worker| worker.join()));
        let mut rows = Vec::new();
        for outcome in outcomes {
            rows.extend(outcome.unwrap_or_else(|_| Err(Error::Setup("a check panicked".into())))?);
        }
        rows.sort_by(|a, b| (a.check, &a.test, a.batch).cmp(&(b.check, &b.test, b.batch)));
        let passed = rows.iter().filter(|row| row.passed).count();
        Ok(AuditGroup { passed, failed: rows.len() - passed, rows })
    }

    fn checks(&self, batches: i64) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        for script in Script::all_in(self.folder) {
            checks.extend(Check::all_in(script)?);
        }
        checks.sort_by_key(|check| check.number);
        let expected_rows = self.fixed_rows + self.rows_per_batch * batches;
        if !checks.iter().map(|check| check.number).eq(self.numbers.clone())
            || checks.iter().map(|check| check.expected_rows(batches)).sum::<i64>() != expected_rows
        {
            let folder = self.folder;
            let first = self.numbers.start();
            let last = self.numbers.end();
            return Err(Error::Setup(format!(
                "{folder} must hold checks {first} to {last}, with {expected_rows} result rows"
            )));
        }
        Ok(checks)
    }
}
