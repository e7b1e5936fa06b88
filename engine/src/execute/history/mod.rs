//! `APPLY CHANGES`, `APPLY SNAPSHOT` and `WITHDRAW`.
//!
//! A key's rows are a function of the set of its events, which is why order and replay cannot matter. A load finds the
//! keys that it touches, gathers their old and new events, computes their rows afresh, and writes the difference.
//! To mend a history is the same, but that some old events are left out.

mod calendar;
mod caps;
mod chunk;
mod counts;
mod dates;
mod event;
mod fold;
mod intake;
mod output;
mod snapshots;
mod stage;
mod suspects;
mod take_over;
mod timeline;
mod touched;
mod versions;

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::LogicalPlan;

use super::context::Context;
use super::loads::record_load;
use super::outcome::Outcome;
use super::query::Query;
use crate::bind::Load;
use crate::catalog::{LoadCounts, LoadKind, Subtable, Table};
use crate::common::{Error, ErrorKind, Result};
use crate::execute::keys::check_keys;
use crate::storage::Change;
use calendar::Calendar;
use caps::check_caps;
use counts::Counts;
use dates::{shown, snapshot_dates};
use fold::Fold;
use intake::take_in;
use take_over::take_over;

pub(super) async fn apply(context: &Context, mut load: Load, source: LogicalPlan) -> Result<Outcome> {
    let Load { is_preview, allows_empty, .. } = load;
    let name = load.table.name.clone();
    let in_table = |error: Error| error.context(format!("table {name}"));
    let refuse = |refusal: Error| {
        if !is_preview {
            return Err(in_table(refusal));
        }
        context.notice(refusal.to_string());
        Ok(())
    };
    take_over(&mut load, context).await?;
    let intake = take_in(context, &load, source).await?;
    let source_rows = intake.accepted;
    intake.rejected.check(source_rows).or_else(refuse)?;
    let mut dates = Vec::new();
    if load.rules.from_snapshots && (source_rows > 0 || intake.rejected.rows == 0) {
        if source_rows == 0 && (load.is_scoped || load.date.is_none() || !allows_empty) {
            let remedy = match (load.is_scoped, &load.date) {
                (true, _) => "it has no scope",
                (_, None) => "it has no date",
                _ => "ALLOW EMPTY would delete every row",
            };
            context.notice(format!("the source is empty, so nothing was deleted from {name}; {remedy}"));
        } else {
            dates = snapshot_dates(context, &load, &intake).await.map_err(in_table)?;
        }
    }
    let load = Arc::new(load);
    let (folded, counts) = Folded::of(context, &load, &intake.staged.table, &dates).await?;
    check_caps(context, &load, folded.calendar.as_deref(), &counts, source_rows)
        .await?
        .into_iter()
        .try_for_each(refuse)?;
    let figures = LoadCounts {
        unchanged: source_rows - counts.effective,
        rejected: intake.rejected.rows,
        ..figures(&counts)
    };
    if !is_preview {
        let is_void = load.rules.from_snapshots && dates.is_empty() && load.seen.is_some();
        let has_changed = !is_void && folded.keep(context, &load).await?;
        let (kind, as_of) = match &dates[..] {
            [(only, _)] => (LoadKind::Snapshot, load.keeps_record.then(|| shown(only))),
            [(first, _), .., (last, _)] => {
                (LoadKind::Backfill, Some(format!("{} to {}", shown(first), shown(last))))
            }
            [] => (LoadKind::Load, None),
        };
        let files = context.findings.files().len();
        let is_partial = counts.kept_absent > 0 || dates.len() > 1 && files > 1 && files != dates.len();
        record_load(
            context,
            (load.persistence, &load.table),
            has_changed,
            kind,
            (as_of, is_partial),
            figures,
        )?;
    }
    intake.rejected.keep(context)?;
    report(context, figures, if is_preview { 0 } else { counts.changed_rows() })
}

