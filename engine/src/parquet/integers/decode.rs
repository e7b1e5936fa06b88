//! Reads the pages that [`super::encode`] has written.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, ArrowPrimitiveType, PrimitiveArray, PrimitiveBuilder, UInt32Array};
use datafusion::arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{self as arrow, DataType, TimeUnit};
use datafusion::parquet::basic::{Encoding, Type};
use datafusion::parquet::column::page::{Page, PageReader};
use datafusion::parquet::errors::{ParquetError, Result};
use datafusion::parquet::file::metadata::ColumnChunkMetaData;

use super::{BLOCK, MINIBLOCK, by_width, for_each_in_miniblock};

/// Far more than a page ever has. It bounds what a damaged one can make us allocate.
const MAX_PAGE_ROWS: usize = 1 << 20;

/// If fewer than one row in so many is wanted of a page, its other values are only summed up.
const SPARSE: usize = 32;

type Decode = fn(Values, &DataType) -> Option<ArrayRef>;

/// A page after its NULLs.
struct Values<'a> {
    bytes: &'a [u8],
    rows: usize,
    nulls: Option<NullBuffer>,
    /// Rising, and not empty. `None` stands for all.
    wanted: Option<&'a [u32]>,
}

/// One column of one row group.
pub(crate) struct IntegerPages {
    pages: Box<dyn PageReader>,
    decode: Decode,
    data_type: DataType,
    is_nullable: bool,
    /// The rows of the page that was reached last, that page, and its values once all have been needed.
    rows: Range<usize>,
    page: Option<Page>,
    values: Option<ArrayRef>,
}

impl IntegerPages {
    /// `None` for a column of another kind.
    pub fn new(
        chunk: &ColumnChunkMetaData,
        data_type: &DataType,
        pages: impl FnOnce() -> Result<Box<dyn PageReader>>,
    ) -> Result<Option<Self>> {
        macro_rules! decoder {
            ($kind:ident, $convert:expr) => {
                |page, data_type| array::<arrow::$kind>(page, data_type, $convert)
            };
        }
        // Differences wrap around in the column's own width.
        let decode: Decode = match (data_type, chunk.column_type()) {
            _ if !chunk.encodings().any(|encoding| encoding == Encoding::DELTA_BINARY_PACKED) => {
                return Ok(None);
            }
            (DataType::Int8, _) => decoder!(Int8Type, |value| value as i8),
            (DataType::Int16, _) => decoder!(Int16Type, |value| value as i16),
            (DataType::Int32, _) => decoder!(Int32Type, |value| value as i32),
            (DataType::Date32, _) => decoder!(Date32Type, |value| value as i32),
            (DataType::Int64, _) => decoder!(Int64Type, |value| value),
            (DataType::Time64(TimeUnit::Microsecond), _) => decoder!(Time64MicrosecondType, |value| value),
            (DataType::Timestamp(TimeUnit::Microsecond, _), _) => {
                decoder!(TimestampMicrosecondType, |value| value)
            }
            (DataType::Decimal128(..), Type::INT32) => {
                decoder!(Decimal128Type, |value| (value as i32).into())
            }
            (DataType::Decimal128(..), _) => decoder!(Decimal128Type, i128::from),
            _ => return Ok(None),
        };
        let is_nullable = chunk.column_descr().max_def_level() > 0;
        Ok(Some(Self {
            pages: pages()?,
            decode,
            data_type: data_type.clone(),
            is_nullable,
            rows: 0..0,
            page: None,
            values: None,
        }))
    }

    /// The values from this row to the end of its page. Rows must be asked for in order.
    pub fn starting_at(&mut self, row: usize) -> Result<ArrayRef> {
        self.turn_to(row)?;
        let values = self.values.take().or_else(|| self.decode_page(None)).ok_or_else(damaged)?;
        Ok(self.values.insert(values).slice(row - self.rows.start, self.rows.end - row))
    }

    /// The values of those `rows` that share a page with the first.
    pub fn picking(&mut self, rows: &[u32]) -> Result<ArrayRef> {
        self.turn_to(rows[0] as usize)?;
        let Range { start, end } = self.rows;
        let in_page = rows.partition_point(|&row| (row as usize) < end);
        let wanted: Vec<_> = rows[..in_page].iter().map(|row| row - start as u32).collect();
        if SPARSE * wanted.len() < self.rows.len() {
            return self.decode_page(Some(&wanted)).ok_or_else(damaged);
        }
        Ok(take(&self.starting_at(start)?, &UInt32Array::from(wanted), None)?)
    }

    fn turn_to(&mut self, row: usize) -> Result<()> {
        while row >= self.rows.end {
            let rows = self.pages.peek_next_page()?.and_then(|page| page.num_levels).ok_or_else(damaged)?;
            self.rows = self.rows.end..self.rows.end.saturating_add(rows);
            self.values = None;
            self.page = match row >= self.rows.end {
                true => self.pages.skip_next_page().map(|()| None)?,
                false => self.pages.get_next_page()?,
            };
        }
        Ok(())
    }

    fn decode_page(&self, wanted: Option<&[u32]>) -> Option<ArrayRef> {
        let (page, rows) = (self.page.as_ref()?, self.rows.len());
        let mut bytes = page.buffer().get(..).filter(|_| rows <= MAX_PAGE_ROWS)?;
        let mut nulls = None;
        if self.is_nullable {
            bytes = bytes.get(4..)?;
            (unsigned(&mut bytes)? == (rows.div_ceil(8) as u64) << 1 | 1).then_some(())?;
            let bitmap = Buffer::from(bytes.split_off(..rows.div_ceil(8))?);
            nulls = Some(NullBuffer::new(BooleanBuffer::new(bitmap, 0, rows)))
                .filter(|nulls| nulls.null_count() > 0);
        }
        (self.decode)(Values { bytes, rows, nulls, wanted }, &self.data_type)
    }
}

