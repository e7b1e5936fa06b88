//! Writes the pages of an integer column.

use bytes::Bytes;
use datafusion::arrow::array::{Array, ArrowPrimitiveType, AsArray, BooleanBufferBuilder};
use datafusion::arrow::datatypes::{self as arrow, DataType, TimeUnit};
use datafusion::parquet::basic::{Compression, Encoding, Type};
use datafusion::parquet::column::page::{CompressedPage, Page, PageWriter};
use datafusion::parquet::column::writer::ColumnCloseResult;
use datafusion::parquet::errors::{ParquetError, Result};
use datafusion::parquet::file::metadata::ColumnChunkMetaData;
use datafusion::parquet::file::statistics::Statistics;
use datafusion::parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use datafusion::parquet::schema::types::ColumnDescPtr;

use super::{BLOCK, MINIBLOCK, by_width};

const PAGE_ROWS: usize = 16 * 1024;

/// Adds an array's values that are not NULL to a list.
type Append = fn(&dyn Array, &mut Vec<i64>);

/// One column of one row group.
pub(crate) struct IntegerChunk {
    column: ColumnDescPtr,
    append: Append,
    /// The open page's values, and which of its rows have one.
    values: Vec<i64>,
    present: BooleanBufferBuilder,
    pages: TrackedWrite<Vec<u8>>,
    uncompressed_bytes: usize,
    rows: usize,
    nulls: usize,
    bounds: Option<(i64, i64)>,
}

fn append<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array, list: &mut Vec<i64>) {
    let values = array.as_primitive::<T>().values();
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => list.extend(nulls.valid_indices().map(|row| values[row].into() as i64)),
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
            column,
            append,
            values: Vec::new(),
            present: BooleanBufferBuilder::new(0),
            pages: TrackedWrite::new(Vec::new()),
            uncompressed_bytes: 0,
            rows: 0,
            nulls: 0,
            bounds: None,
        })
    }

    pub fn write(&mut self, array: &dyn Array) -> Result<()> {
        (self.append)(array, &mut self.values);
        match array.nulls() {
            Some(nulls) => self.present.append_buffer(nulls.inner()),
            None => self.present.append_n(array.len(), true),
        }
        if self.present.len() >= PAGE_ROWS { self.close_page() } else { Ok(()) }
    }

    pub fn close(mut self) -> Result<(Bytes, ColumnCloseResult)> {
        if !self.present.is_empty() {
            self.close_page()?;
        }
        let (low, high) = self.bounds.unzip();
        let nulls = Some(self.nulls as u64);
        let statistics = match self.column.physical_type() {
            Type::INT32 => {
                Statistics::int32(low.map(|low| low as i32), high.map(|high| high as i32), None, nulls, false)
            }
            _ => Statistics::int64(low, high, None, nulls, false),
        };
        let content = Bytes::from(self.pages.into_inner()?);
        let metadata = ColumnChunkMetaData::builder(self.column)
            .set_compression(Compression::SNAPPY)
            .set_encodings(vec![Encoding::RLE, Encoding::DELTA_BINARY_PACKED])
            .set_total_compressed_size(content.len() as i64)
            .set_total_uncompressed_size(self.uncompressed_bytes as i64)
            .set_num_values(self.rows as i64)
            .set_data_page_offset(0)
            .set_statistics(statistics)
            .build()?;
        let bytes_written = content.len() as u64;
        let rows_written = self.rows as u64;
        let bloom_filter = None;
        let column_index = None;
        let offset_index = None;
        Ok((
            content,
            ColumnCloseResult {
                bytes_written,
                rows_written,
                metadata,
                bloom_filter,
                column_index,
                offset_index,
            },
        ))
    }

    fn close_page(&mut self) -> Result<()> {
        let rows = self.present.len();
        let mut plain = Vec::with_capacity(4 * rows);
        if self.column.max_def_level() > 0 {
            encode_presence(self.present.as_slice(), &mut plain);
        }
        match self.column.physical_type() {
            // Differences wrap around in the column's own width.
            Type::INT32 => encode(&self.values, |difference| (difference as i32).into(), &mut plain),
            _ => encode(&self.values, |difference| difference, &mut plain),
        }
        let packed = snap::raw::Encoder::new()
            .compress_vec(&plain)
            .map_err(|cause| ParquetError::External(cause.into()))?;
        let page = Page::DataPage {
            buf: packed.into(),
            num_values: rows as u32,
            encoding: Encoding::DELTA_BINARY_PACKED,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let written =
            SerializedPageWriter::new(&mut self.pages).write_page(CompressedPage::new(page, plain.len()))?;
        self.uncompressed_bytes += written.uncompressed_size;
        self.rows += rows;
        self.nulls += rows - self.values.len();
        if !self.values.is_empty() {
            let (low, high) = bounds(&self.values);
            self.bounds =
                Some(self.bounds.map_or((low, high), |before| (before.0.min(low), before.1.max(high))));
        }
        self.values.clear();
        self.present.truncate(0);
        Ok(())
    }
}

