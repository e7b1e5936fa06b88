//! The arguments of stock functions, where DataFusion would pick a type that loses something.

use std::mem;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, ScalarValue, plan_err};
use datafusion::functions_aggregate::first_last::first_value_udaf;
use datafusion::functions_nested::length::array_length_udf;
use datafusion::logical_expr::expr::{
    AggregateFunction, NullTreatment, ScalarFunction, WindowFunctionDefinition,
};
use datafusion::logical_expr::type_coercion::functions::fields_with_udf;
use datafusion::logical_expr::{AggregateUDF, Expr, ExprSchemable};

use super::frames::fit_frame;
use crate::common::{INTERVAL, TIMESTAMP, type_name};
use crate::functions::{
    MAX_DIGITS, convert, fit_sort_keys, is_average, merge, round_double, round_quotient_once,
    take_now_as_instant, use_length,
};

const BLIND_TO_ORDER: &str = "approx_distinct approx_median bit_and bit_or bit_xor bool_and bool_or corr count \
    covar_pop covar_samp max median min stddev stddev_pop sum var var_pop";

pub(super) fn fit_call(expr: &mut Expr, schema: &DFSchema) -> Result<()> {
    match expr {
        Expr::ScalarFunction(call) => {
            if let ("ceil" | "floor" | "trunc", [value]) = (call.func.name(), &mut call.args[..])
                && value.get_type(schema)?.is_integer()
            {
                *expr = mem::take(value);
                return Ok(());
            }
            fit_scalar_call(call, schema)?;
            fit_rounding(expr, schema)
        }
        Expr::AggregateFunction(call) => {
            if !call.params.order_by.is_empty() {
                fit_order(call);
            }
            if call.params.distinct && call.func.name() == "count" {
                call.params.args.iter_mut().try_for_each(|value| use_length(value, schema))?;
            }
            let is_nested = |value: &Expr| value.get_type(schema).is_ok_and(|kind| kind.is_nested());
            // Under `DISTINCT` a key must stay the argument that it is.
            match call.params.distinct && call.params.args.first().is_some_and(is_nested) {
                true => Ok(()),
                false => fit_sort_keys(&mut call.params.order_by, schema),
            }
        }
        Expr::WindowFunction(window) => {
            window.params.partition_by.iter_mut().try_for_each(|key| use_length(key, schema))?;
            fit_frame(&mut window.params, schema)?;
            if let ("lag" | "lead", [_, Expr::Literal(offset, _), ..]) =
                (window.fun.name(), &window.params.args[..])
                && offset.is_null()
            {
                return plan_err!("the offset of {} is NULL", window.fun.name());
            }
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

/// The type of a rounded decimal depends on whether the number of places is a literal, which the optimiser may make it.
fn fit_rounding(expr: &mut Expr, schema: &DFSchema) -> Result<()> {
    let Expr::ScalarFunction(call) = expr else { return Ok(()) };
    let ("round", [value, places]) = (call.func.name(), &mut call.args[..]) else { return Ok(()) };
    let kind = places.get_type(schema)?;
    if value.get_type(schema)? == DataType::Float64 && kind.is_integer() {
        convert(places, &kind, &DataType::Int64);
        call.func = round_double();
        return Ok(());
    } else if !value.get_type(schema)?.is_decimal() || !kind.is_integer() {
        return Ok(());
    }
    if let Expr::Literal(number, _) = places {
        *number = number.cast_to(&DataType::Int32)?;
    } else {
        convert(places, &kind, &DataType::Int32);
        let result = expr.get_type(schema)?;
        *expr = datafusion::logical_expr::cast(mem::take(expr), result);
    }
    Ok(())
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
        ("timezone", [_, value]) => take_now_as_instant(value, schema)?,
        ("character_length", [value]) if matches!(value.get_type(schema)?, DataType::List(_)) => {
            call.func = array_length_udf()
        }
        _ => refuse_as_text(call, schema)?,
    }
    Ok(())
}

/// DataFusion hands the keys of `ORDER BY` to any aggregate as further arguments.
fn fit_order(call: &mut AggregateFunction) {
    let name = call.func.name();
    if name == "any_value" {
        call.func = first_value_udaf();
        call.params.null_treatment = Some(NullTreatment::IgnoreNulls);
    } else if is_blind_to_order(&call.func) {
        call.params.order_by.clear();
    }
}

/// Whether the order of the rows can change its result by no more than a rounding.
pub(crate) fn is_blind_to_order(function: &AggregateUDF) -> bool {
    let name = function.name();
    is_average(function) || name.starts_with("regr_") || BLIND_TO_ORDER.split(' ').any(|blind| blind == name)
}

/// A function of text would take a list or a struct as it is printed.
fn refuse_as_text(call: &ScalarFunction, schema: &DFSchema) -> Result<()> {
    let fields = call.args.iter().map(|value| Ok(value.to_field(schema)?.1)).collect::<Result<Vec<_>>>()?;
    if !fields.iter().any(|field| field.data_type().is_nested()) {
        return Ok(());
    }
    let wanted = fields_with_udf(&fields, &*call.func).unwrap_or_default();
    match fields
        .iter()
        .zip(wanted)
        .find(|(given, wanted)| given.data_type().is_nested() && wanted.data_type().is_string())
    {
        Some((given, _)) => plan_err!("{} takes text, not {}", call.name(), type_name(given.data_type())),
        None => Ok(()),
    }
}
