//! A test that lets every key of a set pass and few others, in a fraction of the time of a join.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::logical_expr::{ColumnarValue, ScalarUDF, Volatility, create_udf};

use crate::common::{Batches, Result};

const BITS_PER_KEY: u64 = 64;
/// A larger table would miss the cache as often as the join does.
const MOST_BITS: u64 = 1 << 25;

/// For a column of that type, and `count` keys in batches of one column. `None` where it would not pay.
pub(super) fn sieve(kind: &DataType, keys: Batches, count: u64) -> Result<Option<ScalarUDF>> {
    if count > MOST_BITS / 8
        || !(kind.is_integer() || matches!(kind, DataType::Date32 | DataType::Timestamp(..)))
    {
        return Ok(None);
    }
    let bits = (BITS_PER_KEY * count).next_power_of_two().clamp(1 << 16, MOST_BITS);
    // Neighbours stay neighbours, which suits the cache when a table is in the order of its keys.
    let place = move |key: i64| ((key ^ key >> 16 ^ key >> 32) as u64 & (bits - 1)) as usize;
    let mut words = vec![0_u64; bits as usize / 64];
    for batch in keys {
        for key in cast(batch?.column(0), &DataType::Int64)?.as_primitive::<Int64Type>().iter().flatten() {
            words[place(key) / 64] |= 1 << (place(key) % 64);
        }
    }
    let test = move |arguments: &[ColumnarValue]| {
        let keys = cast(&ColumnarValue::values_to_arrays(arguments)?[0], &DataType::Int64)?;
        let values = keys.as_primitive::<Int64Type>().values();
        let passes = BooleanBuffer::collect_bool(values.len(), |row| {
            let place = place(values[row]);
            words[place / 64] >> (place % 64) & 1 != 0
        });
        let passes = keys.nulls().map_or_else(|| passes.clone(), |nulls| &passes | &!nulls.inner());
        Ok(ColumnarValue::Array(Arc::new(BooleanArray::new(passes, None)) as ArrayRef))
    };
    Ok(Some(create_udf(
        "sieve",
        vec![kind.clone()],
        DataType::Boolean,
        Volatility::Immutable,
        Arc::new(test),
    )))
}
