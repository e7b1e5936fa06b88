//! A test that lets every key of a set pass and few others, in a fraction of the time of a join.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch};
use datafusion::arrow::buffer::{BooleanBuffer, ScalarBuffer};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Int64Type, Schema};
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::error::Result;
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::PhysicalExpr;

use super::batches::is_integral;

const BITS_PER_KEY: usize = 32;
/// A larger table would miss the cache as often as the join does.
const MOST_BITS: usize = 1 << 25;
pub(super) const MOST_KEYS: usize = MOST_BITS / 8;

/// It is NULL for NULL.
#[derive(Debug, Clone)]
pub(super) struct Sieve {
    value: Arc<dyn PhysicalExpr>,
    keys: Arc<Keys>,
}

#[derive(Debug)]
struct Keys {
    arrays: Vec<ArrayRef>,
    /// Made when the first value is tested.
    bits: OnceLock<Bits>,
}

#[derive(Debug)]
struct Bits {
    /// A power of two of them.
    words: Vec<u64>,
    /// If each number from this one on has a bit of its own, so that the test is exact.
    lowest: Option<i64>,
}

impl Sieve {
    /// The keys have the value's type.
    pub fn new(value: Arc<dyn PhysicalExpr>, arrays: Vec<ArrayRef>) -> Self {
        Self { value, keys: Arc::new(Keys { arrays, bits: OnceLock::new() }) }
    }
}

/// Equal for equal values.
fn numbers(values: &ArrayRef) -> Result<ScalarBuffer<i64>> {
    if is_integral(values.data_type()) {
        return Ok(cast(values, &DataType::Int64)?.as_primitive::<Int64Type>().values().clone());
    }
    let mut hashes = vec![0; values.len()];
    create_hashes([values], &RandomState::with_seed(0), &mut hashes)?;
    Ok(hashes.into_iter().map(|hash| hash as i64).collect())
}

impl Bits {
    fn new(arrays: &[ArrayRef]) -> Result<Self> {
        let mut keys = Vec::new();
        for array in arrays {
            let all = numbers(array)?;
            match array.nulls() {
                Some(nulls) => keys.extend(nulls.valid_indices().map(|row| all[row])),
                None => keys.extend_from_slice(&all),
            }
        }
        let (lowest, highest) =
            keys.iter().fold((i64::MAX, i64::MIN), |(low, high), &it| (low.min(it), high.max(it)));
        let hashed = (BITS_PER_KEY * keys.len()).clamp(1 << 12, MOST_BITS);
        let span = highest.abs_diff(lowest);
        let is_exact = span < (64 * hashed).min(MOST_BITS) as u64;
        let count = if is_exact { span as usize + 1 } else { hashed };
        let mut bits = Self {
            words: vec![0; count.div_ceil(64).next_power_of_two()],
            lowest: is_exact.then_some(lowest),
        };
        for key in keys {
            let place = bits.place(key);
            bits.words[(place / 64) as usize] |= 1 << (place % 64);
        }
        Ok(bits)
    }

    #[inline]
    fn place(&self, key: i64) -> u64 {
        match self.lowest {
            Some(lowest) => key.wrapping_sub(lowest) as u64,
            None => {
                (key as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32 & (64 * self.words.len() as u64 - 1)
            }
        }
    }

    #[inline]
    fn has(&self, key: i64) -> bool {
        let place = self.place(key);
        let word = usize::try_from(place / 64).ok().and_then(|at| self.words.get(at));
        word.is_some_and(|word| word >> (place % 64) & 1 != 0)
    }
}

impl PhysicalExpr for Sieve {
    fn data_type(&self, _: &Schema) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn nullable(&self, _: &Schema) -> Result<bool> {
        Ok(true)
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        let bits = match self.keys.bits.get() {
            Some(bits) => bits,
            None => Bits::new(&self.keys.arrays).map(|bits| self.keys.bits.get_or_init(|| bits))?,
        };
        let values = self.value.evaluate(batch)?.into_array(batch.num_rows())?;
        let numbers = numbers(&values)?;
        let passes = BooleanBuffer::collect_bool(numbers.len(), |row| bits.has(numbers[row]));
        Ok(ColumnarValue::Array(Arc::new(BooleanArray::new(passes, values.nulls().cloned()))))
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        vec![&self.value]
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn PhysicalExpr>>,
    ) -> Result<Arc<dyn PhysicalExpr>> {
        Ok(Arc::new(Self { value: children.swap_remove(0), keys: self.keys.clone() }))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl fmt::Display for Sieve {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} may be a held key", self.value)
    }
}

impl PartialEq for Sieve {
    fn eq(&self, other: &Self) -> bool {
        self.value.eq(&other.value) && Arc::ptr_eq(&self.keys, &other.keys)
    }
}

impl Eq for Sieve {}

impl Hash for Sieve {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}
