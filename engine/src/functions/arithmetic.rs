//! Arithmetic that fails where DataFusion's would wrap around, and rounds where it would truncate.
//!
//! An operator becomes a function, so the rule holds wherever an expression is computed, constant folding
//! included. One that provably cannot overflow is left as it is.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Datum, Scalar};
use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::compute::try_binary;
use datafusion::arrow::datatypes::{DataType, Date32Type, Decimal128Type, Field, FieldRef, Int64Type};
use datafusion::arrow::error::ArrowError;
use datafusion::common::{DFSchema, Result, ScalarValue, exec_err};
use datafusion::logical_expr::{
    BinaryExpr, ColumnarValue, Expr, ExprSchemable, LogicalPlan, Operator, ReturnFieldArgs,
    ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, lit,
};
use serde::{Deserialize, Serialize};

use super::convert::convert;
use super::quotients::{MAX_DIGITS, divide};
use super::short_decimals;
use crate::common::portable;
use crate::common::{INTERVAL, MICROS_PER_DAY, moment, type_name};

/// Replaces `date + days` and `date - days`, which DataFusion takes through nanoseconds.
pub(crate) fn check_days(expr: &mut Expr, schema: &DFSchema) -> Result<()> {
    if let Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::Plus | Operator::Minus), right }) = expr
        && left.get_type(schema)? == DataType::Date32
        && let days = right.get_type(schema)?
        && days.is_integer()
    {
        convert(right, &days, &DataType::Int64);
        *expr = Checked::call(mem::take(left), *op, mem::take(right), DataType::Date32);
    }
    Ok(())
}

/// `interval * count`, which DataFusion's planner would refuse.
pub(crate) fn scale_interval(interval: Expr, count: Expr) -> Expr {
    Checked::call(interval, Operator::Multiply, count, INTERVAL)
}

/// Replaces an operator on numbers, whose operands have been coerced.
pub(crate) fn check_numbers(expr: &mut Expr, schema: &DFSchema) -> Result<()> {
    if let Expr::BinaryExpr(BinaryExpr { left, op, right }) = expr
        && matches!(op, Operator::BitwiseShiftLeft | Operator::BitwiseShiftRight)
        && let kind = left.get_type(schema)?
        && kind.is_integer()
    {
        convert(left, &kind, &DataType::Int64);
        convert(right, &kind, &DataType::Int64);
        *expr = Checked::call(mem::take(left), *op, mem::take(right), DataType::Int64);
        return Ok(());
    }
    let is_arithmetic = |expr: &Expr| matches!(expr, Expr::BinaryExpr(it) if it.op.is_numerical_operators());
    if !is_arithmetic(expr) && !matches!(expr, Expr::Negative(_)) {
        return Ok(());
    }
    let result = expr.get_type(schema)?;
    let fits = |expr: &Expr| magnitude_bits(expr, schema).is_some_and(|bits| bits < 63);
    if result == DataType::Int64 && fits(expr) {
        return Ok(());
    }
    match expr {
        Expr::Negative(value) if result.is_integer() => {
            let zero = lit(ScalarValue::new_zero(&result)?);
            *expr = Checked::call(zero, Operator::Minus, mem::take(value), result);
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let needs_check = match (&result, *op) {
                (DataType::Decimal128(..), Operator::Divide) => {
                    *expr =
                        Checked::call(mem::take(left), Operator::Divide, mem::take(right), DataType::Float64);
                    return Ok(());
                }
                // The simplifier takes `x % 1` for 0, and gives `x * 0` the type of the 0. And ours is faster.
                (DataType::Decimal128(..), _) => true,
                _ if Checked::of(left).is_some() => {
                    result.is_integer() && left.get_type(schema)?.is_integer()
                }
                // Arrow checks this one.
                (_, Operator::Divide) => false,
                (_, Operator::Modulo) => {
                    result.is_signed_integer()
                        && !matches!(**right, Expr::Literal(ScalarValue::Int64(Some(1..)), _))
                }
                _ => result.is_integer() && left.get_type(schema)?.is_integer(),
            };
            if needs_check {
                *expr = Checked::call(mem::take(left), *op, mem::take(right), result);
            }
        }
        _ => {}
    }
    Ok(())
}