/// Four pairs at a time, so that no comparison waits for the one before.
fn bounds(values: &[i64]) -> (i64, i64) {
    let (fours, rest) = values.as_chunks::<4>();
    let mut lows = [i64::MAX; 4];
    let mut highs = [i64::MIN; 4];
    for four in fours {
        lows = std::array::from_fn(|lane| lows[lane].min(four[lane]));
        highs = std::array::from_fn(|lane| highs[lane].max(four[lane]));
    }
    (
        lows.iter().chain(rest).fold(i64::MAX, |a, &b| a.min(b)),
        highs.iter().chain(rest).fold(i64::MIN, |a, &b| a.max(b)),
    )
}

/// Definition levels: their length, and one bit-packed run, whose layout is that of Arrow's bitmap.
fn encode_presence(bitmap: &[u8], output: &mut Vec<u8>) {
    let mut header = Vec::new();
    unsigned((bitmap.len() as u64) << 1 | 1, &mut header);
    output.extend(((header.len() + bitmap.len()) as u32).to_le_bytes());
    output.extend(header);
    output.extend(bitmap);
}

fn encode(values: &[i64], wrap: impl Fn(i64) -> i64, output: &mut Vec<u8>) {
    [BLOCK, BLOCK / MINIBLOCK, values.len()].into_iter().for_each(|count| unsigned(count as u64, output));
    signed(values.first().copied().unwrap_or(0), output);
    let mut differences = [0; BLOCK];
    for (later, earlier) in values.get(1..).unwrap_or_default().chunks(BLOCK).zip(values.chunks(BLOCK)) {
        for ((difference, later), earlier) in differences.iter_mut().zip(later).zip(earlier) {
            *difference = wrap(later.wrapping_sub(*earlier));
        }
        let least = bounds(&differences[..later.len()]).0;
        differences[later.len()..].fill(least);
        signed(least, output);
        let widths = output.len();
        output.extend([0; BLOCK / MINIBLOCK]);
        let miniblocks = differences.as_chunks::<MINIBLOCK>().0.iter().take(later.len().div_ceil(MINIBLOCK));
        for (position, miniblock) in miniblocks.enumerate() {
            let excess = miniblock.map(|difference| difference.wrapping_sub(least) as u64);
            let width = u64::BITS - excess.iter().fold(0, |all, bits| all | bits).leading_zeros();
            output[widths + position] = width as u8;
            by_width!(pack(&excess, width as usize, output));
        }
    }
}

/// Eight values fill exactly `width` bytes.
#[inline(always)]
fn pack(values: &[u64; MINIBLOCK], width: usize, output: &mut Vec<u8>) {
    for eight in values.as_chunks::<8>().0 {
        let mut words = [0_u64; 9];
        for (position, value) in eight.iter().enumerate() {
            let word = position * width / 64;
            let shift = position * width % 64;
            words[word] |= value << shift;
            if shift + width > 64 {
                words[word + 1] |= value >> (64 - shift);
            }
        }
        output.extend_from_slice(&words.map(u64::to_le_bytes).as_flattened()[..width]);
    }
}

fn unsigned(mut value: u64, output: &mut Vec<u8>) {
    while value >= 0x80 {
        output.push(value as u8 | 0x80);
        value >>= 7;
    }
    output.push(value as u8);
}

fn signed(value: i64, output: &mut Vec<u8>) {
    unsigned((value << 1 ^ value >> 63) as u64, output);
}
