//! Orders intervals by their length. Arrow goes field by field, so that a day is longer than 48 hours.

use datafusion::arrow::array::{Array, AsArray};
use datafusion::arrow::compute::interleave;
use datafusion::arrow::datatypes::{DataType, DurationMicrosecondType};
use datafusion::common::{DFSchema, Result};
use datafusion::functions_aggregate::first_last::first_value_udaf;
use datafusion::logical_expr::expr::{AggregateFunction, NullTreatment};
use datafusion::logical_expr::{ColumnarValue, ExprSchemable, ScalarFunctionArgs, SortExpr};

use super::convert::convert;
use crate::common::{DURATION, INTERVAL, OnFailure, cast};

pub(crate) fn sort_by_length(keys: &mut [SortExpr], schema: &DFSchema) -> Result<()> {
    for key in keys {
        if let kind @ DataType::Interval(_) = key.expr.get_type(schema)? {
            convert(&mut key.expr, &kind, &DURATION);
        }
    }
    Ok(())
}

/// `min` and `max` become the first value in an order.
pub(crate) fn order_extreme(call: &mut AggregateFunction, schema: &DFSchema) -> Result<()> {
    if let (name @ ("min" | "max"), [value]) = (call.func.name(), &call.params.args[..])
        && value.get_type(schema)? == INTERVAL
    {
        call.params.order_by = vec![value.clone().sort(name == "min", false)];
        (call.params.null_treatment, call.params.distinct) = (Some(NullTreatment::IgnoreNulls), false);
        call.func = first_value_udaf();
    }
    sort_by_length(&mut call.params.order_by, schema)
}

/// `greatest` or `least`.
pub(super) fn choose(args: &ScalarFunctionArgs, wants_longest: bool) -> Result<ColumnarValue> {
    let columns = ColumnarValue::values_to_arrays(&args.args)?;
    let lengths = columns.iter().map(|spans| cast(spans, &DURATION, OnFailure::Error));
    let lengths = lengths.collect::<Result<Vec<_>, _>>()?;
    let best = |row: usize| {
        let length = |column: &usize| lengths[*column].as_primitive::<DurationMicrosecondType>().value(row);
        let known = (0..columns.len()).filter(|&column| columns[column].is_valid(row));
        (if wants_longest { known.max_by_key(length) } else { known.min_by_key(length) }.unwrap_or(0), row)
    };
    let chosen: Vec<_> = (0..columns[0].len()).map(best).collect();
    Ok(ColumnarValue::Array(interleave(&columns.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &chosen)?))
}
