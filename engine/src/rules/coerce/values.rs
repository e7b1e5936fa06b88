//! The types of a `VALUES` list, whose values the planner has cast to each column's type as it saw it then.

use std::mem;
use std::sync::Arc;

use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{ExprSchemable, LogicalPlan, Values};

use crate::functions::{convert, merged_type, retyped};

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
