//! Brings one view up to date, in files that the transaction does not know of yet.

use std::sync::Arc;

use super::dependents::check_does_not_read_itself;
use super::difference::difference;
use super::key_maps::carried_over;
use super::recipe::Recipe;
use super::run::{Recomputed, Run};
use super::survey::Survey;
use crate::catalog::{Column, MaterializedView, Part, Snapshot, Subtable, Table};
use crate::common::{Error, ErrorKind, Result};
use crate::execute::context::Context;
use crate::execute::plans::{scan, store};
use crate::storage::{Change, Difference, Rewrite, RowIds};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reason {
    Changes,
    Full,
    /// No file may be left that holds a deleted row.
    Erasure,
}

pub(super) struct Updated {
    pub rewrite: Option<Rewrite>,
    pub method: &'static str,
    /// Rows inserted and deleted, as users see them.
    pub counts: [u64; 2],
}

pub(super) fn in_view(error: Error, name: &str) -> Error {
    error.without_position().context(format!("materialized view {name}"))
}

/// A view that replaces another goes on with its surrogate keys.
pub(super) async fn first_rows(
    context: &Context,
    snapshot: &Snapshot,
    name: String,
    sql: String,
    replaced: Option<&Arc<Table>>,
) -> Result<Rewrite> {
    if replaced.is_some() {
        check_does_not_read_itself(&name, &sql, snapshot).map_err(|error| in_view(error, &name))?;
    }
    let recipe = Recipe::of(context, snapshot, &name, &sql)?;
    let keys = replaced.and_then(|it| it.view.as_ref()).map(|it| it.keys.clone()).unwrap_or_default();
    let view = Some(MaterializedView { sql, keys, ..MaterializedView::default() });
    let mut table = defined(context, &Table { view, ..Table::new(name, recipe.columns.clone())? }, &recipe)?;
    let recomputed = Run::everything(context, &recipe, &table).await?;
    let (changes, _) = write(context, None, &mut table, recomputed).await?;
    recipe.pass_on_notices(context);
    context.transaction.refreshed(replaced, &table, changes, true)
}

pub(super) async fn update(
    context: &Context,
    snapshot: &Snapshot,
    seen: &Arc<Table>,
    reason: Reason,
) -> Result<Updated> {
    refresh(context, snapshot, seen, reason).await.map_err(|error| in_view(error, &seen.name))
}

async fn refresh(
    context: &Context,
    snapshot: &Snapshot,
    seen: &Arc<Table>,
    reason: Reason,
) -> Result<Updated> {
    let view = seen.view.clone().unwrap_or_default();
    check_does_not_read_itself(&seen.name, &view.sql, snapshot)?;
    let recipe = Recipe::of(context, snapshot, &seen.name, &view.sql)?;
    if recipe.reads_past && reason == Reason::Erasure {
        return Err(Error::sql("it reads earlier versions, which would bring the rows back"));
    }
    let mut table = defined(context, seen, &recipe)?;
    let mut done = None;
    if reason != Reason::Full {
        let survey = Survey::of(context.transaction.store(), &view, &recipe)?;
        let is_as_noted =
            || recipe.tables.values().all(|it| view.sources.iter().any(|state| it.is_in(state)));
        let full_since = match survey.full_since.clone() {
            _ if !survey.is_stale && is_as_noted() && reason == Reason::Changes => {
                return Ok(Updated { rewrite: None, method: "none", counts: [0, 0] });
            }
            _ if !survey.is_stale => {
                done = Some(("none", (Vec::new(), [0, 0])));
                None
            }
            Some(why) => Some(why),
            None => match incrementally(context, &recipe, seen, &mut table, &survey).await {
                Ok(Some(written)) => {
                    done = Some(("incremental", written));
                    None
                }
                Ok(None) => Some("that is cheaper, with most of its rows touched".into()),
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                // It also evaluates the old rows, and holds more in memory. A fault of the query comes again below.
                Err(error) => Some(format!("an incremental refresh failed: {error}")),
            },
        };
        full_since
            .into_iter()
            .for_each(|why| context.notice(format!("{} is recomputed in full, since {why}", seen.name)));
    }
    let (method, (changes, counts)) = match done {
        Some(done) => done,
        None => {
            let recomputed = Run::everything(context, &recipe, &table).await?;
            ("full", write(context, Some(seen), &mut table, recomputed).await?)
        }
    };
    recipe.pass_on_notices(context);
    let purges = reason == Reason::Erasure;
    let changes = if purges { with_every_subtable(changes, &table) } else { changes };
    Ok(Updated {
        rewrite: Some(context.transaction.refreshed(Some(seen), &table, changes, purges)?),
        method,
        counts,
    })
}

