//! Writes the pages of an integer column.

use std::mem;
use std::ops::Range;

use bytes::Bytes;
use datafusion::arrow::array::{Array, ArrowPrimitiveType, AsArray};
use datafusion::arrow::datatypes::{self as arrow, DataType, TimeUnit};
use datafusion::parquet::basic::{Compression, Encoding, Type};
use datafusion::parquet::column::writer::ColumnCloseResult;
use datafusion::parquet::errors::Result;
use datafusion::parquet::file::statistics::Statistics;
use datafusion::parquet::schema::types::ColumnDescPtr;
use multiversion::multiversion;

use super::{BLOCK, MINIBLOCK, by_width, for_each_in_miniblock};
use crate::parquet::pages::{Pages, unsigned};

/// So many rows are encoded at a time, which keeps them in the processor's nearest cache.
const STEP_ROWS: usize = 4 * BLOCK;

/// Adds the values of some rows that are not NULL to a list.
type Append = fn(&dyn Array, Range<usize>, &mut Vec<i64>);

/// One column of one row group.
pub(crate) struct IntegerChunk {
    pages: Pages,
    append: Append,
    /// The open page: its first value, the finished blocks, how many differences they hold, and the values from the last of
    /// theirs on.
    first: Option<i64>,
    blocks: Vec<u8>,
    encoded: usize,
    values: Vec<i64>,
    bounds: Option<(i64, i64)>,
}

fn append<T: ArrowPrimitiveType<Native: Into<i128>>>(
    array: &dyn Array,
    rows: Range<usize>,
    list: &mut Vec<i64>,
) {
    let values = &array.as_primitive::<T>().values()[rows.clone()];
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => {
            let present = nulls.inner().slice(rows.start, rows.len());
            list.extend(present.set_indices().map(|row| values[row].into() as i64))
        }
        None => list.extend(values.iter().map(|&value| value.into() as i64)),
    }
}

impl IntegerChunk {
    /// `None` for a column of another kind.
    pub fn new(data_type: &DataType, column: ColumnDescPtr) -> Option<Self> {
        let append: Append = match data_type {
            DataType::Int8 => append::<arrow::Int8Type>,
            DataType::Int16 => append::<arrow::Int16Type>,
            DataType::Int32 => append::<arrow::Int32Type>,
            DataType::Int64 => append::<arrow::Int64Type>,
            DataType::Date32 => append::<arrow::Date32Type>,
            DataType::Time64(TimeUnit::Microsecond) => append::<arrow::Time64MicrosecondType>,
            DataType::Timestamp(TimeUnit::Microsecond, _) => append::<arrow::TimestampMicrosecondType>,
            DataType::Decimal128(..) => append::<arrow::Decimal128Type>,
            _ => return None,
        };
        matches!(column.physical_type(), Type::INT32 | Type::INT64).then(|| Self {
            pages: Pages::new(column, Compression::SNAPPY),
            append,
            first: None,
            blocks: Vec::new(),
            encoded: 0,
            values: Vec::new(),
            bounds: None,
        })
    }

    pub fn write(&mut self, array: &dyn Array) -> Result<()> {
        for start in (0..array.len()).step_by(STEP_ROWS) {
            (self.append)(array, start..array.len().min(start + STEP_ROWS), &mut self.values);
            self.encode(self.values.len().saturating_sub(1) / BLOCK * BLOCK);
        }
        if self.pages.add_rows(array) { self.close_page() } else { Ok(()) }
    }

    pub fn close(mut self) -> Result<(Bytes, ColumnCloseResult)> {
        self.close_page()?;
        let (low, high) = self.bounds.unzip();
        let nulls = Some(self.pages.nulls);
        let statistics = match self.pages.column.physical_type() {
            Type::INT32 => {
                Statistics::int32(low.map(|low| low as i32), high.map(|high| high as i32), None, nulls, false)
            }
            _ => Statistics::int64(low, high, None, nulls, false),
        };
        self.pages.close(statistics, None)
    }

