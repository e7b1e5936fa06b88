//! What an audit has found.

use serde::Serialize;

use crate::text_rows::TextTable;

/// Whose check it is. No number is in both groups.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckGroup {
    /// One of the TPC-DI audit.
    Standard,
    /// One of ours, for what those miss.
    Extra,
}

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
    /// Whose check it is.
    pub group: CheckGroup,
    /// The check's number.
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
    /// A few of the rows that are to blame for a failure. Rows that are missing cannot be shown.
    pub offenders: Option<TextTable>,
    /// After a failure, SQL that gives all such rows, or else the check's figures.
    pub query: Option<String>,
}