async fn incrementally(
    context: &Context,
    recipe: &Recipe,
    seen: &Arc<Table>,
    table: &mut Table,
    survey: &Survey,
) -> Result<Option<Written>> {
    let Some(recomputed) = Run::touched(context, recipe, table, &survey.changes).await? else {
        return Ok(None);
    };
    write(context, Some(seen), table, recomputed).await.map(Some)
}

/// The view with the columns and the record that the recipe calls for. It keeps the rows and keys that still fit them.
fn defined(context: &Context, seen: &Table, recipe: &Recipe) -> Result<Table> {
    let old = seen.view.clone().unwrap_or_default();
    Table::new(seen.name.clone(), recipe.columns.clone())?;
    // No name of a user's can be like these.
    let name = |at: usize| format!("hidden#{at}#{:016x}", seen.id);
    let hidden: Vec<_> =
        recipe.hidden.iter().enumerate().map(|(at, it)| Column::new(name(at), it.clone())).collect();
    let fits = seen.columns == recipe.columns && old.hidden == hidden;

    let (keys, has_lost_keys) = carried_over(old.keys, &recipe.key_maps);
    if has_lost_keys {
        context.notice(format!("{} has other partitions now, which get new surrogate keys", seen.name));
    }
    let sources = recipe.tables.values().map(|table| table.state()).collect();
    let view =
        Some(MaterializedView { sql: old.sql, fingerprint: recipe.fingerprint, sources, hidden, keys });
    let parts = if fits { seen.parts.clone() } else { Vec::new() };
    Ok(Table { view, ..seen.holding(recipe.columns.clone(), parts) })
}

/// With the counts of rows inserted and deleted.
type Written = (Vec<Change>, [u64; 2]);

async fn write(
    context: &Context,
    seen: Option<&Arc<Table>>,
    table: &mut Table,
    Recomputed { rows, in_place_of, keys, scratch }: Recomputed<'_>,
) -> Result<Written> {
    let stored = Arc::new(table.stored_form(Subtable::Rows));
    let (deleted, written) = match in_place_of.as_ref().map_or(stored.live_rows(), RowIds::len) {
        0 => (RowIds::new(), store(context, rows, &stored).await?),
        _ => {
            let new = scratch.hold_as(rows, &stored).await?;
            let Difference { deleted, inserted } =
                difference(context, (&stored, in_place_of.as_ref()), (&new, None), stored.columns.len())
                    .await?;
            (deleted, store(context, scan(context, &new, Some(&inserted))?, &stored).await?)
        }
    };
    // A row whose hidden columns alone have changed is stored anew, but is the same row.
    let is_rebuilt = seen.is_some_and(|seen| seen.parts.len() != table.parts.len());
    let gone = seen.filter(|_| is_rebuilt).map_or(deleted.len(), |seen| seen.live_rows());
    let mut counts = [written.parts.iter().map(Part::rows).sum(), gone];
    let may_look_alike = (is_rebuilt || stored.columns.len() > table.columns.len()) && !counts.contains(&0);
    if let Some(seen) = seen.filter(|seen| may_look_alike && seen.columns == table.columns) {
        let old = (seen, Some(&deleted).filter(|_| !is_rebuilt));
        let visible = difference(context, old, (&written.as_table(seen), None), seen.columns.len()).await?;
        counts = [visible.inserted.len(), visible.deleted.len()];
    }
    let mut changes = vec![Change { subtable: Subtable::Rows, deleted, written }];
    for (change, next_key) in keys {
        if let (Subtable::Keys(at), Some(view)) = (change.subtable, &mut table.view) {
            view.keys[at].next_key = next_key;
        }
        changes.push(change);
    }
    Ok((changes, counts))
}

/// Only a subtable that has a change is tidied.
fn with_every_subtable(mut changes: Vec<Change>, table: &Table) -> Vec<Change> {
    let maps = table.view.iter().flat_map(|view| (0..view.keys.len()).map(Subtable::Keys));
    for subtable in maps.chain([Subtable::Rows]) {
        if changes.iter().all(|change| change.subtable != subtable) {
            changes.push(Change { subtable, deleted: RowIds::new(), written: Default::default() });
        }
    }
    changes
}
