//! `round_div`: exact decimal division with a single rounding.

use std::ops::{Div, Rem, Sub};
use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{Array, Decimal128Array};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Field, FieldRef, i256};
use datafusion::common::cast::as_decimal128_array;
use datafusion::common::utils::take_function_args;
use datafusion::common::{Result, ScalarValue, exec_err, internal_err, plan_err};
use datafusion::logical_expr::scalar_doc_sections::DOC_SECTION_MATH;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility,
};

use crate::manual::Manual;
use crate::types::decoded;

static MANUAL: LazyLock<Documentation> = LazyLock::new(|| {
    Documentation::from(Manual {
        section: DOC_SECTION_MATH,
        syntax: "round_div(dividend, divisor, places)",
        description: "Returns the exact quotient, rounded once with halves away from zero, as `DECIMAL(38, \
            places)`. NULL if either operand is NULL. Division by zero and overflow are errors.",
        arguments: &[
            ("dividend", "An integer or a decimal."),
            ("divisor", "An integer or a decimal."),
            ("places", "The digits to keep after the point: a constant from 0 to 38."),
        ],
        example: "SELECT round_div(2, 3, 4), round_div(-1, 8, 2)",
        result: "0.6667 | -0.13",
    })
});

const PRECISION: u8 = DECIMAL128_MAX_PRECISION;
const LIMIT: i128 = 10_i128.pow(PRECISION as u32);

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct RoundDiv {
    signature: Signature,
}

impl RoundDiv {
    pub fn new() -> Self {
        Self { signature: Signature::user_defined(Volatility::Immutable) }
    }
}

impl ScalarUDFImpl for RoundDiv {
    fn name(&self) -> &str {
        "round_div"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, arg_types: &[DataType]) -> Result<Vec<DataType>> {
        let [dividend, divisor, places] = take_function_args(self.name(), arg_types)?;
        // A cast around `places` would hide the constant.
        Ok(vec![operand_type(dividend)?, operand_type(divisor)?, places.clone()])
    }

    fn return_type(&self, _arg_types: &[DataType]) -> Result<DataType> {
        internal_err!("the type of round_div comes from return_field_from_args")
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let places = places(args.scalar_arguments.get(2).copied().flatten())?;
        Ok(Arc::new(Field::new(self.name(), DataType::Decimal128(PRECISION, places), true)))
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let &DataType::Decimal128(_, places) = args.return_type() else {
            return internal_err!("round_div was planned to return {}", args.return_type());
        };
        let [dividends, divisors, _] = take_function_args(self.name(), args.args)?;
        let dividends = dividends.into_array(args.number_rows)?;
        let divisors = divisors.into_array(args.number_rows)?;
        let quotients = divide(as_decimal128_array(&dividends)?, as_decimal128_array(&divisors)?, places)?;
        Ok(ColumnarValue::Array(Arc::new(quotients)))
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&MANUAL)
    }
}

fn operand_type(data_type: &DataType) -> Result<DataType> {
    match decoded(data_type) {
        &(DataType::Decimal32(precision, scale)
        | DataType::Decimal64(precision, scale)
        | DataType::Decimal128(precision, scale)) => Ok(DataType::Decimal128(precision, scale)),
        integer if integer.is_integer() || integer.is_null() => Ok(DataType::Decimal128(20, 0)),
        other => plan_err!("round_div takes integers and decimals of up to {PRECISION} digits, not {other}"),
    }
}

fn places(constant: Option<&ScalarValue>) -> Result<i8> {
    let integer = constant.filter(|constant| constant.data_type().is_integer());
    match integer.map(|integer| integer.cast_to(&DataType::Int8)) {
        Some(Ok(ScalarValue::Int8(Some(places)))) if (0..=PRECISION as i8).contains(&places) => Ok(places),
        _ => plan_err!("the places of round_div must be an integer constant from 0 to {PRECISION}"),
    }
}

fn divide(dividends: &Decimal128Array, divisors: &Decimal128Array, places: i8) -> Result<Decimal128Array> {
    let division =
        Division::new(i32::from(places) + i32::from(divisors.scale()) - i32::from(dividends.scale()));
    let nulls = NullBuffer::union(dividends.nulls(), divisors.nulls());
    let mut quotients = vec![0; dividends.len()];
    for (row, (&dividend, &divisor)) in dividends.values().iter().zip(divisors.values()).enumerate() {
        if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            continue;
        }
        let operands = || format!("{} / {}", dividends.value_as_string(row), divisors.value_as_string(row));
        if divisor == 0 {
            return exec_err!("division by zero in round_div: {}", operands());
        }
        let Some(quotient) = division.quotient(dividend, divisor) else {
            return exec_err!(
                "overflow in round_div: {} does not fit DECIMAL({PRECISION}, {places})",
                operands()
            );
        };
        quotients[row] = quotient;
    }
    Ok(Decimal128Array::new(quotients.into(), nulls).with_data_type(DataType::Decimal128(PRECISION, places)))
}

/// Computes `dividend * 10^exponent / divisor` on unscaled values, in the narrowest integers that hold them.
struct Division {
    exponent: i32,
    /// What to multiply the dividend and the divisor by, if both factors fit 64 bits.
    factors: Option<(u64, u64)>,
}

impl Division {
    fn new(exponent: i32) -> Self {
        let power = 10_u64.checked_pow(exponent.unsigned_abs());
        Self { exponent, factors: power.map(|power| if exponent < 0 { (1, power) } else { (power, 1) }) }
    }

    /// `None` on overflow. The divisor is not zero.
    #[inline]
    fn quotient(&self, dividend: i128, divisor: i128) -> Option<i128> {
        let a = dividend.unsigned_abs();
        let b = divisor.unsigned_abs();
        let magnitude = self.in_64_bits(a, b).map(i128::from).or_else(|| self.in_256_bits(a, b))?;
        Some(if (dividend < 0) == (divisor < 0) { magnitude } else { -magnitude })
    }

    #[inline]
    fn in_64_bits(&self, dividend: u128, divisor: u128) -> Option<u64> {
        let (dividend_factor, divisor_factor) = self.factors?;
        let dividend = u64::try_from(dividend).ok()?.checked_mul(dividend_factor)?;
        let divisor = u64::try_from(divisor).ok()?.checked_mul(divisor_factor)?;
        let (quotient, round_up) = div_half_up(dividend, divisor);
        Some(quotient + u64::from(round_up))
    }

    fn in_256_bits(&self, dividend: u128, divisor: u128) -> Option<i128> {
        if dividend == 0 {
            return Some(0);
        }
        let dividend = i256::from_parts(dividend, 0);
        let divisor = i256::from_parts(divisor, 0);
        let power = i256::from_i128(10).checked_pow(self.exponent.unsigned_abs());
        // An operand that outgrows 256 bits exceeds the other by more than 38 digits, which settles the result.
        let (quotient, round_up) = if self.exponent >= 0 {
            div_half_up(dividend.checked_mul(power?)?, divisor)
        } else if let Some(divisor) = power.and_then(|power| divisor.checked_mul(power)) {
            div_half_up(dividend, divisor)
        } else {
            return Some(0);
        };
        quotient.to_i128()?.checked_add(round_up.into()).filter(|&quotient| quotient < LIMIT)
    }
}

/// The truncated quotient of two magnitudes, and whether the remainder is half the divisor or more.
#[inline]
fn div_half_up<T>(dividend: T, divisor: T) -> (T, bool)
where
    T: Copy + Ord + Div<Output = T> + Rem<Output = T> + Sub<Output = T>,
{
    let remainder = dividend % divisor;
    (dividend / divisor, remainder >= divisor - remainder)
}