fn damaged() -> ParquetError {
    ParquetError::General("a page of integers is missing or malformed".into())
}

fn array<T: ArrowPrimitiveType>(
    Values { mut bytes, rows, nulls, wanted }: Values,
    data_type: &DataType,
    convert: impl Fn(i64) -> T::Native,
) -> Option<ArrayRef> {
    let count = rows - nulls.as_ref().map_or(0, NullBuffer::null_count);
    for expected in [BLOCK, BLOCK / MINIBLOCK, count] {
        (unsigned(&mut bytes)? == expected as u64).then_some(())?;
    }
    let mut value = signed(&mut bytes)?;
    if let Some(wanted) = wanted {
        let mut cursor = Cursor { bytes, value, passed: 0, least: 0, widths: &[], excess: [0; MINIBLOCK] };
        let (mut row_before, mut values_before) = (0, 0);
        let mut picked = PrimitiveBuilder::<T>::with_capacity(wanted.len()).with_data_type(data_type.clone());
        for row in wanted.iter().map(|&row| row as usize) {
            let between = row - row_before;
            values_before +=
                between - nulls.as_ref().map_or(0, |it| it.slice(row_before, between).null_count());
            row_before = row;
            match nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                true => picked.append_null(),
                false => picked.append_value(convert(cursor.value_at(values_before)?)),
            }
        }
        return Some(Arc::new(picked.finish()));
    }
    let mut values = Vec::with_capacity(count + MINIBLOCK);
    let mut excess = [0; MINIBLOCK];
    values.push(convert(value));
    while values.len() < count {
        let least = signed(&mut bytes)?;
        let widths = bytes.split_off(..BLOCK / MINIBLOCK)?;
        for &width in widths.iter().take((count - values.len()).div_ceil(MINIBLOCK)) {
            unpack_miniblock(&mut bytes, width.into(), &mut excess)?;
            values.extend(excess.iter().map(|&excess| {
                value = value.wrapping_add(least.wrapping_add(excess as i64));
                convert(value)
            }));
        }
    }
    values.truncate(count);
    if let Some(nulls) = &nulls {
        let mut spread = vec![T::Native::default(); rows];
        nulls.valid_indices().zip(values).for_each(|(row, value)| spread[row] = value);
        values = spread;
    }
    Some(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type.clone())))
}

/// Goes forward through a page's differences, and keeps only their sum.
struct Cursor<'a> {
    bytes: &'a [u8],
    value: i64,
    /// How many differences `value` has taken in.
    passed: usize,
    /// Of the block in hand, with the widths of its miniblocks that are still to come.
    least: i64,
    widths: &'a [u8],
    excess: [u64; MINIBLOCK],
}

impl Cursor<'_> {
    fn value_at(&mut self, position: usize) -> Option<i64> {
        while self.passed < position {
            let within = self.passed % MINIBLOCK;
            if within == 0 {
                if self.widths.is_empty() {
                    self.least = signed(&mut self.bytes)?;
                    self.widths = self.bytes.split_off(..BLOCK / MINIBLOCK)?;
                }
                let width = *self.widths.split_off_first()?;
                if width == 0 && position - self.passed >= MINIBLOCK {
                    self.value = self.value.wrapping_add(self.least.wrapping_mul(MINIBLOCK as i64));
                    self.passed += MINIBLOCK;
                    continue;
                }
                unpack_miniblock(&mut self.bytes, width.into(), &mut self.excess)?;
            }
            let count = (MINIBLOCK - within).min(position - self.passed);
            let excess =
                self.excess[within..within + count].iter().fold(0_u64, |sum, &it| sum.wrapping_add(it));
            self.value =
                self.value.wrapping_add(self.least.wrapping_mul(count as i64)).wrapping_add(excess as i64);
            self.passed += count;
        }
        Some(self.value)
    }
}

#[inline(never)]
fn unpack_miniblock(bytes: &mut &[u8], width: usize, output: &mut [u64; MINIBLOCK]) -> Option<()> {
    let packed = bytes.split_off(..8 * width).filter(|_| width <= 64)?.as_chunks::<8>().0;
    by_width!(unpack(packed, width, output));
    Some(())
}

/// A miniblock fills exactly `width` words.
#[inline(always)]
fn unpack(words: &[[u8; 8]], width: usize, output: &mut [u64; MINIBLOCK]) {
    if width == 0 {
        return output.fill(0);
    }
    let words = &words[..width];
    let mask = u64::MAX >> (64 - width);
    let value = |position: usize| {
        let word = position * width / 64;
        let shift = position * width % 64;
        let low = u64::from_le_bytes(words[word]) >> shift;
        mask & if shift + width > 64 {
            low | u64::from_le_bytes(words[word + 1]) << (64 - shift)
        } else {
            low
        }
    };
    for_each_in_miniblock!(position => output[position] = value(position));
}

fn unsigned(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = bytes.split_off_first()?;
        value |= u64::from(byte & 0x7F) << shift;
        if byte & 0x80 == 0 {
            return Some(value);
        }
    }
    None
}

fn signed(bytes: &mut &[u8]) -> Option<i64> {
    unsigned(bytes).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}
