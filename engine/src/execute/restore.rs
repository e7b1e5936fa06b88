//! `RESTORE TABLE`: a new commit that names the files of an earlier one.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::JoinType;
use datafusion::execution::FunctionRegistry;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder as Plan, cast, try_cast};

use super::context::Context;
use super::loads::record_load;
use super::outcome::Outcome;
use super::plans::{column, find, join_as, pick, scan, store, without};
use crate::bind::numbered;
use crate::catalog::{Entry, History, LoadCounts, LoadKind, Part, Persistence, Subtable, Table, tables_in};
use crate::common::{Error, Result};
use crate::storage::Change;

pub(super) async fn restore(
    context: &Context,
    name: String,
    seen: Option<Arc<Table>>,
    version: u64,
) -> Result<Outcome> {
    let then = context.transaction.store().snapshot_at(version)?;
    let is_same = |table: &&Arc<Table>| seen.as_ref().is_some_and(|seen| seen.id == table.id);
    let in_version = |error: Error| error.context(format!("version {version}"));
    if let Some(erased) = then.given_up.iter().find(is_same) {
        return Err(in_version(then.not_found("table", &erased.name)));
    }
    let old = match (tables_in(&then.stored).find(is_same), then.find(&name)) {
        (Some(table), _) | (None, Some((_, Entry::Table(table)))) if table.view.is_none() => table.clone(),
        _ => return Err(in_version(then.not_found("table", &name))),
    };
    if let Some(other) =
        tables_in(&context.transaction.snapshot()?.stored).find(|it| it.id == old.id && it.name != name)
    {
        return Err(Error::sql(format!(
            "what was table {} in version {version} is now called {}",
            old.name, other.name
        )));
    }
    let mut table = Table { name: seen.as_ref().map_or(old.name.clone(), |_| name), ..Table::clone(&old) };
    let next_key = highest_key(context, &old, seen.as_deref())?;
    match &mut table.history {
        Some(history) => history.next_key = next_key.unwrap_or(history.next_key),
        None => table.inherited_key = next_key,
    }
    let mut changes = Vec::new();
    if let Some(now) = &seen
        && let (Some(ours), Some(theirs)) =
            (versions_of(context, now, &old)?, versions_of(context, &old, &old)?)
    {
        changes.push(retire(context, &mut table, now, ours, theirs).await?);
    }
    context.transaction.restore(seen.as_ref(), &table, changes, then.pin.clone())?;
    let counts = LoadCounts {
        inserted: table.live_rows(),
        deleted: seen.map_or(0, |it| it.live_rows()),
        ..LoadCounts::default()
    };
    record_load(
        context,
        (Persistence::Stored, &table),
        true,
        LoadKind::Restore,
        (Some(format!("version {version}")), false),
        counts,
    )?;
    Ok(Outcome::Done)
}

/// A table that has been dropped since may have gone further than both.
fn highest_key(context: &Context, old: &Table, now: Option<&Table>) -> Result<Option<i64>> {
    let mut highest = old.next_key().max(now.and_then(Table::next_key));
    if now.is_none_or(|now| now.id != old.id) {
        let look = |table: &Table| highest = highest.max(table.next_key().filter(|_| table.id == old.id));
        context.transaction.store().each_table_ever(look)?;
    }
    Ok(highest)
}

/// Each version's `sk`, start, end and key, in the types of `like`. `None` unless both are type 2 histories with the same keys.
fn versions_of(context: &Context, table: &Arc<Table>, like: &Table) -> Result<Option<Plan>> {
    let rules =
        |table: &Table| table.history.as_ref().map(|it| it.rules.clone()).filter(|it| it.keeps_versions);
    let (Some(ours), Some(theirs)) = (rules(table), rules(like)) else { return Ok(None) };
    if ours.keys != theirs.keys {
        return Ok(None);
    }
    let positions = |table: &Table| -> Result<Vec<usize>> {
        let own = History::BOOKKEEPING[..3].iter().map(|name| table.column_position(name));
        own.chain(table.stored_positions(&ours.keys).into_iter().map(Ok)).collect()
    };
    let value = |(at, other): (usize, usize)| try_cast(column(at), like.columns[other].data_type.to_arrow());
    let mut values: Vec<Expr> = positions(table)?.into_iter().zip(positions(like)?).map(value).collect();
    values[0] = cast(values[0].clone(), DataType::Int64);
    Ok(Some(scan(context, table, None)?.project(numbered(values))?))
}

/// Facts may hold any `sk` that the table has had. So today's list stays, without those that come back, and each version
/// that goes is succeeded by the first within its time.
async fn retire(
    context: &Context,
    table: &mut Table,
    now: &Table,
    going: Plan,
    coming: Plan,
) -> Result<Change> {
    let list = |table: &Table| {
        table.history.as_ref().map(|it| Arc::new(table.subtable(Subtable::Retired, &it.rules)))
    };
    let retired = list(now).ok_or_else(|| Error::sql("the table has no history"))?;
    table.parts_of(Subtable::Retired).into_iter().for_each(|parts| parts.clone_from(&retired.parts));
    let deleted = find(context, &retired, &[0], &pick(coming.clone(), [0])?).await?;

    let width = going.schema().fields().len();
    let keys: Vec<_> = (3..width).collect();
    let overlap = column(1).lt(column(width + 2)).and(column(width + 1).lt(column(2)));
    let gone = without(going, &[0], coming.clone(), &[0])?;
    let pairs = join_as(JoinType::Left, (gone, &keys), (coming, &keys), Some(overlap))?;
    let first = context.session.udaf("min_by")?.call(vec![column(width), column(width + 1)]);
    let written = store(context, pairs.aggregate([column(0)], [first])?, &retired).await?;
    if let gone @ 1.. = written.parts.iter().map(Part::rows).sum::<u64>() {
        context.notice(format!(
            "{gone} of the versions are gone; retired_keys('{}') gives the sk that stands for each",
            table.name
        ));
    }
    Ok(Change { subtable: Subtable::Retired, deleted, written })
}
