//! The key columns of some rows, in a form that is quick to compare.

use std::hash::BuildHasher;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, RecordBatch};
use datafusion::arrow::buffer::{NullBuffer, ScalarBuffer};
use datafusion::arrow::compute::kernels::zip::zip;
use datafusion::arrow::compute::{cast, is_null};
use datafusion::arrow::datatypes::{DataType, Date32Type, Decimal128Type, Float64Type, Int64Type};
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExpr;
use foldhash::quality::FixedState;

use crate::common::is_integral;

/// A view holds text up to this length itself.
const INLINE_BYTES: usize = 12;
/// And a digest up to this.
const DIGEST_BYTES: usize = 15;
/// In a digest's first byte, in place of the length.
const LONG: u8 = u8::MAX;

pub(super) struct Keys {
    rows: usize,
    columns: Vec<Column>,
    nulls: Option<NullBuffer>,
}

enum Column {
    Integers(ScalarBuffer<i64>),
    /// With the digest of each, which spares a second load from memory.
    Texts(BinaryViewArray, ScalarBuffer<u128>),
}

impl Column {
    fn of_texts(texts: BinaryViewArray) -> Self {
        if texts.data_buffers().is_empty() {
            return Self::Texts(texts.clone(), texts.views().clone());
        }
        let digest = |(row, &view): (usize, &u128)| match view as u32 as usize {
            0..=INLINE_BYTES => view,
            length @ ..=DIGEST_BYTES if texts.is_valid(row) => {
                let text = texts.value(row);
                let word =
                    |bytes: Option<&[u8; 8]>| bytes.map_or(0, |it| u128::from(u64::from_le_bytes(*it)));
                word(text.last_chunk()) << 64
                    | u128::from((word(text.first_chunk()) << 8) as u64)
                    | length as u128
            }
            _ => u128::from(view as u64 | u64::from(LONG)),
        };
        let digests = texts.views().iter().enumerate().map(digest).collect();
        Self::Texts(texts, digests)
    }
}

impl Keys {
    /// There is at least one array, and none is nested.
    pub fn new(mut arrays: Vec<ArrayRef>, null_is_value: bool) -> Result<Self> {
        if null_is_value {
            arrays = arrays.iter().map(without_nulls).collect::<Result<Vec<_>>>()?.concat();
        }
        let nulls = arrays.iter().fold(None, |nulls, array| NullBuffer::union(nulls.as_ref(), array.nulls()));
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        let arrays: Vec<_> = arrays.iter().flat_map(in_words).collect();
        let column = |array: &ArrayRef| {
            Ok(match array.data_type() {
                DataType::Utf8View => Column::of_texts(array.as_string_view().clone().to_binary_view()),
                DataType::Date32 => Column::Integers(
                    array.as_primitive::<Date32Type>().values().iter().map(|&day| i64::from(day)).collect(),
                ),
                kind if is_integral(kind) || *kind == DataType::Boolean => Column::Integers(
                    cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().values().clone(),
                ),
                kind => {
                    let rows = RowConverter::new(vec![SortField::new(kind.clone())])?
                        .convert_columns(std::slice::from_ref(array))?;
                    Column::of_texts(BinaryViewArray::from_iter_values(rows.iter()))
                }
            })
        };
        Ok(Self { columns: arrays.iter().map(column).collect::<Result<_>>()?, nulls, rows: arrays[0].len() })
    }

    pub fn len(&self) -> usize {
        self.rows
    }

    /// `None` unless all are.
    pub fn integers(&self) -> Option<Vec<&[i64]>> {
        self.columns
            .iter()
            .map(|it| if let Column::Integers(values) = it { Some(&values[..]) } else { None })
            .collect()
    }

