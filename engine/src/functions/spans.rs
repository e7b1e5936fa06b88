//! Orders intervals by their length. Arrow goes field by field, so that a day is longer than 48 hours.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, ExprSchemable};

use super::convert::convert;
use crate::common::DURATION;

/// Leaves any other value as it is.
pub(crate) fn use_length(value: &mut Expr, schema: &DFSchema) -> Result<()> {
    if let kind @ DataType::Interval(_) = value.get_type(schema)? {
        convert(value, &kind, &DURATION);
    }
    Ok(())
}
