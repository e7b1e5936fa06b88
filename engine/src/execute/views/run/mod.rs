//! One computation of a view, or of its rows that have a touched key.
//!
//! It goes up the tree once, to find each track's `touched` keys and to draw surrogate `keys`. Whenever it needs rows,
//! `rows` and `joins` take the keys down to the scans.

mod among;
mod joins;
mod keys;
mod rows;
mod scratch;
mod state;
mod touched;

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::logical_expr::LogicalPlanBuilder as Plan;

pub(super) use state::Run;

use super::recipe::Recipe;
use super::survey::TableChange;
use crate::catalog::{Subtable, Table};
use crate::common::Result;
use crate::execute::context::Context;
use crate::execute::plans::{column, join_as, row_ids};
use crate::storage::{Change, RowIds};
use among::Among;
use scratch::Scratch;
use state::{Moment, Wanted};

/// With fewer touched rows in a view, neither method takes long.
const MANY_TOUCHED: u64 = 100_000;

pub(super) struct Recomputed<'a> {
    pub rows: Plan,
    /// Of the view's stored rows. `None` for all.
    pub in_place_of: Option<RowIds>,
    /// What has changed in the maps of surrogate keys, and each one's next key.
    pub keys: Vec<(Change, i64)>,
    /// Keeps what `rows` reads.
    pub scratch: Scratch<'a>,
}

impl<'a> Run<'a> {
    pub async fn everything(context: &'a Context, recipe: &Recipe, view: &Table) -> Result<Recomputed<'a>> {
        let mut run = Self::new(context, recipe, view, None);
        run.go_up(&recipe.root).await?;
        let rows = run.rows(&recipe.root, Moment::New, Wanted::All).await?;
        Ok(Recomputed { rows, in_place_of: None, keys: run.key_changes, scratch: run.scratch })
    }

    /// `None` if so many rows are touched that all are computed sooner.
    pub async fn touched(
        context: &'a Context,
        recipe: &Recipe,
        view: &Table,
        changes: &'a BTreeMap<String, TableChange>,
    ) -> Result<Option<Recomputed<'a>>> {
        let mut run = Self::new(context, recipe, view, Some(changes));
        let root = &recipe.root;
        run.go_up(root).await?;
        let stored = Arc::new(view.stored_form(Subtable::Rows));
        let mut old = RowIds::new();
        let mut tracks = Vec::new();
        for track in &root.tracks {
            let Some(keys) = run.touched_keys(track.origin).await? else { continue };
            let among = Among::new(keys, &track.columns);
            let as_stored = among.as_stored();
            let mut rows = as_stored.narrow_scan(context, &stored, &track.columns).await?;
            if let Some(marker) = track.marker {
                rows = rows.filter(column(marker))?;
            }
            old |= row_ids(context, as_stored.keep(context, rows)?, stored.columns.len()).await?;
            tracks.push((track, among));
        }
        if old.len() >= MANY_TOUCHED && 2 * old.len() > stored.live_rows() {
            return Ok(None);
        }
        let mut all = rows::no_rows(root)?;
        for (at, (track, _)) in tracks.iter().enumerate() {
            let mut rows = run.rows(root, Moment::New, Wanted::Touched(track.origin)).await?;
            // A row may have a touched key in several tracks.
            for (earlier, among) in &tracks[..at] {
                let own: Vec<_> = (0..earlier.columns.len()).collect();
                let marker = earlier.marker.map(column);
                rows = join_as(
                    JoinType::LeftAnti,
                    (rows, &earlier.columns),
                    (among.values(context)?, &own),
                    marker,
                )?;
            }
            all = if at == 0 { rows } else { all.union(rows.build()?)? };
        }
        Ok(Some(Recomputed {
            rows: all,
            in_place_of: Some(old),
            keys: run.key_changes,
            scratch: run.scratch,
        }))
    }
}
