//! Finds the dictionary of a batch, so that work on text is done once for each value and not for each row.
//!
//! Short text lies in its view. Longer text that comes from a stored dictionary, or from a join's held side, shares its bytes
//! and so its view. A view thus serves as a value's code from the scan to the writer, and no operator needs a second type.

use std::hash::BuildHasher;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use datafusion::arrow::buffer::ScalarBuffer;
use datafusion::arrow::compute::{take, take_arrays};
use datafusion::arrow::datatypes::{ArrowNativeType, DataType};
use datafusion::common::{HashMap, Result};
use foldhash::fast::RandomState;

/// If hardly any of so many rows repeat, the others are not looked at.
const SAMPLE_ROWS: usize = 256;
/// So few rows are looked at all at once.
const UNSAMPLED_ROWS: usize = 32;
/// Their table then stays in the processor's cache, however long a column is.
const MOST_VALUES: usize = 1 << 14;
/// No view has such a length, and no number so many bits.
const NULL: u128 = u128::MAX;
const EMPTY: u32 = u32::MAX;

/// How equal values are recognised.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sameness {
    /// Costs next to nothing, but misses the copies of a long text, as a file has them.
    View,
    /// Goes on to hash such text, if the views are of no use.
    Text,
}

/// At most half as many values as there are rows. Two of them may still be equal.
pub(crate) struct Repeats {
    /// The row in which each value first comes, in rising order.
    firsts: UInt32Array,
    /// For each row, the position of its value among those.
    codes: UInt32Array,
}

impl Repeats {
    /// `None` if the rows repeat too seldom, or unless the columns are text and numbers of up to eight bytes.
    pub fn of(columns: &[ArrayRef], sameness: Sameness) -> Option<Self> {
        Self::sampled(columns, Sameness::View).or_else(|| {
            let may_help = sameness == Sameness::Text && columns.iter().any(has_long_text);
            may_help.then(|| Self::sampled(columns, Sameness::Text))?
        })
    }

    /// For keys. Those without text are looked up as fast as they would be found here.
    pub fn of_keys(keys: &[ArrayRef]) -> Option<Self> {
        keys.iter().any(|key| key.data_type().is_string()).then(|| Self::of(keys, Sameness::View))?
    }

    /// For work that is quick on text that lies in its view.
    pub fn of_long_text(columns: &[ArrayRef], sameness: Sameness) -> Option<Self> {
        columns.iter().any(has_long_text).then(|| Self::of(columns, sameness))?
    }

    fn sampled(columns: &[ArrayRef], sameness: Sameness) -> Option<Self> {
        let is_known =
            |kind: &DataType| *kind == DataType::Utf8View || matches!(kind.primitive_width(), Some(..=8));
        let rows = columns.first()?.len();
        if rows < 2 || !columns.iter().all(|column| is_known(column.data_type())) {
            return None;
        }
        if rows > UNSAMPLED_ROWS {
            let places: Vec<_> = scattered(rows).take((rows / 8).min(SAMPLE_ROWS)).collect();
            let sample = take_arrays(columns, &UInt32Array::from(places), None).ok()?;
            // Of 256 rows 8 repeat if there are 4,096 values, which is where a full batch ceases to gain.
            Self::among(&sample, sample[0].len() - sample[0].len().div_ceil(32), sameness)?;
        }
        Self::among(columns, (rows / 2).min(MOST_VALUES), sameness)
    }

    fn among(columns: &[ArrayRef], most_values: usize, sameness: Sameness) -> Option<Self> {
        let (mut firsts, mut codes) = (Vec::new(), vec![0; columns[0].len()]);
        for column in columns {
            firsts = refine(&mut codes, &identities(column, sameness)?, most_values)?;
        }
        Some(Self { firsts: firsts.into(), codes: codes.into() })
    }

    pub fn values(&self) -> usize {
        self.firsts.len()
    }

    pub fn codes(&self) -> &[u32] {
        self.codes.values()
    }

    /// One row for each value.
    pub fn distinct(&self, columns: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        Ok(take_arrays(columns, &self.firsts, None)?)
    }

    /// From a result for each value to one for each row.
    pub fn spread(&self, results: &dyn Array) -> Result<ArrayRef> {
        Ok(take(results, &self.codes, None)?)
    }

    /// Likewise.
    pub fn spread_each<T: Copy>(&self, results: &[T]) -> Vec<T> {
        self.codes().iter().map(|&code| results[code as usize]).collect()
    }
}

/// Each row once, in an order that neither runs nor cycles of values keep step with. Each step of the mixing can be undone.
fn scattered(rows: usize) -> impl Iterator<Item = u32> {
    let all = rows.next_power_of_two();
    let mix = move |place: usize| {
        let product = place.wrapping_mul(0x9E37_79B1) & (all - 1);
        product ^ product >> (all.ilog2() / 2)
    };
    (0..all).map(move |step| mix(mix(mix(step)))).filter(move |&row| row < rows).map(|row| row as u32)
}

fn has_long_text(column: &ArrayRef) -> bool {
    column.as_string_view_opt().is_some_and(|texts| !texts.data_buffers().is_empty())
}

