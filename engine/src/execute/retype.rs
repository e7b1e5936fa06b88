//! `ALTER TABLE ... ALTER COLUMN ... TYPE`, which writes a table anew, and its record with it.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};

use super::context::Context;
use super::keys::check_keys;
use super::outcome::Outcome;
use super::plans::start;
use super::query::{Query, Sink};
use crate::bind::Retype;
use crate::catalog::{Column, Table};
use crate::common::{Error, Result, cast_exactly};
use crate::storage::{Change, RowIds, TableWriter};

pub(super) async fn retype(
    context: &Context,
    Retype { target, copies, identities }: Retype,
) -> Result<Outcome> {
    if let Some((column, pairs)) = identities {
        check_identities(context, &column, *pairs).await?;
    }
    let mut changes = Vec::new();
    for (subtable, into, rows) in copies {
        let query = Query::new(context, rows, Vec::new()).await?;
        let writer = || context.writer(target.persistence, into.clone());
        let mut all = writer();
        for share in query.drain(|| Ok(Share { table: into.clone(), writer: writer() })).await? {
            all.extend(share.writer)?;
        }
        changes.push(Change { subtable, deleted: RowIds::new(), written: all.finish()? });
    }
    check_keys(context, &target.table, &RowIds::new(), &changes[0].written).await?;
    context.transaction.modify(target.persistence, Some(&target.seen), &target.table, changes)?;
    Ok(Outcome::Done)
}

/// Two keys that became one would mix their histories.
async fn check_identities(context: &Context, column: &str, pairs: LogicalPlan) -> Result<()> {
    let mut counts = Vec::new();
    for columns in [&[0, 1][..], &[0], &[1]] {
        let distinct = LogicalPlanBuilder::from(pairs.clone()).select(columns.iter().copied())?.distinct()?;
        counts.push(start(context, distinct).await?.count().await?);
    }
    if counts.iter().any(|count| *count != counts[0]) {
        return Err(Error::data(format!(
            "column {column} identifies rows, so each of its values must get a new one of its own"
        )));
    }
    Ok(())
}

struct Share {
    table: Arc<Table>,
    writer: TableWriter,
}

impl Sink for Share {
    fn take(&mut self, batch: &RecordBatch) -> Result<()> {
        let fit = |(column, values): (&Column, &ArrayRef)| {
            let converted = cast_exactly(values, &column.data_type.to_arrow());
            converted.map_err(|error| {
                error.context(format!("column {}", column.name)).advice("USING can say what it becomes")
            })
        };
        self.writer
            .write(&self.table.columns.iter().zip(batch.columns()).map(fit).collect::<Result<Vec<_>>>()?)
    }

    fn finish(&mut self) -> Result<()> {
        self.writer.close_file()
    }
}
