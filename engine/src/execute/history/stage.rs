//! Sets rows aside for the length of a statement, so that a source is computed only once.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::datatypes::UInt64Type;
use datafusion::logical_expr::LogicalPlan;

use crate::catalog::{Column, Persistence, Table};
use crate::common::{Result, cast_exactly};
use crate::execute::context::Context;
use crate::execute::query::{Query, Sink};
use crate::storage::{RowMarks, TableWriter, Written};

pub(super) struct Staged {
    pub table: Arc<Table>,
    /// Keeps the files, if the rows needed any.
    _written: Written,
}

impl Staged {
    pub fn new(written: Written, definition: &Table) -> Self {
        Self { table: written.as_table(definition), _written: written }
    }
}

/// The plan's first columns fill those of `definition`.
pub(super) async fn stage(context: &Context, plan: LogicalPlan, definition: &Arc<Table>) -> Result<Staged> {
    stage_unmarked(context, plan, definition, None).await
}

/// Leaves out a row if the id in the plan's last column is marked.
pub(super) async fn stage_unmarked(
    context: &Context,
    plan: LogicalPlan,
    definition: &Arc<Table>,
    marks: Option<&Arc<RowMarks>>,
) -> Result<Staged> {
    let query = Query::new(context, plan, Vec::new()).await?;
    let writer = || context.writer(Persistence::Temporary, definition.clone());
    let stager = || Ok(Stager { definition: definition.clone(), marks: marks.cloned(), writer: writer() });
    let mut all = writer();
    query.drain(stager).await?.into_iter().try_for_each(|share| all.extend(share.writer))?;
    Ok(Staged::new(all.finish()?, definition))
}

struct Stager {
    definition: Arc<Table>,
    marks: Option<Arc<RowMarks>>,
    writer: TableWriter,
}

impl Sink for Stager {
    fn take(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut batch = batch.clone();
        if let Some(marks) = &self.marks {
            let ids = batch.column(batch.num_columns() - 1).as_primitive::<UInt64Type>();
            batch = filter_record_batch(&batch, &BooleanArray::from_unary(ids, |id| !marks.is_marked(id)))?;
        }
        let fit = |(column, values): (&Column, &ArrayRef)| {
            cast_exactly(values, &column.data_type.to_arrow()).map_err(|error| {
                match column.name.starts_with("sequence#") {
                    true => error.context("the sequence or AS OF"),
                    false => error.context(format!("column {}.{}", self.definition.name, column.name)),
                }
            })
        };
        self.writer
            .write(&self.definition.columns.iter().zip(batch.columns()).map(fit).collect::<Result<Vec<_>>>()?)
    }

    fn finish(&mut self) -> Result<()> {
        self.writer.close_file()
    }
}
