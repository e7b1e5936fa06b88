//! All that a history holds of the keys that match.

use std::sync::Arc;

use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder as Plan};

use crate::catalog::{Rules, Subtable, Table};
use crate::common::{Error, Result};
use crate::execute::context::Context;
use crate::execute::keys::describe_row;
use crate::execute::plans::{collect, column, find, join, pick, row_ids, scan, without};
use crate::storage::RowIds;

/// The table's own rows come first. `events` gives the ids of those that match.
pub(super) async fn with_record(
    context: &Context,
    table: &Arc<Table>,
    rules: &Rules,
    rows: RowIds,
    events: Option<LogicalPlan>,
) -> Result<Vec<(Subtable, RowIds)>> {
    let [record, calendar] =
        [Subtable::Events, Subtable::Snapshots].map(|it| Arc::new(table.subtable(it, rules)));
    let [in_rows, in_record] = [table, &record].map(|it| it.stored_positions(&rules.keys));
    let mut keys = pick(scan(context, table, Some(&rows))?, in_rows.clone())?;
    if let Some(events) = events {
        let matching = scan(context, &record, Some(&row_ids(context, Plan::from(events), 0).await?))?;
        let others = without(matching, &in_record, keys.clone(), &(0..in_rows.len()).collect::<Vec<_>>())?;
        // A user sees only the rows, and may mean a key for what it once was, or not.
        let with_rows = join(others.clone(), &in_record, scan(context, table, None)?, &in_rows)?;
        let example = collect(context, pick(with_rows, in_record.clone())?.limit(0, Some(1))?).await?;
        if example.num_rows() > 0 {
            return Err(Error::data(format!(
                "no row of {} with {} matches, but earlier values of it do, which the history's record holds; name the keys to erase",
                table.name,
                describe_row(table, &in_rows, example.columns(), 0)?
            )));
        }
        keys = keys.union(pick(others, in_record.clone())?.build()?)?;
    }
    let keys = keys.distinct()?;
    let rows = find(context, table, &in_rows, &keys).await?;
    let events = find(context, &record, &in_record, &keys).await?;

    // A scope that only these keys have had is one of their values.
    let mut scopes = RowIds::new();
    if !rules.scope.is_empty() {
        let own: Vec<_> = (2..calendar.columns.len()).collect();
        let mut unused = scan(context, &calendar, None)?.filter(column(1).is_false())?;
        for (holder, erased) in [(table, &rows), (&record, &events)] {
            let all = row_ids(context, scan(context, holder, None)?, holder.columns.len()).await?;
            let remaining = scan(context, holder, Some(&(all - erased)))?;
            let remaining = pick(remaining, holder.stored_positions(&rules.scope))?.distinct()?;
            unused = without(unused, &own, remaining, &(0..own.len()).collect::<Vec<_>>())?;
        }
        scopes = row_ids(context, unused, calendar.columns.len()).await?;
    }
    Ok(vec![(Subtable::Rows, rows), (Subtable::Events, events), (Subtable::Snapshots, scopes)])
}