/// An integer expression's magnitude is at most 2 to this power.
fn magnitude_bits(expr: &Expr, schema: &DFSchema) -> Option<u32> {
    let bits = |expr| magnitude_bits(expr, schema);
    match expr {
        Expr::Literal(ScalarValue::Int64(Some(value)), _) => Some(64 - value.unsigned_abs().leading_zeros()),
        Expr::Negative(value) => bits(value),
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
            Operator::Plus | Operator::Minus => Some(bits(left)?.max(bits(right)?) + 1),
            Operator::Multiply => Some(bits(left)? + bits(right)?),
            _ => None,
        },
        Expr::Cast(widened) => {
            let narrow = widened.expr.get_type(schema).ok().filter(DataType::is_integer)?;
            Some(8 * narrow.primitive_width()? as u32)
        }
        _ => None,
    }
}

/// Has the quotients among a query's results rounded straight to the types of the columns that they are bound for.
pub(crate) fn round_quotients_for(
    mut plan: LogicalPlan,
    types: impl Iterator<Item = DataType>,
) -> Result<LogicalPlan> {
    let LogicalPlan::Projection(select) = &mut plan else { return Ok(plan) };
    for (value, kind) in select.expr.iter_mut().zip(types) {
        round_quotient_for(if let Expr::Alias(alias) = value { &mut alias.expr } else { value }, &kind);
    }
    plan.recompute_schema()
}

pub(super) fn round_quotient_for(quotient: &mut Expr, kind: &DataType) {
    match kind {
        DataType::Decimal128(_, places) => round_quotient_once(quotient, *places),
        _ if kind.is_integer() => round_quotient_once(quotient, 0),
        _ => {}
    }
}

/// Has a decimal division give the places that are wanted in the end, and not a double, which holds only 15 digits.
pub(crate) fn round_quotient_once(quotient: &mut Expr, places: i8) {
    if let Some(mut chain) = Checked::of(quotient).cloned()
        && let Some(Step { op: Operator::Divide, result: result @ DataType::Float64 }) =
            chain.steps.last_mut()
        && let Expr::ScalarFunction(call) = quotient
        && (0..=MAX_DIGITS as i8).contains(&places)
    {
        *result = DataType::Decimal128(MAX_DIGITS, places);
        call.func = Arc::new(chain.into());
    }
}

pub(crate) fn is_arithmetic_without_division(function: &ScalarUDF) -> bool {
    let is_harmless = |step: &Step| matches!(step.op, Operator::Plus | Operator::Minus | Operator::Multiply);
    function.inner().downcast_ref::<Checked>().is_some_and(|chain| chain.steps.iter().all(is_harmless))
}

/// A chain of operators, applied from the left. DataFusion would take cubic time to plan as many nested calls.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Checked {
    /// One for each argument after the first.
    steps: Vec<Step>,
    #[serde(with = "portable::signature")]
    signature: Signature,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Step {
    #[serde(with = "portable::operator")]
    op: Operator,
    #[serde(with = "portable::as_text")]
    result: DataType,
}

impl Checked {
    fn of(expr: &Expr) -> Option<&Self> {
        let Expr::ScalarFunction(call) = expr else { return None };
        call.func.inner().downcast_ref()
    }

    fn call(left: Expr, op: Operator, right: Expr, result: DataType) -> Expr {
        let (mut steps, mut args) = match (Self::of(&left).map(|chain| chain.steps.clone()), left) {
            (Some(steps), Expr::ScalarFunction(call)) => (steps, call.args),
            (_, left) => (Vec::new(), vec![left]),
        };
        steps.push(Step { op, result });
        args.push(right);
        ScalarUDF::from(Self { steps, signature: Signature::variadic_any(Volatility::Immutable) }).call(args)
    }

    fn result(&self) -> DataType {
        self.steps.last().map_or(DataType::Null, |step| step.result.clone())
    }
}

impl Step {
    fn within_digits(&self, values: ArrayRef) -> Result<ArrayRef> {
        // 128 bits hold a little more than 38 digits.
        if let Some(decimals) = values.as_primitive_opt::<Decimal128Type>()
            && decimals.precision() == MAX_DIGITS
            && decimals.validate_decimal_precision(decimals.precision()).is_err()
        {
            return exec_err!("overflow: the result of {} does not fit {}", self.op, type_name(&self.result));
        }
        Ok(values)
    }