pub(super) async fn withdraw(context: &Context, load: Load) -> Result<Outcome> {
    let load = Arc::new(load);
    let no_source = Arc::new(load.subtable(Subtable::Events).emptied());
    let dates: Vec<_> =
        load.date.iter().filter(|_| load.rules.from_snapshots).map(|date| (date.clone(), false)).collect();
    let (folded, counts) = Folded::of(context, &load, &no_source, &dates).await?;
    let has_changed = folded.keep(context, &load).await?;
    let moment = load.date.as_ref().map(shown).unwrap_or_default();
    if !has_changed {
        context.notice(format!("table {} has nothing to withdraw as of {moment}", load.table.name));
    }
    record_load(
        context,
        (load.persistence, &load.table),
        has_changed,
        LoadKind::Withdraw,
        (Some(moment), false),
        figures(&counts),
    )?;
    report(context, figures(&counts), counts.changed_rows())
}

pub(super) fn report(context: &Context, figures: LoadCounts, changed: u64) -> Result<Outcome> {
    let figure = |(name, count): (_, u64)| (name, Arc::new(Int64Array::from(vec![count as i64])) as ArrayRef);
    Ok(Outcome::Report { counts: Query::of_columns(context, figures.named().map(figure).into())?, changed })
}

/// What a load would change, written and not yet known to the transaction.
struct Folded {
    calendar: Option<Arc<Calendar>>,
    next_key: i64,
    changes: Vec<Change>,
}

impl Folded {
    async fn of(
        context: &Context,
        load: &Arc<Load>,
        source: &Arc<Table>,
        dates: &[(ScalarValue, bool)],
    ) -> Result<(Self, Counts)> {
        let calendar = match dates {
            [] => None,
            _ => Some(Arc::new(Calendar::read(context, load, source, dates).await?)),
        };
        let entries = touched::entries(context, load, source, calendar.as_deref()).await?;
        let query = Query::new(context, entries, Vec::new()).await?;
        let folds = query.drain(|| Ok(Fold::new(context, load.clone(), calendar.clone()))).await?;
        let Ok([fold]) = <[Fold; 1]>::try_from(folds) else {
            return Err(Error::new(ErrorKind::Internal, "a sort gave several partitions"));
        };
        let (counts, next_key, changes) = fold.into_changes()?;
        tell_of(context, &load.table.name, &counts);
        Ok((Self { calendar, next_key, changes }, counts))
    }

    /// Tells whether it has changed anything.
    async fn keep(mut self, context: &Context, load: &Load) -> Result<bool> {
        if let Some(calendar) = self.calendar.filter(|_| load.keeps_record) {
            self.changes.push(calendar.change(context, load)?);
        }
        let mut table = Table::clone(&load.table);
        table.history.iter_mut().for_each(|history| history.next_key = self.next_key);
        let Change { deleted, written, .. } = &self.changes[0];
        check_keys(context, &load.table, deleted, written).await?;
        context.transaction.modify(load.persistence, load.seen.as_ref(), &table, self.changes)
    }
}

fn figures(&Counts { inserted, updated, closed, deleted, .. }: &Counts) -> LoadCounts {
    LoadCounts { inserted, updated, closed, deleted, ..LoadCounts::default() }
}

fn tell_of(context: &Context, table: &str, Counts { kept_absent, spared, retired, .. }: &Counts) {
    let notices = [
        (kept_absent, "of the keys that the source lacks stay, since another snapshot of this date has them; ON CONFLICT REPLACE would replace that".into()),
        (spared, "of the keys that the source lacks stay, since a rejected row has no legible key".into()),
        (retired, format!("of the versions are gone; retired_keys('{table}') gives the sk that stands for each")),
    ];
    notices
        .iter()
        .filter(|(count, _)| **count > 0)
        .for_each(|(count, rest)| context.notice(format!("{count} {rest}")));
}
