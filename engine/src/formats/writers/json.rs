//! Where we part from Arrow's JSON: it writes `NaN` and `Infinity` as `null`, and takes only text for a map's keys.

use std::io::Write;
use std::sync::Arc;

use datafusion::arrow::array::{Array, AsArray, Float64Array, StringArray};
use datafusion::arrow::compute::{SortOptions, cast, sort_limit};
use datafusion::arrow::datatypes::{DataType, FieldRef, Float64Type};
use datafusion::arrow::error::ArrowError;
use datafusion::arrow::json::writer::{
    Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder,
};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};

pub(super) const TIMESTAMP_FORM: &str = "%Y-%m-%d %H:%M:%S%.f";
pub(super) const ZONED_FORM: &str = "%Y-%m-%d %H:%M:%S%.f%:z";

pub(super) fn encoder_options(is_shown: bool) -> EncoderOptions {
    let options = EncoderOptions::default()
        .with_explicit_nulls(true)
        .with_encoder_factory(Arc::new(Amendments { is_shown }));
    match is_shown {
        true => {
            options.with_timestamp_format(TIMESTAMP_FORM.into()).with_timestamp_tz_format(ZONED_FORM.into())
        }
        false => options,
    }
}

#[derive(Debug)]
struct Amendments {
    is_shown: bool,
}

impl EncoderFactory for Amendments {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        options: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let encoder: Box<dyn Encoder> = if let Some(map) = array.as_map_opt() {
            let keys = cast(map.keys(), &DataType::Utf8)?.as_string().clone();
            Box::new(Maps {
                offsets: map.value_offsets(),
                keys,
                values: make_encoder(field, map.values(), options)?,
            })
        } else if array.data_type().is_floating() {
            let values = cast(array, &DataType::Float64)?.as_primitive::<Float64Type>().clone();
            let are_narrow = *array.data_type() == DataType::Float32;
            Box::new(Floats { values, are_narrow, quote: if self.is_shown { "\"" } else { "" } })
        } else {
            check_is_within_calendar(array)?;
            return Ok(None);
        };
        Ok(Some(NullableEncoder::new(encoder, array.nulls().cloned())))
    }
}

/// Arrow would write its error as the value.
fn check_is_within_calendar(array: &dyn Array) -> Result<(), ArrowError> {
    if matches!(array.data_type(), DataType::Date32 | DataType::Date64 | DataType::Timestamp(..))
        && !array.is_empty()
    {
        for descending in [false, true] {
            let extreme = sort_limit(array, Some(SortOptions { descending, nulls_first: false }), Some(1))?;
            ArrayFormatter::try_new(&extreme, &FormatOptions::new())?.value(0).try_to_string()?;
        }
    }
    Ok(())
}

struct Floats {
    values: Float64Array,
    are_narrow: bool,
    /// Python and DuckDB write the words bare, which strict parsers refuse.
    quote: &'static str,
}

impl Encoder for Floats {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        let quote = self.quote;
        // Writing to memory cannot fail.
        let _ = match self.values.value(row) {
            f64::INFINITY => write!(out, "{quote}Infinity{quote}"),
            f64::NEG_INFINITY => write!(out, "{quote}-Infinity{quote}"),
            value if value.is_nan() => write!(out, "{quote}NaN{quote}"),
            value if self.are_narrow => write!(out, "{:?}", value as f32),
            value => write!(out, "{value:?}"),
        };
    }
}

struct Maps<'a> {
    offsets: &'a [i32],
    keys: StringArray,
    values: NullableEncoder<'a>,
}

impl Encoder for Maps<'_> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        let first = self.offsets[row] as usize;
        out.push(b'{');
        for entry in first..self.offsets[row + 1] as usize {
            out.extend((entry > first).then_some(b','));
            let _ = serde_json::to_writer(&mut *out, self.keys.value(entry));
            out.push(b':');
            if self.values.is_null(entry) { out.extend(b"null") } else { self.values.encode(entry, out) }
        }
        out.push(b'}');
    }
}