    fn apply(&self, left: ColumnarValue, right: ColumnarValue, rows: usize) -> Result<ArrayRef> {
        if self.op == Operator::Divide && !self.result.is_integer() {
            return self.within_digits(divide(
                &left.into_array(rows)?,
                &right.into_array(rows)?,
                &self.result,
            )?);
        }
        if self.result == DataType::Date32 {
            let sign = if self.op == Operator::Minus { -1 } else { 1 };
            return add_days(&left.into_array(rows)?, sign, &right.into_array(rows)?);
        }
        if matches!(self.op, Operator::BitwiseShiftLeft | Operator::BitwiseShiftRight) {
            return shift(&left.into_array(rows)?, self.op, &right.into_array(rows)?);
        }
        let left: Box<dyn Datum> = match (left, &right) {
            (ColumnarValue::Scalar(left), ColumnarValue::Array(_)) => Box::new(Scalar::new(left.to_array()?)),
            (left, _) => Box::new(left.into_array(rows)?),
        };
        let right: Box<dyn Datum> = match right {
            ColumnarValue::Scalar(right) => Box::new(Scalar::new(right.to_array()?)),
            ColumnarValue::Array(right) => Box::new(right),
        };
        if let Some(values) = short_decimals::compute(&*left, self.op, &*right, &self.result) {
            return Ok(values);
        }
        self.within_digits(match self.op {
            Operator::Plus => numeric::add(&*left, &*right),
            Operator::Minus => numeric::sub(&*left, &*right),
            Operator::Multiply => numeric::mul(&*left, &*right),
            Operator::Divide => numeric::div(&*left, &*right),
            _ if self.result.is_decimal() => numeric::rem(&*left, &*right),
            // A remainder fails when its quotient does.
            _ => numeric::div(&*left, &*right).and_then(|_| numeric::rem(&*left, &*right)),
        }?)
    }
}

impl ScalarUDFImpl for Checked {
    fn name(&self) -> &str {
        "checked_arithmetic"
    }

    /// The operators' own, by which the nodes above refer to the column.
    fn schema_name(&self, args: &[Expr]) -> Result<String> {
        let operators =
            [String::new()].into_iter().chain(self.steps.iter().map(|step| format!(" {} ", step.op)));
        Ok(operators.zip(args).map(|(op, arg)| format!("{op}{}", arg.schema_name())).collect())
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.result())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let nullable = args.arg_fields.iter().any(|arg| arg.is_nullable());
        Ok(Arc::new(Field::new(self.name(), self.result(), nullable)))
    }

    fn is_strict(&self) -> bool {
        true
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        // The optimiser tries a condition on NULLs that have no type.
        if args.args.iter().any(|operand| operand.data_type().is_null()) {
            return ScalarValue::try_new_null(&self.result()).map(ColumnarValue::Scalar);
        }
        let mut operands = args.args.into_iter();
        let first = operands.next().unwrap_or(ColumnarValue::Scalar(ScalarValue::Null));
        self.steps.iter().zip(operands).try_fold(first, |left, (step, right)| {
            step.apply(left, right, args.number_rows).map(ColumnarValue::Array)
        })
    }
}

fn add_days(dates: &dyn Array, sign: i64, days: &dyn Array) -> Result<ArrayRef> {
    let dates = dates.as_primitive::<Date32Type>();
    let days = days.as_primitive::<Int64Type>();
    let sums = try_binary::<_, _, _, Date32Type>(dates, days, |date, days| {
        let sum = days.saturating_mul(sign).saturating_add(date.into());
        let in_calendar = moment(sum.saturating_mul(MICROS_PER_DAY)).map(|_| sum as i32);
        in_calendar.ok_or_else(|| ArrowError::ArithmeticOverflow(format!("a date moved by {days} days")))
    })?;
    Ok(Arc::new(sums))
}

fn shift(values: &dyn Array, op: Operator, bits: &dyn Array) -> Result<ArrayRef> {
    let values = values.as_primitive::<Int64Type>();
    let bits = bits.as_primitive::<Int64Type>();
    let shifted = try_binary::<_, _, _, Int64Type>(values, bits, |value, bits| {
        let shifted = match (op, bits) {
            (_, ..0) => None,
            (Operator::BitwiseShiftRight, _) => Some(value >> bits.min(63)),
            _ => (i128::from(value) << bits.min(64)).try_into().ok(),
        };
        shifted.ok_or_else(|| ArrowError::ArithmeticOverflow(format!("{value} {op} {bits}")))
    })?;
    Ok(Arc::new(shifted))
}
