//! `DELETE` and `TRUNCATE`.

use datafusion::sql::sqlparser::ast::{Delete, FromTable, TableWithJoins, Truncate};

use super::context::{Context, refuse_clauses};
use super::outcome::Outcome;
use super::target::Target;
use super::write::{Action, Write};
use crate::catalog::Snapshot;
use crate::common::Result;
use crate::storage::Written;
use crate::syntax::select;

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
    let query = select(vec![target.row_id()], table, delete.using.unwrap_or_default(), delete.selection);
    Ok(Write { target, action: Action::Delete, plan: planner.query(query, None)? })
}

pub(super) fn truncate(context: &Context, snapshot: &Snapshot, truncate: &Truncate) -> Result<Outcome> {
    refuse_clauses(
        "TRUNCATE",
        &[
            ("several tables", truncate.table_names.len() != 1),
            ("PARTITION", truncate.partitions.is_some()),
            ("ON CLUSTER", truncate.on_cluster.is_some()),
            (
                "IF EXISTS, IDENTITY or CASCADE",
                truncate.if_exists || truncate.identity.is_some() || truncate.cascade.is_some(),
            ),
        ],
    )?;
    let Target { scope, table, .. } = Target::named(context, snapshot, &truncate.table_names[0].name)?;
    context.transaction.alter(scope, &table, table.altered()?.emptied(), Written::default())?;
    Ok(Outcome::Changed(table.live_rows()))
}
