//! Reads the pages that [`super::encode`] has written.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, ArrowPrimitiveType, PrimitiveArray};
use datafusion::arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use datafusion::arrow::datatypes::{self as arrow, DataType, TimeUnit};
use datafusion::parquet::basic::{Encoding, Type};
use datafusion::parquet::column::page::{Page, PageReader};
use datafusion::parquet::errors::{ParquetError, Result};
use datafusion::parquet::file::metadata::ColumnChunkMetaData;

use super::{BLOCK, MINIBLOCK, by_width};

/// Far more than a page ever has. It bounds what a damaged one can make us allocate.
const MAX_PAGE_ROWS: usize = 1 << 20;

type Decode = fn(&[u8], usize, Option<NullBuffer>, &DataType) -> Option<ArrayRef>;

/// One column of one row group.
pub(crate) struct IntegerPages {
    pages: Box<dyn PageReader>,
    decode: Decode,
    data_type: DataType,
    is_nullable: bool,
    /// The rows of the page that was reached last, and their values unless it was passed over.
    rows: Range<usize>,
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
                |bytes, rows, nulls, data_type| array::<arrow::$kind>(bytes, rows, nulls, data_type, $convert)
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
            values: None,
        }))
    }

    /// The values from this row to the end of its page. Rows must be asked for in order.
    pub fn starting_at(&mut self, row: usize) -> Result<ArrayRef> {
        let damaged = || ParquetError::General("a page of integers is missing or malformed".into());
        while row >= self.rows.end {
            let rows = self.pages.peek_next_page()?.and_then(|page| page.num_levels).ok_or_else(damaged)?;
            self.rows = self.rows.end..self.rows.end.saturating_add(rows);
            self.values = match row >= self.rows.end {
                true => self.pages.skip_next_page().map(|()| None)?,
                false => self.pages.get_next_page()?.and_then(|page| self.decode_page(&page, rows)),
            };
        }
        Ok(self.values.as_ref().ok_or_else(damaged)?.slice(row - self.rows.start, self.rows.end - row))
    }

    fn decode_page(&self, page: &Page, rows: usize) -> Option<ArrayRef> {
        let mut bytes = page.buffer().get(..).filter(|_| rows <= MAX_PAGE_ROWS)?;
        let mut nulls = None;
        if self.is_nullable {
            bytes = bytes.get(4..)?;
            (unsigned(&mut bytes)? == (rows.div_ceil(8) as u64) << 1 | 1).then_some(())?;
            let bitmap = Buffer::from(bytes.split_off(..rows.div_ceil(8))?);
            nulls = Some(NullBuffer::new(BooleanBuffer::new(bitmap, 0, rows)))
                .filter(|nulls| nulls.null_count() > 0);
        }
        (self.decode)(bytes, rows, nulls, &self.data_type)
    }
}

fn array<T: ArrowPrimitiveType>(
    mut bytes: &[u8],
    rows: usize,
    nulls: Option<NullBuffer>,
    data_type: &DataType,
    convert: impl Fn(i64) -> T::Native,
) -> Option<ArrayRef> {
    let count = rows - nulls.as_ref().map_or(0, NullBuffer::null_count);
    for expected in [BLOCK, BLOCK / MINIBLOCK, count] {
        (unsigned(&mut bytes)? == expected as u64).then_some(())?;
    }
    let mut value = signed(&mut bytes)?;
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
    // Written out, since the compiler would not unroll so long a loop.
    macro_rules! eights {
        ($($first:literal)*) => {
            $(for position in $first..$first + 8 {
                output[position] = value(position);
            })*
        };
    }
    eights!(0 8 16 24 32 40 48 56);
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
