//! Exact division of decimals, rounded once: to a number of places, or to a double.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, Float64Array};
use datafusion::arrow::compute::try_binary;
use datafusion::arrow::datatypes::{DataType, Decimal128Type, i256};
use datafusion::arrow::error::ArrowError;
use datafusion::common::Result;

pub(crate) const MAX_DIGITS: u8 = 38;

/// Divides unscaled values, and multiplies by a power of ten.
#[derive(Debug, Clone, Copy)]
pub(super) struct Division {
    dividend_factor: i256,
    divisor_factor: i256,
}

impl Division {
    /// `exponent` is at most 76 either way, since it comes from the places of three decimals.
    pub fn new(exponent: i32) -> Self {
        let power = |exponent: i32| i256::from_i128(10).wrapping_pow(exponent.clamp(0, 76) as u32);
        Self { dividend_factor: power(exponent), divisor_factor: power(-exponent) }
    }

    /// Rounds halves away from zero. `None` if the divisor is zero or the result needs more than 128 bits.
    pub fn rounded(self, dividend: i256, divisor: i256) -> Option<i128> {
        rounded_quotient(scaled(dividend, self.dividend_factor)?, scaled(divisor, self.divisor_factor)?)
    }

    /// The nearest double while both sides have at most 15 digits, and otherwise one of its neighbours.
    pub fn double(self, dividend: i256, divisor: i256) -> f64 {
        double(dividend) * double(self.dividend_factor) / (double(divisor) * double(self.divisor_factor))
    }
}

/// `result` is a decimal or a double.
pub(super) fn divide(dividends: &dyn Array, divisors: &dyn Array, result: &DataType) -> Result<ArrayRef> {
    let dividends = dividends.as_primitive::<Decimal128Type>();
    let divisors = divisors.as_primitive::<Decimal128Type>();
    let exponent = i32::from(divisors.scale()) - i32::from(dividends.scale());
    let nonzero =
        |divisor| if divisor == 0 { Err(ArrowError::DivideByZero) } else { Ok(i256::from_i128(divisor)) };
    let &DataType::Decimal128(_, places) = result else {
        let division = Division::new(exponent);
        let quotients: Float64Array = try_binary(dividends, divisors, |dividend, divisor| {
            Ok(division.double(i256::from_i128(dividend), nonzero(divisor)?) + 0.0)
        })?;
        return Ok(Arc::new(quotients));
    };
    let division = Division::new(exponent + i32::from(places));
    let overflow = || ArrowError::ArithmeticOverflow(format!("a quotient has more than {MAX_DIGITS} digits"));
    let quotients: Decimal128Array = try_binary(dividends, divisors, |dividend, divisor| {
        division.rounded(i256::from_i128(dividend), nonzero(divisor)?).ok_or_else(overflow)
    })?;
    Ok(Arc::new(quotients.with_data_type(result.clone())))
}

fn double(value: i256) -> f64 {
    let (low, high) = value.to_parts();
    match value.to_i128() {
        Some(narrow) => i64::try_from(narrow).map_or_else(|_| narrow as f64, |narrower| narrower as f64),
        None => high as f64 * 2_f64.powi(128) + low as f64,
    }
}

fn scaled(value: i256, factor: i256) -> Option<i256> {
    let narrow = value.to_i128().zip(factor.to_i128()).and_then(|(value, factor)| value.checked_mul(factor));
    narrow.map(i256::from_i128).or_else(|| value.checked_mul(factor))
}

fn rounded_quotient(dividend: i256, divisor: i256) -> Option<i128> {
    let away = if dividend.is_negative() == divisor.is_negative() { 1 } else { -1 };
    let (quotient, past_half) = match (dividend.to_i128(), divisor.to_i128()) {
        (Some(dividend), Some(divisor)) => {
            let quotient = dividend.checked_div(divisor)?;
            let rest = (dividend - quotient * divisor).unsigned_abs();
            (quotient, rest >= divisor.unsigned_abs() - rest)
        }
        _ => {
            let rest = dividend.checked_rem(divisor)?.checked_abs()?;
            (dividend.checked_div(divisor)?.to_i128()?, rest >= divisor.checked_abs()? - rest)
        }
    };
    quotient.checked_add(if past_half { away } else { 0 })
}
