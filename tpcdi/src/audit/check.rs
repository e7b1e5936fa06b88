//! One check: a query under a header that names it and says how many rows it gives.

use tpcdi_engine::{Connection, Params, ScriptStatement};

use super::AuditRow;
use crate::error::{Error, Result};
use crate::script::Script;
use crate::text_rows::{TextRow, text_rows};

pub(super) struct Check {
    pub number: usize,
    pub name: &'static str,
    description: String,
    fixed_rows: i64,
    rows_per_batch: i64,
    script: Script<'static>,
    statement: ScriptStatement<'static>,
}

impl Check {
    pub fn all_in(script: Script<'static>) -> Result<Vec<Self>> {
        let check = |statement: ScriptStatement<'static>| {
            let place = format!("{}.sql:{}", script.name(), statement.line);
            Self::parse(script, statement)
                .ok_or_else(|| Error::Setup(format!("the check at {place} has no valid header")))
        };
        script.statements().into_iter().map(check).collect()
    }

    fn parse(script: Script<'static>, statement: ScriptStatement<'static>) -> Option<Self> {
        let mut header = statement.preamble.rsplit_once("-- check ")?.1.lines();
        let (number, name) = header.next()?.split_once(": ")?;
        let (fixed_rows, rows_per_batch) =
            match header.next()?.strip_prefix("-- rows: ")?.split(' ').collect::<Vec<_>>()[..] {
                ["batches"] => (0, 1),
                ["batches", "+", more] => (more.parse().ok()?, 1),
                ["batches", "-", fewer] => (-fewer.parse::<i64>().ok()?, 1),
                [each, "*", "batches"] => (0, each.parse().ok()?),
                [fixed] => (fixed.parse().ok()?, 0),
                _ => return None,
            };
        let description = header.filter_map(|line| line.strip_prefix("-- ")).collect::<Vec<_>>().join(" ");
        Some(Self {
            number: number.parse().ok()?,
            name,
            description,
            fixed_rows,
            rows_per_batch,
            script,
            statement,
        })
    }

    pub fn expected_rows(&self, batches: i64) -> i64 {
        self.fixed_rows + self.rows_per_batch * batches
    }

    /// Giving another number of rows than the header says adds a failed row.
    pub fn run(&self, connection: &Connection, params: &Params, batches: i64) -> Result<Vec<AuditRow>> {
        let results =
            self.query(connection, params).map_err(|cause| self.script.error(&self.statement, cause))?;
        let mut rows: Vec<_> = results.into_iter().map(|result| self.row(result)).collect();
        let (expected, actual) = (self.expected_rows(batches), rows.len() as i64);
        if expected != actual {
            let count = |name: &str, rows| (name.into(), format!("{rows} result rows"));
            rows.push(self.row([count("expected", expected), count("actual", actual)].into()));
        }
        Ok(rows)
    }

    fn query(&self, connection: &Connection, params: &Params) -> tpcdi_engine::Result<Vec<TextRow>> {
        let rows = connection.query_with(self.statement.sql, params)?;
        let has_verdict =
            rows.schema().fields().iter().any(|field| field.name().eq_ignore_ascii_case("passed"));
        let mut results = text_rows(rows)?;
        for result in results.iter_mut().filter(|_| !has_verdict) {
            let equal = result.contains_key("expected") && result.get("expected") == result.get("actual");
            result.insert("passed".into(), equal.to_string());
        }
        Ok(results)
    }

    fn row(&self, mut result: TextRow) -> AuditRow {
        AuditRow {
            check: self.number,
            test: result
                .get("subject")
                .map_or(self.name.into(), |subject| format!("{}: {subject}", self.name)),
            batch: result.get("batch").and_then(|batch| batch.parse().ok()),
            passed: result.get("passed").is_some_and(|passed| passed == "true"),
            expected: result.remove("expected"),
            actual: result.remove("actual"),
            description: self.description.clone(),
            notice: result.remove("notice"),
        }
    }
}
