//! Runs checks on one snapshot of a warehouse, and explains those that fail.

use tpcdi_engine::{Connection, Database, Params, Transaction};

use super::check::{Check, Kind};
use super::results::{AuditRow, CheckGroup};
use super::schema;
use crate::checkpoint::check_rules;
use crate::error::{Error, Result};
use crate::fingerprints;
use crate::script::Script;
use crate::text_rows::{TextRow, TextTable, first_number, has_table, text_rows};

const SAMPLE_ROWS: usize = 3;

pub(super) struct AuditRun {
    snapshot: Transaction,
    setup: Script<'static>,
    pub batches: i64,
    /// With any of these, a check may not be able to run.
    odd_columns: TextTable,
}

fn loaded_batches(connection: &Connection) -> Result<i64> {
    if !has_table(connection, "SourceTotals")? {
        return Err(Error::Setup(
            "the database holds no finished load, so there is no answer key to audit it by; `run --resume` finishes one".into(),
        ));
    }
    check_rules(connection)?;
    let sql = "SELECT greatest((SELECT max(BatchID) FROM SourceTotals), (SELECT max(BatchID) FROM Audit), 1)";
    first_number(connection.query(sql)?)
}

fn figures(expected: String, actual: String) -> TextRow {
    let passed = (expected == actual).to_string();
    [("expected".into(), expected), ("actual".into(), actual), ("passed".into(), passed)].into()
}

impl AuditRun {
    pub fn start(database: &Database) -> Result<Self> {
        let snapshot = database.connect().transaction()?;
        let setup = Script::at("audit/setup.sql")?;
        let batches = loaded_batches(&snapshot)?;
        let odd_columns = schema::differences(&snapshot)?;
        let run = Self { snapshot, setup, batches, odd_columns };
        for statement in setup.statements() {
            if let Err(cause) = run.snapshot.execute_with(statement.sql, &run.params())
                && run.odd_columns.rows.is_empty()
            {
                return Err(setup.error(&statement, cause));
            }
        }
        Ok(run)
    }

    fn params(&self) -> Params {
        Params::new().with("batches", self.batches)
    }

    /// Giving another number of rows than the header says adds a failed row.
    pub fn check(&self, check: &Check) -> Result<Vec<AuditRow>> {
        match self.rows_of(check) {
            Err(Error::Engine(cause)) if !self.odd_columns.rows.is_empty() => {
                let why = format!("none, as the schema differs: {cause}");
                Ok(vec![row(check, figures("a result".into(), why))])
            }
            Err(Error::Engine(cause)) => Err(check.script.error(&check.statement, cause)),
            outcome => outcome,
        }
    }

    fn schema_row(&self, check: &Check) -> AuditRow {
        let TextTable { columns, rows } = &self.odd_columns;
        let [expected, actual] = [0, rows.len()].map(|count| format!("{count} columns that differ"));
        let sample =
            TextTable { columns: columns.clone(), rows: rows.iter().take(SAMPLE_ROWS).cloned().collect() };
        let query =
            rows.first().and_then(|first| first[0].as_ref()).map(|table| format!("DESCRIBE {table};"));
        AuditRow {
            offenders: query.is_some().then_some(sample),
            query,
            ..row(check, figures(expected, actual))
        }
    }

    fn rows_of(&self, check: &Check) -> Result<Vec<AuditRow>> {
        let sql = check.statement.sql;
        let (mut results, offenders) = match check.kind {
            Kind::Results { offenders } => (self.results(sql)?, offenders.map(str::to_owned)),
            Kind::Offenders if check.is_for_each_batch() => {
                let counts = format!(
                    "SELECT b.Batch, 0 AS Expected, count(o.BatchID) AS Actual
                     FROM BatchDays AS b LEFT JOIN ({sql}) AS o ON o.BatchID = b.Batch GROUP BY b.Batch"
                );
                (self.results(&counts)?, Some(sql.into()))
            }
            Kind::Offenders => (
                self.results(&format!("SELECT 0 AS Expected, count(*) AS Actual FROM ({sql})"))?,
                Some(sql.into()),
            ),
            Kind::Schema => return Ok(vec![self.schema_row(check)]),
            Kind::Rows(table) => {
                let comparison = fingerprints::compare(&self.snapshot, table, sql)?;
                (vec![figures(comparison.expected, comparison.actual)], Some(comparison.offenders))
            }
        };
        let counts = [check.expected_rows(self.batches), results.len() as i64];
        if counts[0] != counts[1] {
            let [expected, actual] = counts.map(|rows| format!("{rows} result rows"));
            results.push(figures(expected, actual));
        }
        let mut rows: Vec<_> = results.into_iter().map(|result| row(check, result)).collect();
        for failed in rows.iter_mut().filter(|row| !row.passed) {
            failed.query = Some(self.with_setup(offenders.as_deref().unwrap_or(sql)));
            let batch = failed.batch.filter(|_| matches!(check.kind, Kind::Offenders));
            let of_batch = batch.map_or(String::new(), |batch| format!("WHERE BatchID = {batch}"));
            if let Some(offenders) = &offenders {
                let sample = format!("FROM ({offenders}) {of_batch} ORDER BY 1, 2 LIMIT {SAMPLE_ROWS}");
                let sample = TextTable::read(self.snapshot.query_with(&sample, &self.params())?)?;
                failed.offenders = Some(sample).filter(|sample| !sample.rows.is_empty());
            }
        }
        Ok(rows)
    }

    fn results(&self, sql: &str) -> Result<Vec<TextRow>> {
        let rows = self.snapshot.query_with(sql, &self.params())?;
        let has_verdict =
            rows.schema().fields().iter().any(|field| field.name().eq_ignore_ascii_case("passed"));
        let mut results = text_rows(rows)?;
        for result in results.iter_mut().filter(|_| !has_verdict) {
            let equal = result.contains_key("expected") && result.get("expected") == result.get("actual");
            result.insert("passed".into(), equal.to_string());
        }
        Ok(results)
    }

    /// The query, after those statements of the setup that it needs in a new session.
    fn with_setup(&self, query: &str) -> String {
        let mut script = format!("{query};");
        for definition in self.setup.statements().iter().rev().map(|statement| statement.sql) {
            let rest = definition.trim_start_matches("CREATE ");
            // As in `TEMPORARY VIEW name`.
            let name = words(rest).nth(2);
            if words(&script).any(|word| Some(word) == name) {
                script = format!("CREATE OR REPLACE {rest};\n{script}");
            }
        }
        script.replace("$batches", &self.batches.to_string())
    }
}

fn words(sql: &str) -> impl Iterator<Item = &str> {
    sql.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

fn row(check: &Check, mut result: TextRow) -> AuditRow {
    AuditRow {
        group: CheckGroup::of(check.number),
        check: check.number,
        test: result.get("subject").map_or(check.name.into(), |subject| format!("{}: {subject}", check.name)),
        batch: result.get("batch").and_then(|batch| batch.parse().ok()),
        passed: result.get("passed").is_some_and(|passed| passed == "true"),
        expected: result.remove("expected"),
        actual: result.remove("actual"),
        description: check.description.clone(),
        notice: result.remove("notice"),
        offenders: None,
        query: None,
    }
}
