//! The rows that a write has changed, as a source for the queries that follow it. They are bound before it runs.

use std::sync::{Arc, OnceLock};

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;

use crate::common::{Batches, Error, Piece, Request, Result, Source};
use crate::storage::TableSource;

#[derive(Debug)]
pub(crate) struct ChangedRows {
    schema: SchemaRef,
    rows: OnceLock<Arc<TableSource>>,
}

impl ChangedRows {
    pub(super) fn new(schema: SchemaRef) -> Arc<Self> {
        Arc::new(Self { schema, rows: OnceLock::new() })
    }

    pub fn fill(&self, rows: TableSource) {
        _ = self.rows.set(Arc::new(rows));
    }
}

impl Source for ChangedRows {
    fn name(&self) -> String {
        "changed rows".into()
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Precision<usize> {
        self.rows.get().map_or(Precision::Absent, |rows| rows.rows())
    }

    fn part_sizes(&self) -> Vec<u64> {
        self.rows.get().map_or(Vec::new(), |rows| rows.part_sizes())
    }

    fn least_share(&self) -> u64 {
        self.rows.get().map_or(1, |rows| rows.least_share())
    }

    fn read(self: Arc<Self>, piece: Piece, request: Arc<Request>) -> Result<Batches> {
        self.rows.get().ok_or_else(|| Error::sql("the write has not run"))?.clone().read(piece, request)
    }
}