    pub fn valid_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&row| self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)))
    }

    pub fn null_rows(&self) -> impl Iterator<Item = usize> {
        self.nulls.iter().flat_map(|nulls| (!nulls.inner()).set_indices().collect::<Vec<_>>())
    }

    /// Not the shuffle's, under which the keys of one bucket share their low bits.
    pub fn hashes(&self) -> Vec<u64> {
        let state = FixedState::with_seed(0x6A6F_696E);
        let mut hashes = vec![0; self.len()];
        for column in &self.columns {
            match column {
                Column::Integers(values) => hashes
                    .iter_mut()
                    .zip(values)
                    .for_each(|(hash, value)| *hash = state.hash_one((*hash, value))),
                Column::Texts(texts, digests) => {
                    for (row, (hash, &digest)) in hashes.iter_mut().zip(digests).enumerate() {
                        *hash = match digest as u8 == LONG {
                            true => state.hash_one((*hash, texts.value(row))),
                            false => state.hash_one((digest as u64 ^ *hash, (digest >> 64) as u64)),
                        };
                    }
                }
            }
        }
        hashes
    }

    #[inline]
    pub fn equal(&self, row: usize, other: &Self, other_row: usize) -> bool {
        self.columns.iter().zip(&other.columns).all(|columns| match columns {
            (Column::Integers(ours), Column::Integers(theirs)) => ours[row] == theirs[other_row],
            (Column::Texts(ours, our_digests), Column::Texts(theirs, digests)) => {
                let digest = digests[other_row];
                our_digests[row] == digest
                    && (digest as u8 != LONG || ours.value(row) == theirs.value(other_row))
            }
            _ => false,
        })
    }

    /// The rows of `other` that differ from the own row that `rows` has for them, unless it has none. Each loop is so
    /// short that many of its loads from memory are under way at once.
    pub fn unequal(&self, rows: &[u32], other: &Self) -> Vec<usize> {
        fn differing<T: PartialEq>(ours: &[T], pairs: &[(u32, u32)], theirs: &[T], found: &mut Vec<usize>) {
            let differs = |(own, row): &&(u32, u32)| ours[*own as usize] != theirs[*row as usize];
            found.extend(pairs.iter().filter(differs).map(|&(_, row)| row as usize));
        }
        let (mut pairs, mut count) = (vec![(0, 0); rows.len()], 0);
        for (&own, row) in rows.iter().zip(0..) {
            pairs[count] = (own, row);
            count += usize::from((own as usize) < self.rows);
        }
        let pairs = &pairs[..count];
        let mut found = Vec::new();
        for columns in self.columns.iter().zip(&other.columns) {
            match columns {
                (Column::Integers(ours), Column::Integers(theirs)) => {
                    differing(ours, pairs, theirs, &mut found)
                }
                (Column::Texts(ours, our_digests), Column::Texts(theirs, digests)) => {
                    differing(our_digests, pairs, digests, &mut found);
                    let long = pairs.iter().map(|&(own, row)| (own as usize, row as usize));
                    let long = long.filter(|&(_, row)| digests[row] as u8 == LONG);
                    found.extend(
                        long.filter(|&(own, row)| ours.value(own) != theirs.value(row)).map(|(_, row)| row),
                    );
                }
                _ => found.extend(0..rows.len()),
            }
        }
        found
    }
}

pub(super) fn evaluate(keys: &[Arc<dyn PhysicalExpr>], batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
    keys.iter().map(|key| key.evaluate(batch)?.into_array(batch.num_rows())).collect()
}

/// The bits of a decimal or a double, as integers.
fn in_words(key: &ArrayRef) -> Vec<ArrayRef> {
    if let Some(decimals) = key.as_primitive_opt::<Decimal128Type>() {
        let half =
            |shift: u32| Arc::new(decimals.unary::<_, Int64Type>(|value| (value >> shift) as i64)) as _;
        vec![half(0), half(64)]
    } else if let Some(doubles) = key.as_primitive_opt::<Float64Type>() {
        vec![Arc::new(doubles.unary::<_, Int64Type>(|value| value.to_bits() as i64))]
    } else {
        vec![key.clone()]
    }
}

/// As two keys: whether it is NULL, and the value or else a fixed one.
fn without_nulls(key: &ArrayRef) -> Result<Vec<ArrayRef>> {
    let missing = is_null(key)?;
    let filler = ScalarValue::new_default(key.data_type())?.to_scalar()?;
    Ok(vec![cast(&missing, &DataType::Int64)?, zip(&missing, &filler, key)?])
}
