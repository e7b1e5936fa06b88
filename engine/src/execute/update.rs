//! `UPDATE`: each matching row is deleted, and added again with its new values.

use datafusion::arrow::datatypes::DataType;
use datafusion::sql::sqlparser::ast::{Expr, Update, UpdateTableFromKind, Value};

use super::context::{Context, refuse_clauses};
use super::target::Target;
use super::write::{Action, Write};
use crate::catalog::Snapshot;
use crate::common::Result;
use crate::functions::round_quotients_for;
use crate::syntax::select;

pub(super) fn compile(context: &Context, snapshot: &Snapshot, update: Update) -> Result<Write> {
    refuse_clauses(
        "UPDATE",
        &[
            ("a join before SET", !update.table.joins.is_empty()),
            ("RETURNING", update.returning.is_some() || update.output.is_some()),
            ("OR", update.or.is_some()),
            ("ORDER BY or LIMIT", !update.order_by.is_empty() || update.limit.is_some()),
        ],
    )?;
    let target = Target::from_factor(context, snapshot, &update.table.relation)?;
    let assigned = target.assigned_values(update.assignments)?.into_iter().enumerate();
    let new_row = assigned.map(|(position, value)| value.unwrap_or_else(|| target.current_value(position)));
    let values = [target.row_id(), Expr::value(Value::Boolean(true))].into_iter().chain(new_row).collect();
    let others = match update.from {
        Some(UpdateTableFromKind::BeforeSet(tables) | UpdateTableFromKind::AfterSet(tables)) => tables,
        None => Vec::new(),
    };
    let planner = context.planner(snapshot);
    let plan = planner
        .query(select(values, target.with_row_ids(context, &planner), others, update.selection), None)?;
    let types = target.table.columns.iter().map(|column| column.data_type.to_arrow());
    let plan = round_quotients_for(plan, [DataType::UInt64, DataType::Boolean].into_iter().chain(types))?;
    Ok(Write { target, action: Action::Replace { key: Vec::new() }, plan })
}
