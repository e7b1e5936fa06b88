//! Writes `NaN` and `Infinity` as Python and DuckDB do. Arrow would write `null`.

use std::io::Write;

use datafusion::arrow::array::{Array, AsArray, Float64Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, FieldRef, Float64Type};
use datafusion::arrow::error::ArrowError;
use datafusion::arrow::json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder};

#[derive(Debug)]
pub(crate) struct FloatWords;

impl EncoderFactory for FloatWords {
    fn make_default_encoder<'a>(
        &self,
        _field: &'a FieldRef,
        array: &'a dyn Array,
        _options: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        if !array.data_type().is_floating() {
            return Ok(None);
        }
        let values = cast(array, &DataType::Float64)?.as_primitive::<Float64Type>().clone();
        let has_words = values.iter().flatten().any(|value| !value.is_finite());
        let floats = Floats { values, are_narrow: *array.data_type() == DataType::Float32 };
        Ok(has_words.then(|| NullableEncoder::new(Box::new(floats), array.nulls().cloned())))
    }
}

struct Floats {
    values: Float64Array,
    are_narrow: bool,
}

impl Encoder for Floats {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        // Writing to memory cannot fail.
        let _ = match self.values.value(row) {
            f64::INFINITY => write!(out, "Infinity"),
            f64::NEG_INFINITY => write!(out, "-Infinity"),
            value if self.are_narrow => write!(out, "{:?}", value as f32),
            value => write!(out, "{value:?}"),
        };
    }
}
