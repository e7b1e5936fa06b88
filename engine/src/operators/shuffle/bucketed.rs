//! A batch whose rows are ordered by bucket, and the collecting of one bucket's rows from many.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, NullBufferBuilder, RecordBatch, UInt32Array, make_array,
};
use datafusion::arrow::buffer::{Buffer, NullBuffer};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{ArrowNativeType, ArrowNativeTypeOp, DataType, FieldRef, SchemaRef};
use datafusion::error::Result;

use crate::common::bytes_of;
use crate::operators::batches::{concat_arrays, with_columns, with_few_buffers};

pub(super) struct BucketedBatch {
    /// Where each bucket's rows start, and where the last one's end.
    starts: Vec<u32>,
    columns: Vec<Column>,
}

enum Column {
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

/// The bits of a value of fixed width, whatever they mean.
trait Bits: ArrowNativeType + ArrowNativeTypeOp + Into<i128> {
    fn wrap(value: i128) -> Self;
    /// The low 32 bits, and whether any other is set.
    fn split(self) -> (u32, bool);
}

macro_rules! bits {
    ($($native:ty),*) => {$(
        impl Bits for $native {
            #[inline]
            fn wrap(value: i128) -> Self {
                value as Self
            }

            #[inline]
            fn split(self) -> (u32, bool) {
                (self as u32, self as u32 as Self != self)
            }
        }
    )*};
}
bits!(i32, i64, i128);

impl BucketedBatch {
    pub fn new(batch: &RecordBatch, hashes: &[u64], buckets: usize) -> Result<Self> {
        let bucket_of = |hash: u64| hash as usize & (buckets - 1);
        let mut next = vec![0_u32; buckets + 1];
        hashes.iter().for_each(|&hash| next[bucket_of(hash) + 1] += 1);
        (0..buckets).for_each(|bucket| next[bucket + 1] += next[bucket]);
        let starts = next.clone();
        let mut order = vec![0; hashes.len()];
        for (&hash, row) in hashes.iter().zip(0..) {
            let place = &mut next[bucket_of(hash)];
            order[*place as usize] = row;
            *place += 1;
        }
        let order = UInt32Array::from(order);
        let column = |array: &ArrayRef| {
            let narrowed = match fixed_width(array.data_type()) {
                Some(4) => narrow::<i32>(array, order.values()),
                Some(8) => narrow::<i64>(array, order.values()),
                Some(16) => narrow::<i128>(array, order.values()),
                _ => same_text(array),
            };
            narrowed.map_or_else(|| take(array, &order, None).map(with_few_buffers).map(Column::Plain), Ok)
        };
        Ok(Self { starts, columns: batch.columns().iter().map(column).collect::<Result<_, _>>()? })
    }

    pub fn bytes(&self) -> usize {
        let bytes = |column: &Column| match column {
            Column::Narrow { distances, .. } => size_of_val(&distances[..]),
            Column::Plain(array) | Column::Same(array) => bytes_of(std::slice::from_ref(array)),
        };
        size_of_val(&self.starts[..]) + self.columns.iter().map(bytes).sum::<usize>()
    }

