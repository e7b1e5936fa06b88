//! The pages of a column that we encode ourselves, and what the footer says of them.

use std::mem;

use bytes::Bytes;
use datafusion::arrow::array::{Array, BooleanBufferBuilder};
use datafusion::parquet::basic::{Compression, Encoding, Type};
use datafusion::parquet::column::page::{CompressedPage, Page, PageWriter};
use datafusion::parquet::column::writer::ColumnCloseResult;
use datafusion::parquet::errors::{ParquetError, Result};
use datafusion::parquet::file::metadata::ColumnChunkMetaData;
use datafusion::parquet::file::statistics::Statistics;
use datafusion::parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use datafusion::parquet::schema::types::ColumnDescPtr;

const PAGE_ROWS: usize = 16 * 1024;
/// Of a page's bytes, Snappy must spare one in so many.
const LEAST_SAVING: usize = 8;

/// Those of one row group.
pub(super) struct Pages {
    pub column: ColumnDescPtr,
    /// Snappy or Zstandard, or none once the first page has shown that Snappy does not pay.
    compression: Compression,
    encodings: Vec<Encoding>,
    /// Which rows of the open page have a value.
    present: BooleanBufferBuilder,
    dictionary: Vec<u8>,
    data: Vec<u8>,
    uncompressed_bytes: usize,
    rows: usize,
    pub nulls: u64,
}

impl Pages {
    pub fn new(column: ColumnDescPtr, compression: Compression) -> Self {
        let (dictionary, data, uncompressed_bytes, rows, nulls) = Default::default();
        let (encodings, present) = (vec![Encoding::RLE], BooleanBufferBuilder::new(0));
        Self { column, compression, encodings, present, dictionary, data, uncompressed_bytes, rows, nulls }
    }

    /// Returns whether the open page is full.
    pub fn add_rows(&mut self, array: &dyn Array) -> bool {
        match array.nulls() {
            Some(nulls) => self.present.append_buffer(nulls.inner()),
            None => self.present.append_n(array.len(), true),
        }
        self.nulls += array.null_count() as u64;
        self.present.len() >= PAGE_ROWS
    }

    /// The `header` and the `values` are those of the rows that have been added. It leaves the latter empty.
    pub fn close_page(&mut self, encoding: Encoding, header: &[u8], values: &mut Vec<u8>) -> Result<()> {
        let rows = self.present.len();
        if rows == 0 {
            return Ok(());
        }
        let mut front = Vec::new();
        if self.column.max_def_level() > 0 {
            encode_presence(self.present.as_slice(), &mut front);
        }
        front.extend_from_slice(header);
        // In place: a copy between two aligned buffers that shifts by a few bytes is many times slower on AMD's processors.
        values.splice(..0, front);
        let plain = mem::replace(values, Vec::with_capacity(values.len() + values.len() / 4));
        self.write(plain, |buf| Page::DataPage {
            buf,
            num_values: rows as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })?;
        self.rows += rows;
        self.present.truncate(0);
        Ok(())
    }

    pub fn set_dictionary(&mut self, plain: Vec<u8>, values: usize) -> Result<()> {
        let (num_values, encoding) = (values as u32, Encoding::PLAIN);
        self.write(plain, |buf| Page::DictionaryPage { buf, num_values, encoding, is_sorted: false })
    }

    fn write(&mut self, plain: Vec<u8>, page: impl FnOnce(Bytes) -> Page) -> Result<()> {
        let length = plain.len();
        let packed = match self.compression {
            Compression::UNCOMPRESSED => plain,
            Compression::ZSTD(level) => zstd::bulk::compress(&plain, level.compression_level())?,
            _ => {
                let packed = snap::raw::Encoder::new().compress_vec(&plain);
                let packed = packed.map_err(|it| ParquetError::External(it.into()))?;
                let is_first_of_numbers =
                    self.uncompressed_bytes == 0 && self.column.physical_type() != Type::BYTE_ARRAY;
                if is_first_of_numbers && packed.len() > length - length / LEAST_SAVING {
                    self.compression = Compression::UNCOMPRESSED;
                    plain
                } else {
                    packed
                }
            }
        };
        let page = page(packed.into());
        let mut output =
            TrackedWrite::new(if page.is_dictionary_page() { &mut self.dictionary } else { &mut self.data });
        if !self.encodings.contains(&page.encoding()) {
            self.encodings.push(page.encoding());
        }
        let written = SerializedPageWriter::new(&mut output).write_page(CompressedPage::new(page, length))?;
        self.uncompressed_bytes += written.uncompressed_size;
        output.into_inner().map(drop)
    }

    /// `text_bytes` are those of all values, if they are text.
    pub fn close(
        self,
        statistics: Statistics,
        text_bytes: Option<i64>,
    ) -> Result<(Bytes, ColumnCloseResult)> {
        let data_offset = self.dictionary.len() as i64;
        let content = if data_offset > 0 { [self.dictionary, self.data].concat() } else { self.data };
        let metadata = ColumnChunkMetaData::builder(self.column)
            .set_compression(self.compression)
            .set_encodings(self.encodings)
            .set_total_compressed_size(content.len() as i64)
            .set_total_uncompressed_size(self.uncompressed_bytes as i64)
            .set_unencoded_byte_array_data_bytes(text_bytes)
            .set_num_values(self.rows as i64)
            .set_dictionary_page_offset((data_offset > 0).then_some(0))
            .set_data_page_offset(data_offset)
            .set_statistics(statistics)
            .build()?;
        Ok((content.into(), closed(metadata, self.rows as u64)))
    }
}

/// We write no indexes and no Bloom filters.
pub(super) fn closed(metadata: ColumnChunkMetaData, rows_written: u64) -> ColumnCloseResult {
    let bytes_written = metadata.compressed_size() as u64;
    let (bloom_filter, column_index, offset_index) = Default::default();
    ColumnCloseResult { bytes_written, rows_written, metadata, bloom_filter, column_index, offset_index }
}

/// Definition levels: their length, and one bit-packed run, whose layout is that of Arrow's bitmap.
fn encode_presence(bitmap: &[u8], output: &mut Vec<u8>) {
    let mut header = Vec::new();
    unsigned((bitmap.len() as u64) << 1 | 1, &mut header);
    output.extend(((header.len() + bitmap.len()) as u32).to_le_bytes());
    output.extend(header);
    output.extend(bitmap);
}

pub(super) fn unsigned(mut value: u64, output: &mut Vec<u8>) {
    while value >= 0x80 {
        output.push(value as u8 | 0x80);
        value >>= 7;
    }
    output.push(value as u8);
}
