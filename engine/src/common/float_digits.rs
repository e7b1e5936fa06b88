//! Floats as decimals, by the digits that they are shown with.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, StringArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Decimal128Type, Float64Type};

use super::error::Result;

/// `to` is a decimal of 128 bits. What does not fit it becomes NULL.
pub(super) fn floats_as_decimals(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    let is_single = *array.data_type() == DataType::Float32;
    let floats = cast(array, &DataType::Float64)?;
    let floats = floats.as_primitive::<Float64Type>();
    let precision = if is_single { f32::EPSILON.into() } else { f64::EPSILON };
    let by_product = rounding_by_product(to, precision);
    let digits = |x: f64| match x.abs() < 1e-40 {
        // Arrow cannot read hundreds of places.
        true => "0".into(),
        false if is_single => (x as f32).to_string(),
        false => x.to_string(),
    };
    let doubtful: StringArray =
        floats.iter().flatten().filter(|&x| by_product(x).is_none()).map(|x| Some(digits(x))).collect();
    let by_digits = cast(&doubtful, to)?;
    let mut by_digits = by_digits.as_primitive::<Decimal128Type>().iter();
    let decimals: Decimal128Array =
        floats.iter().map(|x| by_product(x?).or_else(|| by_digits.next()?)).collect();
    Ok(Arc::new(decimals.with_data_type(to.clone())))
}

/// The digits differ from the float by its last bit at most. So they round as it does, unless it lies so near to a half.
fn rounding_by_product(to: &DataType, precision: f64) -> impl Fn(f64) -> Option<i128> {
    let (limit, factor) = match *to {
        // A double holds these powers exactly.
        DataType::Decimal128(digits, places @ 0..=22) => {
            (10_i128.pow(digits.into()), 10_i128.pow(places as u32) as f64)
        }
        _ => (0, 1.0),
    };
    move |x| {
        let scaled = x * factor;
        let is_clear = (scaled.abs().fract() - 0.5).abs() > 4.0 * precision * scaled.abs();
        is_clear.then(|| i128::from(scaled.round() as i64)).filter(|whole| whole.abs() < limit)
    }
}

#[cfg(test)]
mod tests {
    use datafusion::arrow::array::{Float32Array, Float64Array};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_float_rounds_as_its_digits_do(
            numbers in prop::collection::vec((any::<i64>(), 0..63_u32, 0..8_i32, -2..3_i64), 1..300),
            (digits, places) in (1..39_u8).prop_flat_map(|digits| (Just(digits), 0..=digits.min(25) as i8)),
        ) {
            // Many are halves, or a few bits beside one.
            let float = |&(whole, shift, places, bits): &(i64, u32, i32, i64)| {
                let x = ((whole >> shift) / 5 * 5 + 5 * i64::from(whole >> shift == 0)) as f64 / 10_f64.powi(places);
                f64::from_bits((x + 1e-30).to_bits().wrapping_add_signed(bits))
            };
            let doubles: Vec<_> = numbers.iter().map(float).chain([f64::NAN, f64::INFINITY, 0.0]).collect();
            let singles: Vec<_> = doubles.iter().map(|&x| x as f32).collect();
            let to = DataType::Decimal128(digits, places);
            let read = |texts: Vec<String>| cast(&StringArray::from(texts), &to).unwrap();
            let expected = read(doubles.iter().map(f64::to_string).collect());
            prop_assert_eq!(&floats_as_decimals(&Float64Array::from(doubles), &to).unwrap(), &expected);
            let expected = read(singles.iter().map(f32::to_string).collect());
            prop_assert_eq!(&floats_as_decimals(&Float32Array::from(singles), &to).unwrap(), &expected);
        }
    }
}