    fn rows(&self, bucket: usize) -> Range<usize> {
        self.starts[bucket] as usize..self.starts[bucket + 1] as usize
    }
}

/// An interval is a struct, which need not be aligned as an integer of its width is.
fn fixed_width(data_type: &DataType) -> Option<usize> {
    data_type.primitive_width().filter(|_| !matches!(data_type, DataType::Interval(_)))
}

fn same_text(array: &ArrayRef) -> Option<Column> {
    let texts = array.as_string_view_opt().filter(|texts| texts.null_count() == 0)?;
    let (first, others) = texts.views().split_first()?;
    others.iter().all(|view| view == first).then(|| Column::Same(Arc::new(texts.slice(0, 1).gc())))
}

fn narrow<T: Bits>(array: &ArrayRef, order: &[u32]) -> Option<Column> {
    let data = array.to_data();
    let values = &data.buffer::<T>(0)[..array.len()];
    let base = values.first()?.sub_wrapping(T::wrap(1 << 31));
    let mut too_far = false;
    let distance = |&row: &u32| {
        let (distance, overflows) = values[row as usize].sub_wrapping(base).split();
        too_far |= overflows;
        distance
    };
    let distances = order.iter().map(distance).collect();
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
    let nulls = nulls.map(|nulls| order.iter().map(|&row| nulls.is_valid(row as usize)).collect());
    (!too_far).then(|| Column::Narrow { base: base.into(), distances, nulls })
}

/// Runs of batches that together hold about one batch's worth of a bucket's rows.
pub(super) fn spans(batches: &[BucketedBatch], bucket: usize, batch_rows: usize) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut start = 0;
    let mut rows = 0;
    for (end, batch) in (1..).zip(batches) {
        rows += batch.rows(bucket).len();
        if rows >= batch_rows || (end == batches.len() && rows > 0) {
            spans.push(start..end);
            (start, rows) = (end, 0);
        }
    }
    spans
}

pub(super) fn collect(schema: &SchemaRef, batches: &[BucketedBatch], bucket: usize) -> Result<RecordBatch> {
    let filled: Vec<_> = batches.iter().filter(|batch| !batch.rows(bucket).is_empty()).collect();
    let rows = filled.iter().map(|batch| batch.rows(bucket).len()).sum();
    let column = |(position, field): (usize, &FieldRef)| {
        let pieces = filled.iter().map(|batch| (&batch.columns[position], batch.rows(bucket)));
        match fixed_width(field.data_type()) {
            Some(4) => widen::<i32>(field.data_type(), pieces, rows),
            Some(8) => widen::<i64>(field.data_type(), pieces, rows),
            Some(16) => widen::<i128>(field.data_type(), pieces, rows),
            _ => {
                if let [first, others @ ..] = &filled[..]
                    && let Column::Same(text) = &first.columns[position]
                    && others
                        .iter()
                        .all(|it| matches!(&it.columns[position], Column::Same(own) if own == text))
                {
                    return repeated(text, rows);
                }
                let slices = pieces.filter_map(|(column, rows)| match column {
                    Column::Plain(array) => Some(Ok(array.slice(rows.start, rows.len()))),
                    Column::Same(text) => Some(repeated(text, rows.len())),
                    Column::Narrow { .. } => None,
                });
                concat_arrays(&slices.collect::<Result<Vec<_>>>()?)
            }
        }
    };
    with_columns(schema.clone(), schema.fields().iter().enumerate().map(column).collect::<Result<_>>()?, rows)
}

fn repeated(value: &ArrayRef, rows: usize) -> Result<ArrayRef> {
    Ok(take(value, &UInt32Array::from(vec![0; rows]), None)?)
}

fn widen<'a, T: Bits>(
    data_type: &DataType,
    pieces: impl Iterator<Item = (&'a Column, Range<usize>)>,
    all_rows: usize,
) -> Result<ArrayRef> {
    let mut values = Vec::<T>::with_capacity(all_rows);
    let mut all_nulls = NullBufferBuilder::new(all_rows);
    for (column, rows) in pieces {
        let nulls = match column {
            Column::Narrow { base, distances, nulls } => {
                let base = T::wrap(*base);
                let value = |&distance: &u32| base.add_wrapping(T::wrap(distance.into()));
                values.extend(distances[rows.clone()].iter().map(value));
                nulls.as_ref()
            }
            Column::Plain(array) | Column::Same(array) => {
                values.extend_from_slice(&array.to_data().buffer::<T>(0)[rows.clone()]);
                array.nulls()
            }
        };
        match nulls {
            Some(nulls) => all_nulls.append_buffer(&nulls.slice(rows.start, rows.len())),
            None => all_nulls.append_n_non_nulls(rows.len()),
        }
    }
    let data = ArrayData::builder(data_type.clone()).len(all_rows).nulls(all_nulls.finish());
    Ok(make_array(data.add_buffer(Buffer::from_vec(values)).build()?))
}
