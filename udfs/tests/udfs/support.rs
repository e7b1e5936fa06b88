//! A blocking database for tests, and a seeded runner for properties.

use std::fmt::Display;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::datasource::MemTable;
use datafusion::error::{DataFusionError, Result};
use datafusion::prelude::{SessionConfig, SessionContext};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tokio::runtime::{Builder, Runtime};

pub const STRING_LAYOUTS: [&str; 4] = ["Utf8", "LargeUtf8", "Utf8View", "Dictionary(Int32, Utf8)"];

pub struct Db {
    pub ctx: SessionContext,
    runtime: Runtime,
}

impl Db {
    pub fn new() -> Self {
        Self::with_partitions(3)
    }

    /// Batches are tiny, so that a few rows already cross their boundaries.
    pub fn with_partitions(partitions: usize) -> Self {
        let config = SessionConfig::new().with_target_partitions(partitions).with_batch_size(7);
        let ctx = SessionContext::new_with_config(config);
        tpcdi_udfs::register_all(&ctx).unwrap();
        Self::over(ctx)
    }

    pub fn over(ctx: SessionContext) -> Self {
        Self { ctx, runtime: Builder::new_multi_thread().worker_threads(2).build().unwrap() }
    }

    /// A database in which these statements have run.
    pub fn after(statements: &[&str]) -> Self {
        let db = Self::new();
        statements.iter().for_each(|statement| db.run(statement));
        db
    }

    /// Creates or replaces a table, as slices of five rows dealt to three partitions.
    pub fn load(&self, table: &str, columns: Vec<(&str, ArrayRef)>) {
        let columns = columns.into_iter().map(|(name, column)| (name, column, true));
        let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
        let mut partitions = vec![vec![]; 3];
        for (index, start) in (0..batch.num_rows()).step_by(5).enumerate() {
            partitions[index % 3].push(batch.slice(start, 5.min(batch.num_rows() - start)));
        }
        self.ctx.deregister_table(table).unwrap();
        self.ctx
            .register_table(table, Arc::new(MemTable::try_new(batch.schema(), partitions).unwrap()))
            .unwrap();
    }

    pub fn query(&self, sql: &str) -> Result<Vec<RecordBatch>> {
        self.runtime.block_on(async { self.ctx.sql(sql).await?.collect().await })
    }

    pub fn run(&self, sql: &str) {
        self.rows(sql);
    }

    /// The result as text, with ` | ` between columns.
    pub fn rows(&self, sql: &str) -> Vec<String> {
        let options = FormatOptions::new().with_null("NULL");
        let mut rows = vec![];
        for batch in self.query(sql).unwrap_or_else(|error| panic!("{sql}\n{error}")) {
            let columns: Vec<_> =
                batch.columns().iter().map(|c| ArrayFormatter::try_new(c, &options).unwrap()).collect();
            rows.extend(
                (0..batch.num_rows()).map(|row| line(columns.iter().map(|column| column.value(row)))),
            );
        }
        rows
    }

    /// The one row of `SELECT {select}`.
    pub fn select(&self, select: &str) -> String {
        let [row] = self.rows(&format!("SELECT {select}")).try_into().unwrap();
        row
    }

    pub fn column_names(&self, sql: &str) -> Vec<String> {
        self.query(sql).unwrap()[0].schema().fields().iter().map(|field| field.name().clone()).collect()
    }

    /// How many lines of the physical plan name this operator.
    pub fn operators(&self, sql: &str, operator: &str) -> usize {
        self.rows(&format!("EXPLAIN {sql}"))
            .last()
            .unwrap()
            .lines()
            .filter(|line| line.contains(operator))
            .count()
    }

    /// Asserts that the statement fails, that the error says this, and that it is not blamed on a bug.
    #[track_caller]
    pub fn refuses(&self, sql: &str, reason: &str) {
        let error = self.query(sql).expect_err(sql);
        assert!(error.to_string().contains(reason), "{sql}\n{error}");
        assert!(
            matches!(error.find_root(), DataFusionError::Plan(_) | DataFusionError::Execution(_)),
            "{error:?}"
        );
        assert!(!error.to_string().contains("Internal error"), "{sql}\n{error}");
    }
}

pub fn line(cells: impl IntoIterator<Item = impl Display>) -> String {
    cells.into_iter().map(|cell| cell.to_string()).collect::<Vec<_>>().join(" | ")
}

pub fn cell(value: Option<impl Display>) -> String {
    value.map_or_else(|| "NULL".to_owned(), |value| value.to_string())
}

pub fn integers(values: impl IntoIterator<Item = Option<i64>>) -> ArrayRef {
    Arc::new(Int64Array::from_iter(values))
}

pub fn row_numbers(rows: usize) -> ArrayRef {
    integers((0..rows as i64).map(Some))
}

/// Values from a small range, so that ties are common, and NULLs.
pub fn small(bound: i64) -> impl Strategy<Value = Option<i64>> {
    proptest::option::weighted(0.8, 0..bound)
}

/// Runs a property on the same cases every time. A failure is shrunk before it is reported.
pub fn for_all<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
