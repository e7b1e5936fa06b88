//! Columns in the least memory from which any row can still be had at once. Rows that are reordered wait in this form,
//! so that more of them fit the processor's cache.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, NullBufferBuilder, UInt32Array, make_array, new_empty_array,
};
use datafusion::arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{ArrowNativeType, ArrowNativeTypeOp, DataType};
use datafusion::error::Result;
use multiversion::multiversion;

use super::batches::{concat_arrays, with_few_buffers};
use crate::common::bytes_of;

pub(super) enum Packed {
    /// Numbers seldom use their type's range, so most are kept as a distance from `base`, in four bytes.
    Narrow {
        base: i128,
        distances: Vec<u32>,
        nulls: Option<NullBuffer>,
    },
    /// One row of a text that all share, as they do the name of their file.
    Same(ArrayRef),
    Plain(ArrayRef),
}

/// Collects the pieces of one column.
pub(super) struct Packer {
    kind: DataType,
    rows: usize,
    form: Form,
}

enum Form {
    Narrow {
        base: Option<i128>,
        distances: Vec<u32>,
        nulls: NullBufferBuilder,
    },
    Same(Option<ArrayRef>),
    /// With their bytes.
    Pieces(Vec<ArrayRef>, usize),
}

/// The bits of a value of fixed width, whatever they mean.
trait Bits: ArrowNativeType + ArrowNativeTypeOp + Into<i128> {
    fn wrap(value: i128) -> Self;
    /// The low 32 bits, and a number that is not zero if any other is set.
    fn split(self) -> (u32, u64);
}

macro_rules! bits {
    ($($native:ty, $unsigned:ty);*) => {$(
        impl Bits for $native {
            #[inline]
            fn wrap(value: i128) -> Self {
                value as Self
            }

            #[inline]
            fn split(self) -> (u32, u64) {
                let all = u128::from(self as $unsigned);
                (all as u32, all as u64 >> 32 | (all >> 64) as u64)
            }
        }
    )*};
}
bits!(i32, u32; i64, u64; i128, u128);

/// Runs the body with `T` as the integer type that is as wide as a [narrowable](is_narrowable) type.
macro_rules! with_bits {
    ($kind:expr, $body:expr) => {
        with_bits!($kind, $body, Some(4) => i32, Some(8) => i64, _ => i128)
    };
    ($kind:expr, $body:expr, $($bytes:pat => $integer:ty),*) => {
        match $kind.primitive_width() {
            $($bytes => {
                type T = $integer;
                $body
            })*
        }
    };
}

/// An interval is a struct, which need not be aligned as an integer of its width is.
fn is_narrowable(kind: &DataType) -> bool {
    matches!(kind.primitive_width(), Some(4 | 8 | 16)) && !matches!(kind, DataType::Interval(_))
}

impl Packer {
    pub fn new(kind: &DataType) -> Self {
        let form = match kind {
            DataType::Utf8View => Form::Same(None),
            _ if is_narrowable(kind) => {
                Form::Narrow { base: None, distances: Vec::new(), nulls: NullBufferBuilder::new(0) }
            }
            _ => Form::Pieces(Vec::new(), 0),
        };
        Self { kind: kind.clone(), rows: 0, form }
    }

    pub fn push(&mut self, array: &ArrayRef) -> Result<()> {
        if array.is_empty() {
            return Ok(());
        }
        let fits = match &mut self.form {
            Form::Narrow { base, distances, nulls } => {
                with_bits!(self.kind, narrow::<T>(&array.to_data(), base, distances, nulls))
            }
            Form::Same(text) => only_text(array).is_some_and(|own| **text.get_or_insert(own.clone()) == *own),
            Form::Pieces(pieces, bytes) => {
                *bytes += bytes_of(std::slice::from_ref(array));
                pieces.push(array.clone());
                true
            }
        };
        if fits {
            self.rows += array.len();
            return Ok(());
        }
        let plain = Self { kind: self.kind.clone(), rows: 0, form: Form::Pieces(Vec::new(), 0) };
        let rows = self.rows;
        let so_far = mem::replace(self, plain).finish()?;
        self.push(&unpack(&self.kind, &[(&so_far, 0..rows)])?)?;
        self.push(array)
    }

