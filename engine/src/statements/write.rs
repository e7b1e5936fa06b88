//! Running a compiled write: each partition of its query fills files of its own, and the
//! transaction learns of them only when all have succeeded.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::datatypes::UInt64Type;
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::runtime::SpawnedTask;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlanProperties;
use futures::TryStreamExt;
use futures::future::try_join_all;

use super::target::Target;
use super::{Context, Outcome, Query};
use crate::error::{Error, Result};
use crate::scan::read_all;
use crate::storage::{Entry, RowIds, TableSource, TableWriter};

pub(super) struct Write {
    pub target: Target,
    pub action: Action,
    pub plan: LogicalPlan,
}

#[derive(Clone)]
pub(super) enum Action {
    /// The plan gives the new table's rows.
    Create { replace: bool },
    /// The plan gives rows to add.
    Insert,
    /// The plan gives row ids, in which one may repeat.
    Delete,
    /// The plan gives the id of a row to remove or NULL, whether a row takes its place, and that row.
    /// A row id that repeats is an error, which shows the columns at `key`.
    Replace { key: Vec<usize> },
}

/// One partition's share of the change.
struct Share {
    writer: TableWriter,
    deleted: RowIds,
    repeated: Option<u64>,
    rows: u64,
}

impl Write {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let Self { target, action, plan } = self;
        let store = context.transaction.store();
        let query = Query::new(context, plan, Vec::new()).await?;
        let empty_share = || Share {
            writer: TableWriter::new(store.clone(), target.table.clone(), target.scope),
            deleted: RowIds::new(),
            repeated: None,
            rows: 0,
        };
        let mut tasks = Vec::new();
        for partition in 0..query.plan.output_partitioning().partition_count() {
            let batches = query.plan.execute(partition, query.task.clone())?;
            let task = SpawnedTask::spawn(empty_share().fill(batches, action.clone()));
            tasks.push(async { task.await? });
        }
        let mut all = empty_share();
        for share in try_join_all(tasks).await? {
            all.repeated = all.repeated.or(share.repeated).or_else(|| (&all.deleted & &share.deleted).min());
            all.deleted |= share.deleted;
            all.rows += share.rows;
            all.writer.extend(share.writer)?;
        }
        if let (Action::Replace { key }, Some(row_id)) = (&action, all.repeated) {
            let source = TableSource::new(store.clone(), target.table.clone()).with_row_ids();
            let (table, row) = (&target.table.name, describe_row(source, &target, row_id, key)?);
            return Err(Error::data(format!(
                "more than one source row matches the row of {table} with {row}"
            )));
        }
        let (transaction, written) = (&context.transaction, all.writer.finish()?);
        match action {
            Action::Create { replace } => {
                transaction.create(target.scope, Entry::Table(target.table), written, replace)?
            }
            Action::Insert => transaction.append(target.scope, &target.table, written)?,
            Action::Delete => {
                all.rows = all.deleted.len();
                transaction.modify(target.scope, &target.table, &all.deleted, written)?;
            }
            Action::Replace { .. } => {
                transaction.modify(target.scope, &target.table, &all.deleted, written)?
            }
        }
        Ok(Outcome::Changed(all.rows))
    }
}

impl Share {
    async fn fill(mut self, mut batches: SendableRecordBatchStream, action: Action) -> Result<Self> {
        while let Some(batch) = batches.try_next().await? {
            self.rows += batch.num_rows() as u64;
            match action {
                Action::Create { .. } | Action::Insert => self.writer.write(batch.columns())?,
                Action::Delete => self.delete(&batch),
                Action::Replace { .. } => {
                    self.delete(&batch);
                    self.writer
                        .write(&filter_record_batch(&batch, batch.column(1).as_boolean())?.columns()[2..])?;
                }
            }
        }
        self.writer.close_file()?;
        Ok(self)
    }

    fn delete(&mut self, batch: &RecordBatch) {
        for row_id in batch.column(0).as_primitive::<UInt64Type>().iter().flatten() {
            if !self.deleted.insert(row_id) {
                self.repeated.get_or_insert(row_id);
            }
        }
    }
}

/// As in `id = 1, shop = north`. Shows every column if `key` is empty.
fn describe_row(source: TableSource, target: &Target, row_id: u64, key: &[usize]) -> Result<String> {
    let columns = &target.table.columns;
    let mut values = Vec::new();
    for batch in read_all(Arc::new(source))? {
        let batch = batch?;
        let row_ids = batch.column(columns.len()).as_primitive::<UInt64Type>().values();
        if let Ok(row) = row_ids.binary_search(&row_id) {
            for position in (0..columns.len()).filter(|position| key.is_empty() || key.contains(position)) {
                values.push(format!(
                    "{} = {}",
                    columns[position].name,
                    array_value_to_string(batch.column(position), row)?
                ));
            }
            break;
        }
    }
    Ok(values.join(", "))
}
