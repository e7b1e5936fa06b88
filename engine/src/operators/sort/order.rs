//! Finds the order of rows by packing each one's keys into one integer.
//!
//! Keys seldom use their types' whole range, so each is coded by its distance from the lowest value, or text by its rank.

use std::collections::HashMap;
use std::ops::{BitOr, Shl};

use datafusion::arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use datafusion::arrow::compute::{SortColumn, cast, lexsort_to_indices};
use datafusion::arrow::datatypes::{DataType, Decimal128Type, Int64Type, UInt64Type};
use datafusion::common::exec_err;
use datafusion::common::hash_utils::RandomState;
use datafusion::error::Result;

use crate::common::is_integral;

/// What finding the order takes for each row.
pub(crate) const ORDER_BYTES: usize = 32;
/// The counts of one digit's values fit the processor's nearest cache.
const DIGIT_BITS: u32 = 11;
/// With more digits, comparing is faster than counting.
const MAX_DIGITS: u32 = 4;

pub(crate) fn sorted_order(keys: &[SortColumn], rows: usize) -> Result<UInt32Array> {
    if u32::try_from(rows).is_err() {
        return exec_err!("cannot sort more than {} rows on one thread", u32::MAX);
    }
    let Some(mut codes) = keys.iter().map(Codes::of).collect::<Result<Option<Vec<_>>>>()? else {
        return Ok(lexsort_to_indices(keys, None)?);
    };
    // The sort is stable, so a last key that is in order already would change nothing.
    while codes.pop_if(|key| key.values.is_sorted()).is_some() {}
    let key_bits = codes.iter().map(|key| key.bits).sum::<u32>();
    let row_bits = bits_for(rows as u64);
    let row_of = |low_bits: u64| (low_bits & ((1 << row_bits) - 1)) as u32;
    Ok(match key_bits + row_bits {
        0..=64 => {
            let mut packed = pack::<u64>(codes, rows, row_bits);
            if key_bits <= MAX_DIGITS * DIGIT_BITS && rows >> DIGIT_BITS > 0 {
                sort_by_digits(&mut packed, row_bits, key_bits);
            } else {
                packed.sort_unstable();
            }
            packed.into_iter().map(row_of).collect::<Vec<_>>().into()
        }
        65..=128 => {
            let mut packed = pack::<u128>(codes, rows, row_bits);
            packed.sort_unstable();
            packed.into_iter().map(|packed| row_of(packed as u64)).collect::<Vec<_>>().into()
        }
        _ => lexsort_to_indices(keys, None)?,
    })
}

fn bits_for(highest: u64) -> u32 {
    u64::BITS - highest.leading_zeros()
}

/// The row's number comes last, which makes the sort stable and tells where each key came from.
fn pack<T>(codes: Vec<Codes>, rows: usize, row_bits: u32) -> Vec<T>
where
    T: Copy + From<u64> + Shl<u32, Output = T> + BitOr<Output = T>,
{
    let mut packed = vec![T::from(0); rows];
    for key in codes {
        packed
            .iter_mut()
            .zip(key.values)
            .for_each(|(packed, code)| *packed = *packed << key.bits | T::from(code));
    }
    packed.iter_mut().zip(0..).for_each(|(packed, row)| *packed = *packed << row_bits | T::from(row));
    packed
}

/// A radix sort by `bits` bits from the `lowest` on.
fn sort_by_digits(values: &mut Vec<u64>, lowest: u32, bits: u32) {
    let mut sorted = vec![0; values.len()];
    for shift in (lowest..lowest + bits).step_by(DIGIT_BITS as usize) {
        let digit = |value: u64| (value >> shift) as usize % (1 << DIGIT_BITS);
        let mut next = [0_u32; 1 << DIGIT_BITS];
        values.iter().for_each(|&value| next[digit(value)] += 1);
        next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for &value in values.iter() {
            let place = &mut next[digit(value)];
            sorted[*place as usize] = value;
            *place += 1;
        }
        std::mem::swap(values, &mut sorted);
    }
}

/// One key of every row, as small numbers that sort as the key should.
struct Codes {
    values: Vec<u64>,
    bits: u32,
}

impl Codes {
    /// `None` for other types, or if the values lie too far apart.
    fn of(key: &SortColumn) -> Result<Option<Self>> {
        Ok(match key.values.data_type() {
            DataType::Utf8View => Self::from_numbers(key, &text_ranks(&key.values)),
            DataType::Decimal128(..) => {
                Self::from_numbers(key, key.values.as_primitive::<Decimal128Type>().values())
            }
            DataType::UInt64 => Self::from_numbers(key, key.values.as_primitive::<UInt64Type>().values()),
            other if !is_integral(other) => None,
            _ => Self::from_numbers(
                key,
                cast(&key.values, &DataType::Int64)?.as_primitive::<Int64Type>().values(),
            ),
        })
    }

    fn from_numbers<N: Copy + Ord + Into<i128>>(key: &SortColumn, numbers: &[N]) -> Option<Self> {
        let options = key.options.unwrap_or_default();
        let nulls = key.values.nulls().filter(|nulls| nulls.null_count() > 0);
        let is_valid = |row: usize| nulls.is_none_or(|nulls| nulls.is_valid(row));
        let valid =
            numbers.iter().enumerate().filter(|(row, _)| is_valid(*row)).map(|(_, &number)| (number, number));
        let Some((low, high)) = valid.reduce(|(low, high), (number, _)| (low.min(number), high.max(number)))
        else {
            return Some(Self { values: vec![0; numbers.len()], bits: 0 });
        };
        let (low, high): (i128, i128) = (low.into(), high.into());
        // Below 2^63, so that a shift by its bits is defined.
        let highest =
            u64::try_from(i64::try_from(high.checked_sub(low)?.checked_add(nulls.is_some().into())?).ok()?)
                .ok()?;
        let first_value = u64::from(nulls.is_some() && options.nulls_first);
        let code = |(row, &number): (usize, &N)| match is_valid(row) {
            true if options.descending => first_value + (high - number.into()) as u64,
            true => first_value + (number.into() - low) as u64,
            false if options.nulls_first => 0,
            false => highest,
        };
        Some(Self { values: numbers.iter().enumerate().map(code).collect(), bits: bits_for(highest) })
    }
}

fn text_ranks(texts: &ArrayRef) -> Vec<u32> {
    let mut ids = HashMap::with_hasher(RandomState::default());
    let id = |text| {
        let next = ids.len() as u32;
        *ids.entry(text).or_insert(next)
    };
    let row_ids: Vec<_> = texts.as_string_view().iter().map(id).collect();
    // Most comparisons end with the first bytes, and so need not fetch the texts.
    let head =
        |text: &str| text.bytes().chain([0; 8]).take(8).fold(0, |head, byte| head << 8 | u64::from(byte));
    let mut distinct: Vec<_> = ids.into_iter().map(|(text, id)| ((text.map(head), text), id)).collect();
    distinct.sort_unstable();
    let mut ranks = vec![0; distinct.len()];
    distinct.iter().zip(0..).for_each(|(&(_, id), rank)| ranks[id as usize] = rank);
    row_ids.into_iter().map(|id| ranks[id as usize]).collect()
}
