//! The casts that a statement has written.

use std::mem;

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Cast, Expr, ExprSchemable, TryCast};

use super::arithmetic::round_quotient_for;
use super::convert::{build, stays_plain};
use crate::common::OnFailure;

/// If `expr` is a cast, gives it our meaning.
pub(crate) fn correct_cast(expr: &mut Expr, schema: &DFSchema) -> Result<()> {
    let (value, field, on_failure) = match expr {
        Expr::Cast(Cast { expr, field }) => (expr, field, OnFailure::Error),
        Expr::TryCast(TryCast { expr, field }) => (expr, field, OnFailure::Null),
        _ => return Ok(()),
    };
    let to = match field.data_type() {
        DataType::Timestamp(TimeUnit::Nanosecond, zone) => {
            DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
        }
        other => other.clone(),
    };
    if on_failure == OnFailure::Error || to.is_integer() {
        round_quotient_for(value, &to);
    }
    let from = value.get_type(schema)?;
    if from == to && to == DataType::Float64 {
        // The planner has put it around a quotient, which `round` must find.
        *expr = mem::take(&mut **value);
    } else if to != *field.data_type() || !stays_plain(&from, &to) {
        *expr = build(mem::take(&mut **value), &from, to, on_failure);
    }
    Ok(())
}
