//! A test that lets every key of a set pass and few others, in a fraction of the time of a join.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, UInt32Array};
use datafusion::arrow::buffer::{BooleanBuffer, ScalarBuffer};
use datafusion::arrow::compute::{cast, take};
use datafusion::arrow::datatypes::{DataType, Int64Type, Schema};
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::error::Result;
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::expressions::{Column, DynamicFilterPhysicalExpr};
use datafusion::physical_expr::{PhysicalExpr, split_conjunction};

use super::tuning::BATCH_ROWS;
use super::types::is_integral;

const BITS_PER_KEY: usize = 32;
/// A larger table would miss the cache as often as the join does.
const MOST_BITS: usize = 1 << 25;
pub(crate) const MOST_KEYS: usize = MOST_BITS / 8;

/// It is NULL for NULL.
#[derive(Debug, Clone)]
pub(crate) struct Sieve {
    value: Arc<dyn PhysicalExpr>,
    keys: Arc<Keys>,
}

#[derive(Debug)]
struct Keys {
    arrays: Vec<ArrayRef>,
    /// Made when the first value is tested.
    bits: OnceLock<Bits>,
    /// Nothing but the join looks at the value, and that only counts its partners.
    only_counts: bool,
    stand_ins: OnceLock<ArrayRef>,
}

#[derive(Debug)]
struct Bits {
    /// A power of two of them.
    words: Vec<u64>,
    /// If each number from this one on has a bit of its own, so that the test is exact.
    lowest: Option<i64>,
    /// How many keys were given, less the bits that are set.
    repeats: usize,
}

impl Sieve {
    /// The keys have the value's type.
    pub fn new(value: Arc<dyn PhysicalExpr>, arrays: Vec<ArrayRef>, only_counts: bool) -> Self {
        let (bits, stand_ins) = Default::default();
        Self { value, keys: Arc::new(Keys { arrays, bits, only_counts, stand_ins }) }
    }

    /// The last of a join's conditions is the strictest: its sieve, if it has one. Those before it are for the statistics.
    pub fn strictest(filter: &Arc<dyn PhysicalExpr>) -> Option<Arc<dyn PhysicalExpr>> {
        match filter.downcast_ref::<DynamicFilterPhysicalExpr>() {
            Some(of_join) => split_conjunction(&of_join.current().ok()?).pop().cloned(),
            None => Some(filter.clone()),
        }
    }

    /// The column for which [`Self::stand_ins`] may do.
    pub fn counted_column(&self) -> Option<usize> {
        let column = self.value.downcast_ref::<Column>().filter(|_| self.keys.only_counts)?;
        let bits = self.bits().ok()?;
        (bits.lowest.is_some() && bits.repeats == 0).then(|| column.index())
    }

    /// Whether each of the values has exactly one partner. It holds only if there is a [`Self::counted_column`].
    pub fn has_all(&self, mut values: impl Iterator<Item = i64>) -> bool {
        self.bits().is_ok_and(|bits| values.all(|value| bits.has(value)))
    }

    /// The same for all from the least to the greatest.
    pub fn has_all_between(&self, [least, greatest]: [i64; 2]) -> bool {
        let Some(bits) = self.bits().ok().filter(|bits| bits.has(least) && bits.has(greatest)) else {
            return false;
        };
        let [first, last] = [least, greatest].map(|key| bits.place(key) as usize);
        let is_full = |word: usize| {
            let before = if word == first / 64 { !(u64::MAX << (first % 64)) } else { 0 };
            let after = if word == last / 64 { u64::MAX << (last % 64) } else { 0 };
            bits.words[word] | before | after == u64::MAX
        };
        (first / 64..=last / 64).all(is_full)
    }

    /// A batch's worth of one key. The join does with it what it would do with any other that has one partner.
    pub fn stand_ins(&self) -> Option<ArrayRef> {
        if let Some(known) = self.keys.stand_ins.get() {
            return Some(known.clone());
        }
        let first = |keys: &ArrayRef| (0..keys.len() as u32).find(|&row| keys.is_valid(row as usize));
        let (keys, row) = self.keys.arrays.iter().find_map(|keys| Some((keys, first(keys)?)))?;
        let repeated = take(keys, &UInt32Array::from_value(row, BATCH_ROWS), None).ok()?;
        Some(self.keys.stand_ins.get_or_init(|| repeated).clone())
    }

    fn bits(&self) -> Result<&Bits> {
        match self.keys.bits.get() {
            Some(bits) => Ok(bits),
            None => Bits::new(&self.keys.arrays).map(|bits| self.keys.bits.get_or_init(|| bits)),
        }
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
        let without_nulls = |array: &ArrayRef| {
            let all = numbers(array)?;
            Ok(match array.nulls() {
                Some(nulls) => nulls.valid_indices().map(|row| all[row]).collect(),
                None => all,
            })
        };
        let pieces = arrays.iter().map(without_nulls).collect::<Result<Vec<_>>>()?;
        let (keys, given) = (pieces.iter().flatten(), pieces.iter().map(|piece| piece.len()).sum::<usize>());
        let (lowest, highest) =
            keys.clone().fold((i64::MAX, i64::MIN), |(low, high), &it| (low.min(it), high.max(it)));
        let hashed = (BITS_PER_KEY * given).clamp(1 << 12, MOST_BITS);
        let span = highest.abs_diff(lowest);
        let is_exact = span < (64 * hashed).min(MOST_BITS) as u64;
        let count = if is_exact { span as usize + 1 } else { hashed };
        let mut bits = Self {
            words: vec![0; count.div_ceil(64).next_power_of_two()],
            lowest: is_exact.then_some(lowest),
            repeats: given,
        };
        keys.for_each(|&key| {
            let place = bits.place(key);
            bits.words[(place / 64) as usize] |= 1 << (place % 64);
        });
        bits.repeats -= bits.words.iter().map(|word| word.count_ones() as usize).sum::<usize>();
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
        let bits = self.bits()?;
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
