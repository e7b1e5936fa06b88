//! `DELETE`.

use datafusion::sql::sqlparser::ast::{Delete, FromTable, TableWithJoins};

use super::target::{Target, select};
use super::write::{Action, Write};
use super::{Context, refuse_clauses};
use crate::error::Result;
use crate::storage::Snapshot;

pub(super) fn targets(delete: &Delete) -> &[TableWithJoins] {
    let (FromTable::WithFromKeyword(tables) | FromTable::WithoutKeyword(tables)) = &delete.from;
    tables
}

pub(super) fn compile(context: &Context, snapshot: &Snapshot, delete: Delete) -> Result<Write> {
    let one_table = matches!(targets(&delete), [only] if only.joins.is_empty()) && delete.tables.is_empty();
    refuse_clauses(
        "DELETE",
        &[
            ("several tables before USING", !one_table),
            ("RETURNING", delete.returning.is_some() || delete.output.is_some()),
            ("ORDER BY or LIMIT", !delete.order_by.is_empty() || delete.limit.is_some()),
        ],
    )?;
    let target = Target::from_factor(context, snapshot, &targets(&delete)[0].relation)?;
    let planner = context.planner(snapshot);
    let table = target.with_row_ids(context, &planner);
    let query = select(vec![target.row_id()], table, delete.using.unwrap_or_default(), delete.selection)?;
    Ok(Write { target, action: Action::Delete, plan: planner.query(query, None)? })
}
