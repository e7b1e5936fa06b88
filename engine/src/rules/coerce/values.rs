//! The types of a `VALUES` list, whose values the planner has cast to each column's type as it saw it then.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Values};

use crate::functions::{convert, merged_type, retyped};

/// The planner makes a decimal of a float that stands beside one. That is right only on the way into a table.
/// A cast that the user wrote still has its label, and so is not taken for the planner's.
pub(crate) fn keep_floats_in_values(plan: LogicalPlan) -> Result<LogicalPlan> {
    let is_cast_float = |value: &Expr| matches!(value, Expr::Cast(cast) if cast.expr.get_type(&DFSchema::empty()).is_ok_and(|kind| kind.is_floating()));
    plan.transform_up_with_subqueries(|mut node| {
        let LogicalPlan::Values(Values { schema, values }) = &mut node else {
            return Ok(Transformed::no(node));
        };
        let mut types = vec![None; schema.fields().len()];
        for (column, field) in schema.fields().iter().enumerate() {
            if field.data_type().is_decimal() && values.iter().any(|row| is_cast_float(&row[column])) {
                types[column] = Some(DataType::Float64);
                for value in values.iter_mut().map(|row| &mut row[column]) {
                    if let Expr::Cast(cast) = value
                        && cast.field.data_type() == field.data_type()
                    {
                        *value = mem::take(&mut *cast.expr);
                    }
                }
            }
        }
        *schema = Arc::new(retyped(schema, types.into_iter())?);
        Ok(Transformed::yes(node))
    })
    .data()
}

/// Among other things, the planner may have chosen nanoseconds.
pub(super) fn coerce_values(Values { schema, mut values }: Values) -> Result<LogicalPlan> {
    let nothing = DFSchema::empty();
    let mut common = Vec::new();
    for (column, field) in schema.fields().iter().enumerate() {
        let merged = merged_type(std::slice::from_ref(field.data_type()));
        let wanted = merged.unwrap_or_else(|| field.data_type().clone());
        for value in values.iter_mut().filter_map(|row| row.get_mut(column)) {
            *value = mem::take(value).unalias();
            convert(value, &value.get_type(&nothing)?, &wanted);
        }
        common.push(Some(wanted));
    }
    Ok(LogicalPlan::Values(Values { schema: Arc::new(retyped(&schema, common.into_iter())?), values }))
}
