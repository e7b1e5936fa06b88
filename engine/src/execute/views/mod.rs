//! Materialized views.
//!
//! `recipe` turns a view's query into operators that know by which keys a change reaches their rows. `survey` compares the
//! tables with those of the last refresh, and picks the method. A `run` recomputes the rows that have a touched key, or
//! all. `update` writes their `difference` from the stored ones. `docs/internals/views.md` gives the reasoning.

mod dependents;
mod difference;
mod erase;
mod key_maps;
mod recipe;
mod reports;
mod run;
mod survey;
mod update;

use std::sync::Arc;

use datafusion::arrow::array::{Int64Array, StringArray};

pub(super) use dependents::with_dependents;
pub(super) use erase::erase_from_views;
pub(super) use reports::{explain, list};

use super::context::Context;
use super::outcome::Outcome;
use super::query::Query;
use crate::catalog::{Entry, Persistence};
use crate::common::Result;
use dependents::{in_order, note_rewrite};
use update::{Reason, Updated, first_rows, update};

pub(super) async fn create(context: &Context, name: String, sql: String) -> Result<Outcome> {
    let snapshot = context.transaction.snapshot()?.without_temporary();
    let replaced = match snapshot.find_in(Persistence::Stored, &name) {
        Some(Entry::Table(view)) => Some(view),
        _ => None,
    };
    let rewrite = first_rows(context, &snapshot, name, sql, replaced).await?;
    let rows = rewrite.table.live_rows();
    context.transaction.put_all(vec![rewrite]).map(|()| Outcome::Changed(rows))
}

/// The view with this key, or all. The transaction learns of them only when all have succeeded.
pub(super) async fn refresh(context: &Context, key: Option<String>, is_full: bool) -> Result<Outcome> {
    let mut snapshot = context.transaction.snapshot()?.without_temporary();
    let mut rewrites = Vec::new();
    let mut rows = Vec::new();
    for view in in_order(&snapshot, key.as_deref()) {
        let reason = if is_full { Reason::Full } else { Reason::Changes };
        let Updated { rewrite, method, counts } = update(context, &snapshot, &view, reason).await?;
        rewrite.iter().for_each(|rewrite| note_rewrite(&mut snapshot, rewrite));
        rewrites.extend(rewrite);
        rows.push((view, method, counts));
    }
    context.transaction.put_all(rewrites)?;
    let count =
        |at: usize| Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.2[at] as i64))) as _;
    let columns = vec![
        ("view", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row.0.name))) as _),
        ("method", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.1))) as _),
        ("inserted", count(0)),
        ("deleted", count(1)),
    ];
    let changed = rows.iter().flat_map(|row| row.2).sum();
    Ok(Outcome::Report { counts: Query::of_columns(context, columns)?, changed })
}
