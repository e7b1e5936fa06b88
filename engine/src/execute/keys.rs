//! Enforcing `PRIMARY KEY` and `UNIQUE`.
//!
//! There is no index. One query looks for a key that the new rows repeat, and another for one that they share with the old rows.
//! As queries they keep to the memory limit, and the second skips the row groups that lie outside the range of the new keys.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::datatypes::UInt64Type;
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::functions_aggregate::expr_fn::count;
use datafusion::logical_expr::{LogicalPlanBuilder as Plan, lit};

use super::context::Context;
use super::plans::{collect, column, join, pick, scan, start};
use super::query::Sink;
use crate::bind::value_name;
use crate::catalog::{Key, Table};
use crate::common::{Error, Result};
use crate::storage::{RowIds, Written};

/// Fails if a row of `written` repeats a key of another, or of a row of `table` that is not `deleted`.
pub(super) async fn check_keys(
    context: &Context,
    table: &Arc<Table>,
    deleted: &RowIds,
    written: &Written,
) -> Result<()> {
    for key in table.keys.iter().filter(|_| !written.parts.is_empty()) {
        let added = written.as_table(table);
        let mut offender = None;
        if added.live_rows() > 1 {
            offender = repeated_key(context, &added, key).await?;
        }
        if offender.is_none() && table.live_rows() > deleted.len() {
            offender = shared_key(context, table, deleted, &added, key).await?;
        }
        if let Some(row) = offender {
            let shown = describe_row(table, &key.columns, row.columns(), 0)?;
            return Err(Error::constraint(format!(
                "two rows of {} would have {shown}, which breaks its {} constraint",
                table.name,
                key.kind()
            )));
        }
    }
    Ok(())
}

/// A key with a NULL equals no other, and is left out.
fn known_keys(context: &Context, table: &Arc<Table>, key: &Key) -> Result<Plan> {
    let keys = pick(scan(context, table, None)?, key.columns.iter().copied())?;
    let is_known =
        (0..key.columns.len()).fold(lit(true), |all, position| all.and(column(position).is_not_null()));
    Ok(keys.filter(is_known)?)
}

/// The lowest.
async fn repeated_key(context: &Context, added: &Arc<Table>, key: &Key) -> Result<Option<RecordBatch>> {
    let width = key.columns.len();
    let plan = known_keys(context, added, key)?
        .aggregate((0..width).map(column), [count(lit(1_i64)).alias(value_name(width))])?
        .filter(column(width).gt(lit(1_i64)))?
        .sort((0..width).map(|position| column(position).sort(true, false)))?
        .limit(0, Some(1))?;
    Ok(Some(collect(context, plan).await?).filter(|found| found.num_rows() > 0))
}

async fn shared_key(
    context: &Context,
    table: &Arc<Table>,
    deleted: &RowIds,
    added: &Arc<Table>,
    key: &Key,
) -> Result<Option<RecordBatch>> {
    let row_id = key.columns.len();
    let positions: Vec<_> = (0..row_id).collect();
    let old = pick(scan(context, table, None)?, key.columns.iter().copied().chain([table.columns.len()]))?;
    let pairs = join(old, &positions, known_keys(context, added, key)?, &positions)?;
    let query = start(context, pick(pairs, 0..=row_id)?).await?;
    let deleted = Arc::new(deleted.clone());
    let searches = query.drain(|| Ok(FirstLiveRow { deleted: deleted.clone(), row_id, found: None })).await?;
    Ok(searches.into_iter().find_map(|search| search.found))
}

struct FirstLiveRow {
    deleted: Arc<RowIds>,
    /// The position of that column.
    row_id: usize,
    found: Option<RecordBatch>,
}

impl Sink for FirstLiveRow {
    fn take(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.found.is_none() {
            let ids = batch.column(self.row_id).as_primitive::<UInt64Type>().values();
            self.found = ids.iter().position(|&id| !self.deleted.contains(id)).map(|row| batch.slice(row, 1));
        }
        Ok(())
    }
}

/// As in `id = 1, shop = north`. `values` holds the columns at `positions`.
pub(super) fn describe_row(
    table: &Table,
    positions: &[usize],
    values: &[ArrayRef],
    row: usize,
) -> Result<String> {
    let field = |(&position, array): (&usize, &ArrayRef)| {
        let value = if array.is_null(row) { "NULL".into() } else { array_value_to_string(array, row)? };
        Ok(format!("{} = {value}", table.columns[position].name))
    };
    Ok(positions.iter().zip(values).map(field).collect::<Result<Vec<_>>>()?.join(", "))
}