/// Equal for rows that are known to hold the same.
fn identities(column: &ArrayRef, sameness: Sameness) -> Option<ScalarBuffer<u128>> {
    let all = match (column.as_string_view_opt(), column.data_type().primitive_width()) {
        (Some(texts), _) if sameness == Sameness::Text && has_long_text(column) => {
            let mut known = HashMap::<_, _>::with_capacity(texts.len().min(MOST_VALUES));
            let first_row =
                |(text, row)| (known.len() <= MOST_VALUES).then(|| *known.entry(text).or_insert(row));
            texts.iter().zip(0..).map(first_row).collect::<Option<Vec<_>>>()?.into()
        }
        (Some(texts), _) => texts.views().clone(),
        (_, Some(1)) => bits::<u8>(column),
        (_, Some(2)) => bits::<u16>(column),
        (_, Some(4)) => bits::<u32>(column),
        _ => bits::<u64>(column),
    };
    let Some(nulls) = column.nulls().filter(|nulls| nulls.null_count() > 0) else { return Some(all) };
    Some(all.iter().zip(nulls).map(|(&identity, is_valid)| if is_valid { identity } else { NULL }).collect())
}

fn bits<T: ArrowNativeType + Into<u128>>(column: &ArrayRef) -> ScalarBuffer<u128> {
    column.to_data().buffer::<T>(0)[..column.len()].iter().map(|&value| value.into()).collect()
}

/// Parts the rows of each code by one more column, and returns the first row of each new code.
fn refine(codes: &mut [u32], identities: &[u128], most_values: usize) -> Option<Vec<u32>> {
    let hasher = RandomState::default();
    let mut slots = vec![EMPTY; (4 * most_values).next_power_of_two()];
    let last = slots.len() - 1;
    let (mut values, mut firsts) = (Vec::new(), Vec::new());
    for ((code, &identity), row) in codes.iter_mut().zip(identities).zip(0..) {
        let value = (identity, *code);
        let mut place = hasher.hash_one(value) as usize & last;
        while slots[place] != EMPTY && values[slots[place] as usize] != value {
            place = (place + 1) & last;
        }
        if slots[place] == EMPTY {
            if values.len() == most_values {
                return None;
            }
            slots[place] = values.len() as u32;
            values.push(value);
            firsts.push(row);
        }
        *code = slots[place];
    }
    Some(firsts)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use datafusion::arrow::array::{Float64Array, Int16Array, StringViewArray};
    use datafusion::arrow::compute::nullif;
    use proptest::prelude::*;

    use super::*;

    const TEXTS: [&str; 5] =
        ["", "short", "longer than a view: a", "longer than a view: b", "longer than a view"];

    fn texts(rows: usize, values: usize) -> ArrayRef {
        Arc::new(StringViewArray::from_iter_values((0..rows).map(|row| format!("{:020}", row % values))))
    }

    #[test]
    fn copies_are_found_by_their_text_and_shared_text_by_its_view() {
        let values =
            |column: &ArrayRef, by| Repeats::of(std::slice::from_ref(column), by).map(|it| it.values());
        let copies = texts(8192, 100);
        let shared =
            take(&copies, &UInt32Array::from_iter_values((0..8192).map(|row| row % 100)), None).unwrap();
        assert_eq!([values(&copies, Sameness::View), values(&copies, Sameness::Text)], [None, Some(100)]);
        assert_eq!(values(&shared, Sameness::View), Some(100));
        let long_cycles = [1000, 8192].map(|cycle| values(&texts(8192, cycle), Sameness::Text));
        assert_eq!(long_cycles, [Some(1000), None]);
        let runs: ArrayRef = Arc::new(Int16Array::from_iter_values((0..8000).map(|row| row / 8)));
        assert_eq!(values(&runs, Sameness::View), Some(1000));
    }

    proptest! {
        #[test]
        fn the_values_spread_to_the_rows_again(
            rows in prop::collection::vec((0..5_usize, 0..3_usize, -1..1_i16, 0..8_u8), 3..900),
            by in prop::sample::select(vec![Sameness::View, Sameness::Text]),
            width in 1..4_usize,
        ) {
            let texts = rows.iter().map(|row| row.0 as u32).collect::<UInt32Array>();
            let columns: [ArrayRef; 3] = [
                take(&StringViewArray::from_iter_values(TEXTS), &texts, None).unwrap(),
                Arc::new(Float64Array::from_iter_values(rows.iter().map(|row| [0.0, -0.0, f64::NAN][row.1]))),
                Arc::new(Int16Array::from_iter_values(rows.iter().map(|row| row.2))),
            ];
            // A NULL keeps the bits of a value.
            let hide = |(at, column): (usize, &ArrayRef)| {
                let hidden = rows.iter().map(|row| Some(usize::from(row.3) == at)).collect();
                nullif(column, &hidden).unwrap().slice(1, rows.len() - 1)
            };
            let columns: Vec<_> = columns[..width].iter().enumerate().map(hide).collect();
            let repeats = Repeats::of(&columns, by);
            prop_assert!(repeats.is_some() || width > 1 || rows.len() < 200);
            if let Some(repeats) = repeats {
                for (distinct, column) in repeats.distinct(&columns).unwrap().iter().zip(&columns) {
                    prop_assert_eq!(&repeats.spread(distinct).unwrap(), column);
                }
            }
        }
    }
}
