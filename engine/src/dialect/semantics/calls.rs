//! The arguments of stock functions, where DataFusion would pick a type that loses something.

use std::mem;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::expr::{ScalarFunction, WindowFunctionDefinition};
use datafusion::logical_expr::{Expr, ExprSchemable, lit};

use super::arithmetic::{MAX_DIGITS, round_quotient_once};
use super::casts::convert;
use super::common_type::merge;
use crate::cast::{INTERVAL, TIMESTAMP};

pub(super) fn fit_call(expr: &mut Expr, schema: &DFSchema) -> Result<()> {
    match expr {
        Expr::ScalarFunction(call) => {
            if let ("ceil" | "floor" | "trunc", [value]) = (call.func.name(), &mut call.args[..])
                && value.get_type(schema)?.is_integer()
            {
                *expr = mem::take(value);
                return Ok(());
            }
            fit_scalar_call(call, schema)
        }
        Expr::AggregateFunction(call) if call.params.distinct => {
            call.params.args.iter_mut().try_for_each(|value| unsign_zero(value, schema))
        }
        Expr::WindowFunction(window) => {
            if let WindowFunctionDefinition::WindowUDF(function) = &window.fun
                && let ("lag" | "lead", [value, _, default]) = (function.name(), &mut window.params.args[..])
                && value.get_type(schema)? != DataType::Null
            {
                merge(vec![value, default], schema)?;
                convert(default, &default.get_type(schema)?, &value.get_type(schema)?);
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn fit_scalar_call(call: &mut ScalarFunction, schema: &DFSchema) -> Result<()> {
    let retype = |value: &mut Expr, wanted: fn(&DataType) -> Option<DataType>| -> Result<()> {
        let kind = value.get_type(schema)?;
        wanted(&kind).inspect(|wanted| convert(value, &kind, wanted));
        Ok(())
    };
    match (call.func.name(), &mut call.args[..]) {
        ("coalesce" | "nvl" | "make_array", values) | ("nvl2", [_, values @ ..]) => {
            merge(values.iter_mut().collect(), schema)?
        }
        ("round", [quotient]) => round_quotient_once(quotient, 0),
        ("round", [quotient, Expr::Literal(ScalarValue::Int64(Some(places @ 0..=38)), _)]) => {
            round_quotient_once(quotient, *places as i8)
        }
        // The result has the argument's type, in which 9.9 leaves no room for 10.
        ("ceil" | "floor", [value]) => retype(value, |kind| match kind {
            DataType::Decimal128(_, places) => Some(DataType::Decimal128(MAX_DIGITS, *places)),
            _ => None,
        })?,
        ("trunc", [value, _]) => {
            retype(value, |kind| kind.is_integer().then_some(DataType::Decimal128(20, 0)))?
        }
        // Of a duration, each part would be a total.
        ("date_part", [_, value]) => {
            retype(value, |kind| matches!(kind, DataType::Duration(_)).then_some(INTERVAL))?
        }
        ("to_unixtime" | "to_timestamp_seconds" | "to_timestamp_millis" | "to_timestamp_micros", [value]) => {
            retype(value, |kind| kind.is_string().then_some(TIMESTAMP))?
        }
        _ => {}
    }
    Ok(())
}

/// -0.0 equals 0.0, though their bits differ. Adding zero makes them one.
fn unsign_zero(value: &mut Expr, schema: &DFSchema) -> Result<()> {
    let kind = value.get_type(schema)?;
    if kind.is_floating() {
        *value = mem::take(value) + lit(ScalarValue::new_zero(&kind)?);
    }
    Ok(())
}
