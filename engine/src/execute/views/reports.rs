//! `SHOW MATERIALIZED VIEWS` and `EXPLAIN REFRESH`. Neither runs a view's query.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::array::{BooleanArray, StringArray};

use super::dependents::{in_order, needs};
use super::recipe::Recipe;
use super::survey::Survey;
use super::update::in_view;
use crate::catalog::{Snapshot, Table};
use crate::common::{ErrorKind, Result, fold_case};
use crate::execute::context::Context;
use crate::execute::query::Query;

fn examine(context: &Context, snapshot: &Snapshot, table: &Table) -> Result<(Recipe, Survey)> {
    let view = table.view.clone().unwrap_or_default();
    let recipe = Recipe::of(context, snapshot, &table.name, &view.sql)?;
    Survey::of(context.transaction.store(), &view, &recipe).map(|survey| (recipe, survey))
}

pub(in crate::execute) fn list(context: &Context) -> Result<Query> {
    let snapshot = context.transaction.snapshot()?.without_temporary();
    let mut stale = BTreeSet::new();
    let mut rows = Vec::new();
    for view in in_order(&snapshot, None) {
        let (is_stale, method, reason) = match examine(context, &snapshot, &view) {
            Ok((_, survey)) => (survey.is_stale, survey.method(), survey.full_since),
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) => (true, "full", Some(format!("its query fails: {error}"))),
        };
        let is_stale = is_stale || !needs(&view, &snapshot).is_disjoint(&stale);
        stale.extend(is_stale.then(|| fold_case(&view.name)));
        rows.push((view, is_stale, method, reason));
    }
    Query::of_columns(
        context,
        vec![
            ("name", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row.0.name)))),
            ("stale", Arc::new(BooleanArray::from(rows.iter().map(|row| row.1).collect::<Vec<_>>()))),
            ("method", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.2)))),
            ("reason", Arc::new(rows.iter().map(|row| row.3.as_deref()).collect::<StringArray>())),
        ],
    )
}

pub(in crate::execute) fn explain(context: &Context, key: Option<String>, is_full: bool) -> Result<Query> {
    let snapshot = context.transaction.snapshot()?.without_temporary();
    let mut rows = Vec::new();
    for view in in_order(&snapshot, key.as_deref()) {
        let (recipe, survey) =
            examine(context, &snapshot, &view).map_err(|error| in_view(error, &view.name))?;
        let mut lines = vec![match &survey.full_since {
            _ if is_full => "full".into(),
            _ if !survey.is_stale => "none, since nothing has changed".into(),
            Some(reason) => format!("full, since {reason}"),
            None => "incremental".into(),
        }];
        for change in survey.changes.values() {
            let (inserted, deleted) = (change.rows.inserted.len(), change.rows.deleted.len());
            lines.push(format!("table {}: {inserted} inserted, {deleted} deleted", change.old.name));
        }
        lines.push(recipe.root.outline());
        rows.push([format!("refresh of {}", view.name), lines.join("\n")].map(Some));
    }
    Query::of_text(context, ["plan_type", "plan"], &rows)
}
