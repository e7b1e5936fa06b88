//! Orders intervals by their length. Arrow goes field by field, so that a day is longer than 48 hours.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, ExprSchemable, SortExpr};

use super::convert::convert;
use crate::common::DURATION;

pub(crate) fn sort_by_length(keys: &mut [SortExpr], schema: &DFSchema) -> Result<()> {
    keys.iter_mut().try_for_each(|key| use_length(&mut key.expr, schema))
}

/// Leaves any other value as it is.
pub(crate) fn use_length(value: &mut Expr, schema: &DFSchema) -> Result<()> {
    if let kind @ DataType::Interval(_) = value.get_type(schema)? {
        convert(value, &kind, &DURATION);
    }
    Ok(())
}
