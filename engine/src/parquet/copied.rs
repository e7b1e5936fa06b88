//! A column's pages on their way from one file into another, still encoded.

use bytes::Bytes;
use datafusion::parquet::column::writer::ColumnCloseResult;
use datafusion::parquet::errors::{ParquetError, Result};
use datafusion::parquet::file::metadata::ColumnChunkMetaData;
use datafusion::parquet::file::reader::ChunkReader;
use datafusion::parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::content::Content;
use super::pages::closed;

/// One leaf of one row group.
pub(crate) struct CopiedChunk {
    pages: Bytes,
    known: ColumnChunkMetaData,
    rows: u64,
}

impl CopiedChunk {
    pub(super) fn read(content: &Content, known: &ColumnChunkMetaData, rows: u64) -> Result<Self> {
        let (start, length) = known.byte_range();
        Ok(Self { pages: content.get_bytes(start, length as usize)?, known: known.clone(), rows })
    }

    /// As that leaf of the new file.
    pub(super) fn close_as(self, column: ColumnDescPtr) -> Result<(Bytes, ColumnCloseResult)> {
        let Self { pages, known, rows } = self;
        let layout = |it: &ColumnDescriptor| (it.physical_type(), it.max_def_level(), it.max_rep_level());
        if layout(&column) != layout(known.column_descr()) || column.path() != known.column_path() {
            return Err(ParquetError::General(format!("column {} is laid out differently", column.path())));
        }
        let mut metadata = ColumnChunkMetaData::builder(column)
            .set_compression(known.compression())
            .set_encodings_mask(*known.encodings_mask())
            .set_total_compressed_size(known.compressed_size())
            .set_total_uncompressed_size(known.uncompressed_size())
            .set_unencoded_byte_array_data_bytes(known.unencoded_byte_array_data_bytes())
            .set_num_values(known.num_values())
            .set_dictionary_page_offset(known.dictionary_page_offset().map(|_| 0))
            .set_data_page_offset(known.data_page_offset() - known.byte_range().0 as i64);
        if let Some(statistics) = known.statistics() {
            metadata = metadata.set_statistics(statistics.clone());
        }
        Ok((pages, closed(metadata.build()?, rows)))
    }
}
