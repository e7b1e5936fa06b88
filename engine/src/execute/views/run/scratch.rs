//! Rows that a refresh sets aside, in memory or else in files that it never commits.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{LogicalPlanBuilder as Plan, lit};
use parking_lot::Mutex;

use crate::bind::value_name;
use crate::catalog::{Column, Persistence, Table};
use crate::common::{ColumnType, Result};
use crate::execute::context::Context;
use crate::execute::plans::{column, scan, select, start, write_with};
use crate::functions::convert;
use crate::storage::Written;

pub(in crate::execute::views) struct Scratch<'a> {
    context: &'a Context,
    /// Only the files. Memory is freed with the last plan that reads it.
    kept: Mutex<Written>,
}

#[derive(Clone)]
pub(super) struct Held {
    pub table: Arc<Table>,
    /// As they were computed, which is not always as they are stored.
    pub types: Vec<DataType>,
}

impl<'a> Scratch<'a> {
    pub(super) fn new(context: &'a Context) -> Self {
        Self { context, kept: Mutex::default() }
    }

    pub async fn hold_as(&self, rows: Plan, definition: &Arc<Table>) -> Result<Arc<Table>> {
        let query = start(self.context, rows).await?;
        let mut written =
            write_with(&query, || self.context.writer(Persistence::Temporary, definition.clone())).await?;
        self.kept.lock().files.extend(mem::take(&mut written.files));
        Ok(written.as_table(definition))
    }

    pub(super) async fn hold(&self, rows: Plan) -> Result<Held> {
        let types: Vec<_> = rows.schema().fields().iter().map(|field| field.data_type().clone()).collect();
        let stored = |(at, kind)| Ok(Column::new(value_name(at), ColumnType::from_arrow(kind)?));
        let columns = types.iter().enumerate().map(stored).collect::<Result<_>>()?;
        let definition = Arc::new(Table::new("of a refresh".into(), columns)?);
        Ok(Held { table: self.hold_as(rows, &definition).await?, types })
    }
}

impl Held {
    pub fn is_empty(&self) -> bool {
        self.table.live_rows() == 0
    }

    pub fn rows(&self, context: &Context) -> Result<Plan> {
        let value = |(at, kind): (usize, &DataType)| {
            let mut value = column(at);
            convert(&mut value, &self.table.columns[at].data_type.to_arrow(), kind);
            if kind.is_null() { lit(ScalarValue::Null) } else { value }
        };
        select(scan(context, &self.table, None)?, self.types.iter().enumerate().map(value))
    }
}