    pub fn finish(self) -> Result<Packed> {
        Ok(match self.form {
            _ if self.rows == 0 => Packed::Plain(new_empty_array(&self.kind)),
            Form::Narrow { base, distances, mut nulls } => {
                Packed::Narrow { base: base.unwrap_or(0), distances, nulls: nulls.finish() }
            }
            Form::Same(text) => Packed::Same(text.unwrap_or_else(|| new_empty_array(&self.kind))),
            Form::Pieces(pieces, _) => Packed::Plain(concat_arrays(&pieces)?),
        })
    }

    pub fn bytes(&self) -> usize {
        match &self.form {
            Form::Narrow { distances, .. } => size_of::<u32>() * distances.capacity(),
            Form::Same(_) => 0,
            Form::Pieces(_, bytes) => *bytes,
        }
    }
}

fn only_text(array: &ArrayRef) -> Option<ArrayRef> {
    let texts = array.as_string_view_opt().filter(|texts| texts.null_count() == 0)?;
    let (first, others) = texts.views().split_first()?;
    others.iter().all(|view| view == first).then(|| Arc::new(texts.slice(0, 1).gc()) as _)
}

/// Adds nothing, and returns false, if a value is too far from the base.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2"))]
fn narrow<T: Bits>(
    data: &ArrayData,
    base: &mut Option<i128>,
    distances: &mut Vec<u32>,
    all_nulls: &mut NullBufferBuilder,
) -> bool {
    let values = &data.buffer::<T>(0)[..data.len()];
    let base = T::wrap(*base.get_or_insert(values[0].sub_wrapping(T::wrap(1 << 31)).into()));
    let (start, mut excess) = (distances.len(), 0);
    distances.resize(start + values.len(), 0);
    for (distance, value) in distances[start..].iter_mut().zip(values) {
        let (low, high) = value.sub_wrapping(base).split();
        (*distance, excess) = (low, excess | high);
    }
    match data.nulls() {
        _ if excess != 0 => distances.truncate(start),
        Some(nulls) if nulls.null_count() > 0 => all_nulls.append_buffer(nulls),
        _ => all_nulls.append_n_non_nulls(values.len()),
    }
    excess == 0
}

impl Packed {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Narrow { distances, .. } => size_of_val(&distances[..]),
            Self::Plain(array) | Self::Same(array) => bytes_of(std::slice::from_ref(array)),
        }
    }

    pub fn reordered(self, rows: &UInt32Array) -> Result<Self> {
        Ok(match self {
            Self::Narrow { base, distances, nulls } => Self::Narrow {
                base,
                distances: rows.values().iter().map(|&row| distances[row as usize]).collect(),
                nulls: nulls_of(nulls.as_ref(), rows.values()),
            },
            Self::Same(_) => self,
            Self::Plain(array) => Self::Plain(with_few_buffers(take(&array, rows, None)?)),
        })
    }
}

fn nulls_of(nulls: Option<&NullBuffer>, rows: &[u32]) -> Option<NullBuffer> {
    nulls.map(|nulls| BooleanBuffer::collect_bool(rows.len(), |at| nulls.is_valid(rows[at] as usize)).into())
}

/// It takes the base by value. Behind a reference it would be loaded again for each row, and there would be no vector code.
#[multiversion(targets("x86_64+avx2"))]
fn widen<T: Bits>(base: T, distances: &[u32], values: &mut Vec<T>) {
    values.extend(distances.iter().map(move |&distance| base.add_wrapping(T::wrap(distance.into()))));
}

fn primitives<T: Bits>(kind: &DataType, values: Vec<T>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let data = ArrayData::builder(kind.clone()).len(values.len()).nulls(nulls);
    Ok(make_array(data.add_buffer(Buffer::from_vec(values)).build()?))
}

