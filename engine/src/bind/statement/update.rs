//! `DELETE` and `UPDATE`. An updated row is deleted, and added again with its new values.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::lit;

use crate::bind::binder::Binder;
use crate::bind::plan::{Action, Write, numbered};
use crate::bind::query::compute_windows;
use crate::bind::relation::{hidden, project};
use crate::bind::trees::{forbid, is_aggregate, is_unnest};
use crate::common::Result;
use crate::functions::round_quotients_for;
use crate::storage::ROW_ID;
use crate::syntax::{Delete, Update};

impl Binder<'_> {
    pub(super) fn delete(&self, delete: &Delete) -> Result<Write> {
        let target = self.target(&delete.table.name)?;
        let stored = self.stored_rows(&target.table, &delete.table.alias, None)?;
        let row_id = hidden(&stored.plan, ROW_ID);
        let rows =
            self.filtered(&self.from(Some(stored), &delete.using, None)?, delete.condition.as_ref())?;
        Ok(Write { target, action: Action::Delete, plan: project(rows, numbered(row_id))?, rejects: None })
    }

    pub(super) fn update(&self, update: &Update) -> Result<Write> {
        let target = self.target(&update.table.name)?;
        let stored = self.stored_rows(&target.table, &update.table.alias, None)?;
        let joined = self.from(Some(stored.clone()), &update.from, None)?;
        let mut row = self.assigned_row(&target.table, &stored, &update.assignments, &joined.scope(None))?;
        row.iter()
            .try_for_each(|value| forbid(value, |part| is_aggregate(part) || is_unnest(part), "SET"))?;
        let assigned = (0..row.len()).filter(|&at| row[at] != stored.columns[at].value).collect();
        let rows = compute_windows(
            self.filtered(&joined, update.condition.as_ref())?,
            &mut row.iter_mut().collect::<Vec<_>>(),
        )?;
        let plan =
            project(rows, numbered(hidden(&stored.plan, ROW_ID).into_iter().chain([lit(true)]).chain(row)))?;
        let types = target.table.columns.iter().map(|column| column.data_type.to_arrow());
        let plan = round_quotients_for(plan, [DataType::UInt64, DataType::Boolean].into_iter().chain(types))?;
        Ok(Write { target, action: Action::Replace { key: Vec::new(), assigned }, plan, rejects: None })
    }
}