    /// Takes so many differences.
    fn encode(&mut self, count: usize) {
        let Some(values) = self.values.get(..=count) else { return };
        self.first.get_or_insert(values[0]);
        let (low, high) = encode(values, self.pages.column.physical_type() == Type::INT32, &mut self.blocks);
        self.bounds = Some(self.bounds.map_or((low, high), |before| (before.0.min(low), before.1.max(high))));
        self.encoded += count;
        self.values.drain(..count);
    }

    fn close_page(&mut self) -> Result<()> {
        self.encode(self.values.len().saturating_sub(1));
        let count = mem::take(&mut self.encoded) + mem::take(&mut self.values).len();
        let mut header = Vec::new();
        [BLOCK, BLOCK / MINIBLOCK, count].into_iter().for_each(|count| unsigned(count as u64, &mut header));
        signed(self.first.take().unwrap_or(0), &mut header);
        self.pages.close_page(Encoding::DELTA_BINARY_PACKED, &header, &mut self.blocks)
    }
}

/// Adds blocks with the differences between the values, and returns their bounds.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq+bmi2+lzcnt", "x86_64+avx2+bmi2+lzcnt"))]
fn encode(values: &[i64], is_32_bits: bool, output: &mut Vec<u8>) -> (i64, i64) {
    let mut differences = [0; BLOCK];
    for (later, earlier) in values[1..].chunks(BLOCK).zip(values.chunks(BLOCK)) {
        let mut least = i64::MAX;
        for ((difference, later), earlier) in differences.iter_mut().zip(later).zip(earlier) {
            let wide = later.wrapping_sub(*earlier);
            // Differences wrap around in the column's own width.
            *difference = if is_32_bits { (wide as i32).into() } else { wide };
            least = least.min(*difference);
        }
        differences[later.len()..].fill(least);
        signed(least, output);
        let widths = output.len();
        output.extend([0; BLOCK / MINIBLOCK]);
        let miniblocks =
            differences.as_chunks_mut::<MINIBLOCK>().0.iter_mut().take(later.len().div_ceil(MINIBLOCK));
        for (position, excess) in miniblocks.enumerate() {
            let mut all = 0;
            for difference in excess.iter_mut() {
                *difference = difference.wrapping_sub(least);
                all |= *difference;
            }
            let width = i64::BITS - all.leading_zeros();
            output[widths + position] = width as u8;
            by_width!(pack(excess, width as usize, output));
        }
    }
    let (mut low, mut high) = (i64::MAX, i64::MIN);
    for &value in values {
        (low, high) = (low.min(value), high.max(value));
    }
    (low, high)
}

/// A miniblock fills exactly `width` words.
#[inline(always)]
fn pack(values: &[i64; MINIBLOCK], width: usize, output: &mut Vec<u8>) {
    let mut words = [0_u64; MINIBLOCK + 1];
    for_each_in_miniblock!(position => {
        let value = values[position] as u64;
        let word = position * width / 64;
        let shift = position * width % 64;
        words[word] = if shift == 0 { value } else { words[word] | value << shift };
        if shift + width > 64 {
            words[word + 1] = value >> (64 - shift);
        }
    });
    output.extend(words[..width].iter().flat_map(|word| word.to_le_bytes()));
}

/// One bit-packed run of Parquet's hybrid encoding. The last few numbers are padded with zeros.
pub(in crate::parquet) fn pack_run(numbers: &[u32], width: usize, output: &mut Vec<u8>) {
    let eights = numbers.len().div_ceil(8);
    unsigned((eights as u64) << 1 | 1, output);
    let end = output.len() + eights * width;
    for numbers in numbers.chunks(MINIBLOCK) {
        let mut wide = [0; MINIBLOCK];
        wide.iter_mut().zip(numbers).for_each(|(wide, &number)| *wide = number.into());
        by_width!(pack(&wide, width, output));
    }
    output.truncate(end);
}

fn signed(value: i64, output: &mut Vec<u8>) {
    unsigned((value << 1 ^ value >> 63) as u64, output);
}
