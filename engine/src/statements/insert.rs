//! `INSERT`.

use std::mem;

use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{self, Insert, SetExpr, TableObject, Value, Values};

use super::target::{Target, value_name};
use super::write::{Action, Write};
use super::{Context, refuse_clauses};
use crate::error::{Error, Result};
use crate::storage::Snapshot;

pub(super) fn compile(context: &Context, snapshot: &Snapshot, insert: Insert) -> Result<Write> {
    refuse_clauses(
        "INSERT",
        &[
            (
                "ON CONFLICT",
                insert.on.is_some() || insert.or.is_some() || insert.ignore || insert.replace_into,
            ),
            ("OVERWRITE", insert.overwrite),
            ("RETURNING", insert.returning.is_some() || insert.output.is_some()),
            ("PARTITION", insert.partitioned.is_some() || !insert.after_columns.is_empty()),
            ("SET", !insert.assignments.is_empty()),
            ("several tables", insert.multi_table_insert_type.is_some()),
        ],
    )?;
    let TableObject::TableName(name) = &insert.table else {
        return Err(Error::sql(format!("expected the name of a table to fill, found {}", insert.table)));
    };
    let target = Target::named(context, snapshot, name)?;
    let planner = context.planner(snapshot);
    let (source, positions) = match insert.source {
        Some(mut query) => {
            let positions = target.positions(&insert.columns)?;
            let types = match &mut *query.body {
                SetExpr::Values(values) => Some(prepare_values(values, &target, &positions)?),
                _ => None,
            };
            let source = planner.query(*query, types)?;
            target.check_width(positions.len(), source.schema().fields().len())?;
            (source, positions)
        }
        // DEFAULT VALUES
        None => (LogicalPlanBuilder::empty(true).build()?, Vec::new()),
    };
    let given = source.schema().columns();
    let value = |position: usize| -> Result<Expr> {
        let value = match positions.iter().position(|&filled| filled == position) {
            Some(index) => Expr::Column(given[index].clone()),
            None => planner.expression(target.default_value(position)?, &DFSchema::empty())?,
        };
        Ok(value.alias(value_name(position)))
    };
    let values = (0..target.table.columns.len()).map(value).collect::<Result<Vec<_>>>()?;
    let plan = LogicalPlanBuilder::from(source).project(values)?.build()?;
    Ok(Write { target, action: Action::Insert, plan })
}

/// Fills in `DEFAULT`. Returns the columns' types, so that each value is cast on its own and
/// not first to a type that the whole list has in common.
fn prepare_values(values: &mut Values, target: &Target, positions: &[usize]) -> Result<DFSchema> {
    for row in &mut values.rows {
        target.check_width(positions.len(), row.len())?;
        for (value, &position) in row.iter_mut().zip(positions) {
            *value = target.or_default(position, mem::replace(value, ast::Expr::value(Value::Null)))?;
        }
    }
    let field = |&position: &usize| {
        Field::new(value_name(position), target.table.columns[position].data_type.to_arrow(), true)
    };
    Ok(Schema::new(positions.iter().map(field).collect::<Vec<_>>()).try_into()?)
}