fn repeated(value: &ArrayRef, rows: usize) -> Result<ArrayRef> {
    Ok(take(value, &UInt32Array::from(vec![0; rows]), None)?)
}

/// Some rows of each of at least one piece, one after another.
pub(super) fn unpack(kind: &DataType, pieces: &[(&Packed, Range<usize>)]) -> Result<ArrayRef> {
    let all_rows = pieces.iter().map(|(_, rows)| rows.len()).sum();
    if let [(Packed::Plain(array), rows)] = pieces {
        return Ok(array.slice(rows.start, rows.len()));
    } else if is_narrowable(kind) {
        return with_bits!(kind, unpack_numbers::<T>(kind, pieces, all_rows));
    }
    if let [(Packed::Same(text), _), others @ ..] = pieces
        && others.iter().all(|(other, _)| matches!(other, Packed::Same(own) if own == text))
    {
        return repeated(text, all_rows);
    }
    let slices = pieces.iter().filter_map(|(column, rows)| match column {
        Packed::Plain(array) => Some(Ok(array.slice(rows.start, rows.len()))),
        Packed::Same(text) => Some(repeated(text, rows.len())),
        Packed::Narrow { .. } => None,
    });
    concat_arrays(&slices.collect::<Result<Vec<_>>>()?)
}

fn unpack_numbers<T: Bits>(
    kind: &DataType,
    pieces: &[(&Packed, Range<usize>)],
    all_rows: usize,
) -> Result<ArrayRef> {
    let mut values = Vec::<T>::with_capacity(all_rows);
    let mut all_nulls = NullBufferBuilder::new(all_rows);
    for (column, rows) in pieces {
        let nulls = match column {
            Packed::Narrow { base, distances, nulls } => {
                widen(T::wrap(*base), &distances[rows.clone()], &mut values);
                nulls.as_ref()
            }
            Packed::Plain(array) | Packed::Same(array) => {
                values.extend_from_slice(&array.to_data().buffer::<T>(0)[rows.clone()]);
                array.nulls()
            }
        };
        match nulls {
            Some(nulls) => all_nulls.append_buffer(&nulls.slice(rows.start, rows.len())),
            None => all_nulls.append_n_non_nulls(rows.len()),
        }
    }
    primitives(kind, values, all_nulls.finish())
}

#[cfg(test)]
mod tests {
    use datafusion::arrow::array::{Decimal128Array, Float64Array, Int32Array, Int64Array, StringViewArray};

    use super::*;

    #[test]
    fn rows_come_back_whichever_piece_does_not_fit() {
        let near = [Some(5), None, Some(-7), Some(1 << 30)];
        let columns: [ArrayRef; 6] = [
            Arc::new(Int32Array::from(vec![Some(0), Some(i32::MAX), None, Some(i32::MIN), Some(1)])),
            Arc::new(Int64Array::from_iter(near.into_iter().chain([Some(i64::MIN)]))),
            Arc::new(Decimal128Array::from(vec![Some(-3), None, Some(4), Some(1 << 64), Some(-3)])),
            Arc::new(Float64Array::from(vec![0.0, 0.0, -0.0, f64::INFINITY, 1.5])),
            Arc::new(StringViewArray::from(vec![Some("a"), Some("a"), Some("a"), Some("b"), None])),
            Arc::new(StringViewArray::from(vec!["too long to stand in a view"; 5])),
        ];
        for (column, rows) in columns.iter().flat_map(|column| (0..=5).map(move |rows| (column, rows))) {
            let mut packer = Packer::new(column.data_type());
            (0..rows).for_each(|row| packer.push(&column.slice(row, 1)).unwrap());
            let backwards = UInt32Array::from_iter_values((0..rows as u32).rev());
            let packed = packer.finish().unwrap();
            let turned = unpack(column.data_type(), &[(&packed.reordered(&backwards).unwrap(), 0..rows)]);
            assert_eq!(&turned.unwrap(), &take(column, &backwards, None).unwrap());
        }
    }
}
