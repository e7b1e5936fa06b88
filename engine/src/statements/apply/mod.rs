//! `APPLY CHANGES` and `APPLY SNAPSHOT`.
//!
//! A key's rows are a function of the set of its events, which is why order and replay cannot matter. A load finds the
//! keys that it touches, gathers their old and new events, computes their rows afresh, and writes the difference.

mod calendar;
mod chunk;
mod columns;
mod events;
mod fold;
mod intake;
mod load;
mod plans;
mod rules;
mod source;
mod stage;
mod touched;
mod versions;

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array};

use super::{Context, Outcome, Query};
use crate::dialect::{Apply, DeleteCap};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::{Change, Snapshot, Table, check_keys};
use calendar::Calendar;
use fold::{Counts, Fold};
use intake::{Intake, take_in};
use load::Load;

pub(super) async fn apply(context: &Context, snapshot: &Snapshot, statement: Apply) -> Result<Outcome> {
    let (is_preview, cap, allows_empty) =
        (statement.is_preview, statement.clauses.max_delete, statement.clauses.allows_empty);
    let (mut load, source) = Load::plan(context, snapshot, statement)?;
    load.take_over(context).await?;
    let Intake { staged, accepted: source_rows, rejected, has_unknown_key } =
        take_in(context, &load, source).await?;
    let mut notices = std::mem::take(&mut load.notices);
    load.spares_absent = has_unknown_key;

    let mut calendar = None;
    if load.rules.from_snapshots {
        if source_rows == 0 && rejected.rows > 0 {
            notices.push(format!("every row was rejected, so nothing was deleted from {}", load.table.name));
        } else if source_rows == 0 && (load.is_scoped || !allows_empty) {
            let remedy =
                if load.is_scoped { "it has no scope" } else { "ALLOW EMPTY would delete every row" };
            notices.push(format!(
                "the source is empty, so nothing was deleted from {}; {remedy}",
                load.table.name
            ));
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
    if counts.kept_absent > 0 {
        let kept = counts.kept_absent;
        notices.push(format!(
            "{kept} of the keys that the source lacks stay, since another snapshot of this date has them"
        ));
    }
    if counts.spared > 0 {
        let spared = counts.spared;
        notices.push(format!(
            "{spared} of the keys that the source lacks stay, since a rejected row has no legible key"
        ));
    }
    match check_cap(cap, &counts, source_rows) {
        Err(refusal) if is_preview => notices.push(refusal.to_string()),
        checked => checked.map_err(|error| error.context(format!("table {}", load.table.name)))?,
    }

    let is_void = load.rules.from_snapshots && calendar.is_none() && load.seen.is_some();
    if !is_preview && !is_void {
        if let Some(calendar) = calendar.filter(|_| load.keeps_record) {
            changes.push(calendar.additions(context, &load, &query.task)?);
        }
        let mut table = Table::clone(&load.table);
        table.history.iter_mut().for_each(|history| history.next_key = next_key);
        let Change { deleted, written, .. } = &changes[0];
        check_keys(context.transaction.store(), &load.table, deleted, written).await?;
        context.transaction.modify(load.scope, load.seen.as_deref(), &table, changes)?;
    }
    let rejected_rows = rejected.rows;
    notices.extend(rejected.keep(context)?);
    report(context, &counts, [source_rows, rejected_rows], is_preview, notices)
}

fn check_cap(cap: Option<DeleteCap>, counts: &Counts, source_rows: u64) -> Result<()> {
    // A source row that was never folded is equal to one that stands.
    let (absent, standing) = (counts.absent, counts.standing + source_rows - counts.incoming);
    let limit = match cap {
        Some(DeleteCap::Rows(rows)) if absent > rows => rows.to_string(),
        Some(DeleteCap::Percent(percent)) if 100.0 * absent as f64 > percent * standing as f64 => {
            format!("{percent} PERCENT")
        }
        _ => return Ok(()),
    };
    Err(Error::data(format!(
        "the snapshot would delete {absent} of {standing} rows, which is more than MAX DELETE {limit}; the first has {}",
        counts.first_absent
    )))
}

fn report(
    context: &Context,
    counts: &Counts,
    [source_rows, rejected]: [u64; 2],
    is_preview: bool,
    notices: Vec<String>,
) -> Result<Outcome> {
    let Counts { inserted, updated, closed, deleted, effective, .. } = *counts;
    let figures = [
        ("inserted", inserted),
        ("updated", updated),
        ("closed", closed),
        ("deleted", deleted),
        ("unchanged", source_rows - effective),
        ("rejected", rejected),
    ];
    let column = |(name, count): (&'static str, u64)| {
        (name, Arc::new(Int64Array::from(vec![count as i64])) as ArrayRef)
    };
    let changed = if is_preview { 0 } else { inserted + updated + closed + deleted };
    Ok(Outcome::Report { counts: Query::of_columns(context, figures.map(column).into())?, changed, notices })
}
