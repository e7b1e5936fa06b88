//! The audit: two groups of checks, each one SQL query. `docs/audit.md` describes them.

mod check;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use serde::Serialize;
use tpcdi_engine::{Connection, Database, Params, Transaction};

use crate::error::{Error, Result};
use crate::progress::{Observer, Progress};
use crate::script::Script;
use crate::text_rows::{first_number, has_table};
use check::Check;

/// How many checks run at a time. Most are too small to keep every core busy alone.
const SIDE_BY_SIDE: usize = 3;

/// How large a group is. The audit refuses to run with less, so that no check can vanish.
struct Group {
    folder: &'static str,
    checks: usize,
    fixed_rows: i64,
    rows_per_batch: i64,
}

const STANDARD: Group = Group { folder: "audit/standard", checks: 130, fixed_rows: 126, rows_per_batch: 44 };
const EXTRA: Group = Group { folder: "audit/extra", checks: 47, fixed_rows: 58, rows_per_batch: 16 };

/// What an audit found.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct AuditReport {
    /// The checks of the TPC-DI audit.
    #[serde(flatten)]
    pub standard: AuditGroup,
    /// The checks for what those miss.
    pub extra: AuditGroup,
}

impl AuditReport {
    /// Whether every row of both groups passed.
    pub fn is_ok(&self) -> bool {
        self.standard.failed + self.extra.failed == 0
    }
}

/// The results of one group of checks.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct AuditGroup {
    /// How many rows passed.
    pub passed: usize,
    /// How many rows failed.
    pub failed: usize,
    /// In the order of the checks' numbers.
    pub rows: Vec<AuditRow>,
}

/// The result of one check, for one batch or table if it covers several.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct AuditRow {
    /// The check's number within its group.
    pub check: usize,
    /// The check's name, followed by the table's if it covers several.
    pub test: String,
    /// The batch, for a check that is made for each.
    pub batch: Option<u32>,
    /// The verdict.
    pub passed: bool,
    /// What the figure should be. `None` if the answer key lacks it.
    pub expected: Option<String>,
    /// What it is.
    pub actual: Option<String>,
    /// What holds when the check passes.
    pub description: String,
    /// Something to know even so, such as a correction of the answer key.
    pub notice: Option<String>,
}

/// Checks a loaded warehouse. It only reads, and needs no source file.
pub fn audit(database: &Database, progress: &(dyn Fn(Progress) + Sync)) -> Result<AuditReport> {
    let run = AuditRun::start(database, progress)?;
    Ok(AuditReport { standard: run.group(&STANDARD)?, extra: run.group(&EXTRA)? })
}

/// For the crate's own tests, which damage a warehouse in too many ways to audit it whole each time.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub enum CheckGroup {
    Standard,
    Extra,
}

/// The rows of each of the checks with these numbers.
#[doc(hidden)]
pub fn audit_checks(database: &Database, checks: &[(CheckGroup, usize)]) -> Result<Vec<Vec<AuditRow>>> {
    let run = AuditRun::start(database, &|_| {})?;
    let rows = |&(group, number): &(CheckGroup, usize)| {
        let group = if matches!(group, CheckGroup::Standard) { STANDARD } else { EXTRA };
        let check = group.checks(run.batches)?.into_iter().find(|check| check.number == number);
        let check = check.ok_or_else(|| Error::Setup(format!("there is no check {number}")))?;
        check.run(&run.snapshot, &run.params(), run.batches)
    };
    checks.iter().map(rows).collect()
}

fn loaded_batches(connection: &Connection) -> Result<i64> {
    if !has_table(connection, "SourceTotals")? {
        return Err(Error::Setup(
            "the database holds no finished load, so there is no answer key to audit it by; `run --resume` finishes one".into(),
        ));
    }
    let sql = "SELECT greatest((SELECT max(BatchID) FROM SourceTotals), (SELECT max(BatchID) FROM Audit), 1)";
    first_number(connection.query(sql)?)
}

struct AuditRun<'a> {
    snapshot: Transaction,
    batches: i64,
    done: AtomicUsize,
    observer: Observer<'a>,
}

impl<'a> AuditRun<'a> {
    fn start(database: &Database, observer: Observer<'a>) -> Result<Self> {
        let snapshot = database.connect().transaction()?;
        let run = Self { batches: loaded_batches(&snapshot)?, snapshot, done: AtomicUsize::new(0), observer };
        Script::at("audit/setup.sql")?.run(&run.snapshot, &run.params())?;
        Ok(run)
    }

    fn params(&self) -> Params {
        Params::new().with("batches", self.batches)
    }

    fn group(&self, group: &Group) -> Result<AuditGroup> {
        let checks = group.checks(self.batches)?;
        let next = AtomicUsize::new(0);
        let work = || -> Result<Vec<AuditRow>> {
            let mut rows = Vec::new();
            while let Some(check) = checks.get(next.fetch_add(1, Ordering::Relaxed)) {
                rows.extend(check.run(&self.snapshot, &self.params(), self.batches)?);
                let (done, total) =
                    (self.done.fetch_add(1, Ordering::Relaxed) + 1, STANDARD.checks + EXTRA.checks);
                (self.observer)(Progress { stage: "Audit", done, total, latest: check.name });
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
}

impl Group {
    fn checks(&self, batches: i64) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        for script in Script::all_in(self.folder) {
            checks.extend(Check::all_in(script)?);
        }
        checks.sort_by_key(|check| check.number);
        let expected_rows = self.fixed_rows + self.rows_per_batch * batches;
        if !checks.iter().map(|check| check.number).eq(1..=self.checks)
            || checks.iter().map(|check| check.expected_rows(batches)).sum::<i64>() != expected_rows
        {
            let (folder, count) = (self.folder, self.checks);
            return Err(Error::Setup(format!(
                "{folder} must hold checks 1 to {count}, with {expected_rows} result rows"
            )));
        }
        Ok(checks)
    }
}
