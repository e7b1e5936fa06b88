//! `APPLY CHANGES` and `APPLY SNAPSHOT`.
//!
//! A key's rows are a function of the set of its events, which is why order and replay cannot matter. A load finds the
//! keys that it touches, gathers their old and new events, computes their rows afresh, and writes the difference.

mod calendar;
mod chunk;
mod counts;
mod events;
mod fold;
mod intake;
mod output;
mod stage;
mod suspects;
mod take_over;
mod touched;
mod versions;

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::logical_expr::LogicalPlan;

use super::context::Context;
use super::loads::record_load;
use super::outcome::Outcome;
use super::query::Query;
use crate::bind::Load;
use crate::catalog::{LoadCounts, Table};
use crate::common::{Error, ErrorKind, Result};
use crate::execute::keys::check_keys;
use crate::execute::plans::{column, scan, start};
use crate::storage::Change;
use crate::syntax::Cap;
use calendar::Calendar;
use counts::Counts;
use fold::Fold;
use intake::{Intake, take_in};
use take_over::take_over;

pub(super) async fn apply(context: &Context, mut load: Load, source: LogicalPlan) -> Result<Outcome> {
    let Load { is_preview, allows_empty, max_delete, max_change, .. } = load;
    let name = load.table.name.clone();
    let guard = |verdict: Result<()>| match verdict {
        Err(refusal) if is_preview => {
            context.notice(refusal.to_string());
            Ok(())
        }
        verdict => verdict.map_err(|error| error.context(format!("table {name}"))),
    };
    take_over(&mut load, context).await?;
    let Intake { staged, accepted: source_rows, rejected, has_unknown_key } =
        take_in(context, &load, source).await?;
    guard(rejected.check(source_rows))?;
    load.spares_absent = has_unknown_key;
    let mut calendar = None;
    if load.rules.from_snapshots && (source_rows > 0 || rejected.rows == 0) {
        if source_rows == 0 && (load.is_scoped || !allows_empty) {
            let remedy =
                if load.is_scoped { "it has no scope" } else { "ALLOW EMPTY would delete every row" };
            context.notice(format!("the source is empty, so nothing was deleted from {name}; {remedy}"));
        } else {
            calendar = Some(Arc::new(Calendar::read(context, &load, &staged.table).await?));
        }
    }
    let entries = touched::entries(context, &load, &staged.table, calendar.as_deref()).await?;
    let load = Arc::new(load);
    let query = Query::new(context, entries, Vec::new()).await?;
    let folds = query
        .drain(|| Ok(Fold::new(context, &query.task, load.clone(), calendar.clone(), is_preview)))
        .await?;
    let Ok([fold]) = <[Fold; 1]>::try_from(folds) else {
        return Err(Error::new(ErrorKind::Internal, "a sort gave several partitions"));
    };
    let (counts, next_key, mut changes) = fold.into_changes()?;
    tell_of(context, &name, &counts);
    guard(check_deletes(max_delete, &counts, source_rows))?;
    if let Some(cap) = max_change {
        guard(check_changes(cap, &counts, live_keys(context, &load).await?))?;
    }
    let Counts { inserted, updated, closed, deleted, effective, .. } = counts;
    let figures = LoadCounts {
        inserted,
        updated,
        closed,
        deleted,
        unchanged: source_rows - effective,
        rejected: rejected.rows,
    };
    let is_void = load.rules.from_snapshots && calendar.is_none() && load.seen.is_some();
    if !is_preview && !is_void {
        if let Some(calendar) = calendar.filter(|_| load.keeps_record) {
            changes.push(calendar.additions(context, &load, &query.task)?);
        }
        let mut table = Table::clone(&load.table);
        table.history.iter_mut().for_each(|history| history.next_key = next_key);
        let Change { deleted, written, .. } = &changes[0];
        check_keys(context, &load.table, deleted, written).await?;
        context.transaction.modify(load.persistence, load.seen.as_deref(), &table, changes)?;
        let is_dated = load.rules.from_snapshots && load.keeps_record;
        let as_of = is_dated
            .then(|| array_value_to_string(&load.date.to_array()?, 0).map_err(Error::from))
            .transpose()?;
        record_load(context, (load.persistence, &table), as_of, figures)?;
    }
    rejected.keep(context)?;
    let figure = |(name, count): (_, u64)| (name, Arc::new(Int64Array::from(vec![count as i64])) as ArrayRef);
    let changed = if is_preview { 0 } else { counts.changed_rows() };
    Ok(Outcome::Report { counts: Query::of_columns(context, figures.named().map(figure).into())?, changed })
}

fn tell_of(context: &Context, table: &str, Counts { kept_absent, spared, retired, .. }: &Counts) {
    let notices = [
        (
            kept_absent,
            "of the keys that the source lacks stay, since another snapshot of this date has them".into(),
        ),
        (spared, "of the keys that the source lacks stay, since a rejected row has no legible key".into()),
        (
            retired,
            format!("of the versions are gone; retired_keys('{table}') gives the sk that stands for each"),
        ),
    ];
    notices
        .iter()
        .filter(|(count, _)| **count > 0)
        .for_each(|(count, rest)| context.notice(format!("{count} {rest}")));
}

fn check_deletes(cap: Option<Cap>, counts: &Counts, source_rows: u64) -> Result<()> {
    // A source row that was never folded is equal to one that stands.
    let absent = counts.absent;
    let standing = counts.standing + source_rows - counts.incoming;
    let Some(cap) = cap.filter(|cap| cap.is_exceeded(absent, standing)) else { return Ok(()) };
    Err(Error::data(format!(
        "the snapshot would delete {absent} of {standing} rows, which is more than MAX DELETE {cap}; the first has {}",
        counts.first_absent
    )))
}

fn check_changes(cap: Cap, counts: &Counts, keys: u64) -> Result<()> {
    let changed = counts.changed_keys.saturating_sub(counts.absent);
    if !cap.is_exceeded(changed, keys) {
        return Ok(());
    }
    Err(Error::data(format!(
        "the load would change {changed} of {keys} keys, which is more than MAX CHANGE {cap}"
    )))
}

async fn live_keys(context: &Context, load: &Load) -> Result<u64> {
    let Some([.., is_current]) = load.bookkeeping else { return Ok(load.table.live_rows()) };
    start(context, scan(context, &load.table, None)?.filter(column(is_current))?).await?.count().await
}
