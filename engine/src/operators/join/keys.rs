//! The key columns of some rows, in a form that is quick to compare.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, RecordBatch};
use datafusion::arrow::buffer::{NullBuffer, ScalarBuffer};
use datafusion::arrow::compute::kernels::zip::zip;
use datafusion::arrow::compute::{cast, is_null};
use datafusion::arrow::datatypes::{DataType, Date32Type, Int64Type};
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::common::ScalarValue;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExpr;

use crate::operators::batches::is_integral;

/// A view holds text up to this length itself.
const INLINE_BYTES: u32 = 12;

pub(super) struct Keys {
    arrays: Vec<ArrayRef>,
    columns: Vec<Column>,
    nulls: Option<NullBuffer>,
}

enum Column {
    Integers(ScalarBuffer<i64>),
    Texts(BinaryViewArray),
}

impl Keys {
    /// There is at least one array, and none is nested.
    pub fn new(mut arrays: Vec<ArrayRef>, null_is_value: bool) -> Result<Self> {
        if null_is_value {
            arrays = arrays.iter().map(without_nulls).collect::<Result<Vec<_>>>()?.concat();
        }
        let column = |array: &ArrayRef| {
            Ok(match array.data_type() {
                DataType::Utf8View => Column::Texts(array.as_string_view().clone().to_binary_view()),
                DataType::Date32 => Column::Integers(
                    array.as_primitive::<Date32Type>().values().iter().map(|&day| i64::from(day)).collect(),
                ),
                kind if is_integral(kind) => Column::Integers(
                    cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().values().clone(),
                ),
                kind => {
                    let rows = RowConverter::new(vec![SortField::new(kind.clone())])?
                        .convert_columns(std::slice::from_ref(array))?;
                    Column::Texts(BinaryViewArray::from_iter_values(rows.iter()))
                }
            })
        };
        let nulls = arrays.iter().fold(None, |nulls, array| NullBuffer::union(nulls.as_ref(), array.nulls()));
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        Ok(Self { columns: arrays.iter().map(column).collect::<Result<_>>()?, nulls, arrays })
    }

    pub fn len(&self) -> usize {
        self.arrays[0].len()
    }

    pub fn only_integers(&self) -> Option<&[i64]> {
        if let [Column::Integers(values)] = &self.columns[..] { Some(values) } else { None }
    }

    pub fn valid_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&row| self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)))
    }

    pub fn null_rows(&self) -> impl Iterator<Item = usize> {
        self.nulls.iter().flat_map(|nulls| (!nulls.inner()).set_indices().collect::<Vec<_>>())
    }

    pub fn hashes(&self) -> Result<Vec<u64>> {
        let mut hashes = vec![0; self.len()];
        // Not the shuffle's seed, under which the keys of one bucket share their low bits.
        create_hashes(&self.arrays, &RandomState::with_seed(0x6A6F_696E), &mut hashes)?;
        Ok(hashes)
    }

    #[inline]
    pub fn equal(&self, row: usize, other: &Self, other_row: usize) -> bool {
        self.columns.iter().zip(&other.columns).all(|columns| match columns {
            (Column::Integers(ours), Column::Integers(theirs)) => ours[row] == theirs[other_row],
            (Column::Texts(ours), Column::Texts(theirs)) => match ours.views()[row] {
                view if view as u32 <= INLINE_BYTES => view == theirs.views()[other_row],
                _ => equal_text(ours.value(row), theirs.value(other_row)),
            },
            _ => false,
        })
    }
}

pub(super) fn evaluate(keys: &[Arc<dyn PhysicalExpr>], batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
    keys.iter().map(|key| key.evaluate(batch)?.into_array(batch.num_rows())).collect()
}

/// As two keys: whether it is NULL, and the value or else a fixed one.
fn without_nulls(key: &ArrayRef) -> Result<Vec<ArrayRef>> {
    let missing = is_null(key)?;
    let filler = ScalarValue::new_default(key.data_type())?.to_scalar()?;
    Ok(vec![cast(&missing, &DataType::Int64)?, zip(&missing, &filler, key)?])
}

/// Most keys are so short that a call to compare them would cost more than the comparison.
#[inline]
fn equal_text(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        8..=16 => {
            a.len() == b.len()
                && a.first_chunk::<8>() == b.first_chunk()
                && a.last_chunk::<8>() == b.last_chunk()
        }
        _ => a == b,
    }
}
