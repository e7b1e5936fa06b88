//! An `UPDATE` of a few of a table's columns. Its query leaves the others out, and storage adds them afterwards.

use std::sync::Arc;

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::UInt64Type;
use datafusion::common::runtime::SpawnedTask;
use datafusion::logical_expr::{LogicalPlan, Projection};

use super::context::Context;
use super::plans::{column, scan, start, write_with};
use crate::bind::{Action, Write, value_name};
use crate::catalog::{Column, Persistence, Table};
use crate::common::{ColumnType, Planning, Result, Tuning, read_columns};
use crate::spread::Spreader;
use crate::storage::{Patch, RowIds, TableSource, TableWriter, Written};

/// With fewer, carrying them through the query costs less than it may to sort its result.
const LEAST_KEPT_COLUMNS: usize = 4;

pub(super) struct Patching {
    table: Arc<Table>,
    assigned: Vec<usize>,
    /// What the query gives of each row: the assigned columns, and then its id.
    pub values: Arc<Table>,
}

impl Patching {
    /// Narrows the write's query, if that pays.
    pub fn of(context: &Context, write: &mut Write) -> Result<Option<Self>> {
        let (Action::Replace { assigned, .. }, LogicalPlan::Projection(whole)) = (&write.action, &write.plan)
        else {
            return Ok(None);
        };
        let table = write.target.table.clone();
        let kept = table.columns.len() - assigned.len();
        let pays = match Tuning::of(context.session.config()).planning {
            Planning::Plain => false,
            Planning::Stress => kept > 0,
            _ => kept >= LEAST_KEPT_COLUMNS.max(assigned.len()),
        };
        let is_stored_here =
            write.target.persistence == Persistence::Stored && Spreader::of(&context.session).is_none();
        if !pays || !is_stored_here || assigned.is_empty() {
            return Ok(None);
        }
        let [id, stays, row @ ..] = &whole.expr[..] else { return Ok(None) };
        let given = [id, stays].into_iter().chain(assigned.iter().map(|&at| &row[at])).cloned();
        let given = given.chain([id.clone().unalias().alias("ID")]).collect();
        write.plan = LogicalPlan::Projection(Projection::try_new(given, whole.input.clone())?);
        let columns = assigned.iter().map(|&at| table.columns[at].clone());
        let columns = columns.chain([Column::new("id".into(), ColumnType::Uint64)]).enumerate();
        let columns = columns.map(|(at, column)| Column { stored_as: value_name(at), ..column }).collect();
        Ok(Some(Self {
            values: Arc::new(table.holding(columns, Vec::new())),
            table,
            assigned: assigned.clone(),
        }))
    }

    /// The whole new rows, of the `values` that the query has given for the rows with these `ids`.
    pub async fn complete(self, context: &Context, ids: &RowIds, values: Written) -> Result<Written> {
        let store = context.transaction.store();
        let values = self.in_order(context, values).await?;
        let patch =
            Arc::new(Patch::new(store.clone(), self.table.clone(), ids.clone(), self.assigned, values.parts));
        let start = |share: Vec<_>| {
            let patch = patch.clone();
            SpawnedTask::spawn(async move { patch.write(&share).await })
        };
        let shares = patch.shares(Tuning::of(context.session.config()).threads)?;
        let mut all = TableWriter::stored(store.clone(), self.table);
        for task in shares.into_iter().map(start).collect::<Vec<_>>() {
            all.extend(task.await??)?;
        }
        all.finish()
    }

    async fn in_order(&self, context: &Context, values: Written) -> Result<Written> {
        let id = self.assigned.len();
        let named = |column: &Column| Column { name: column.stored_as.clone(), ..column.clone() };
        let table = Arc::new(
            self.table.holding(self.values.columns.iter().map(named).collect(), values.parts.clone()),
        );
        let source = TableSource::new(context.transaction.store().clone(), table.clone());
        let mut last = None;
        for batch in read_columns(Arc::new(source), vec![id])? {
            let batch = batch?;
            let ids = batch.column(0).as_primitive::<UInt64Type>().values();
            if !last.iter().chain(ids).is_sorted() {
                let sorted =
                    start(context, scan(context, &table, None)?.sort([column(id).sort(true, false)])?)
                        .await?;
                return write_with(&sorted, || context.writer(Persistence::Temporary, self.values.clone()))
                    .await;
            }
            last = ids.last().copied().or(last);
        }
        Ok(values)
    }
}
