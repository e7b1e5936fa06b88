//! A stored Parquet file's footer, which also holds the checksums of all that comes before it.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, FieldRef, Schema};
use datafusion::parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use datafusion::parquet::file::metadata::KeyValue;
use datafusion::parquet::file::reader::ChunkReader;

use crate::common::{ColumnType, Result, without_panic};
use crate::io::Checksums;

const CHECKSUMS_KEY: &str = "tpcdi.checksums";

#[derive(Debug, Clone)]
pub(crate) struct Footer {
    pub metadata: ArrowReaderMetadata,
    pub checksums: Checksums,
}

impl Footer {
    /// `content` is the end of a file, from the position `start`.
    pub fn parse(content: &impl ChunkReader, start: u64) -> Result<Self, String> {
        let metadata = read_metadata(content)?;
        let mut entries = metadata.metadata().file_metadata().key_value_metadata().into_iter().flatten();
        let text = entries.find(|entry| entry.key == CHECKSUMS_KEY).and_then(|entry| entry.value.as_ref());
        let checksums = text.and_then(|text| Checksums::from_hex(text, start));
        Ok(Self { checksums: checksums.ok_or("its footer has no checksums")?, metadata })
    }

    /// For a file that has no checksums of its own.
    pub fn parse_with(content: &impl ChunkReader, checksums: Checksums) -> Result<Self, String> {
        Ok(Self { metadata: read_metadata(content)?, checksums })
    }
}

pub(super) fn footer_entry(checksums: &Checksums) -> KeyValue {
    KeyValue::new(CHECKSUMS_KEY.into(), checksums.to_hex())
}

/// Asks for the Arrow types that tables have, where Parquet's would map to others.
fn read_metadata(content: &impl ChunkReader) -> Result<ArrowReaderMetadata, String> {
    let field = |field: &FieldRef| {
        Ok(Field::clone(field).with_data_type(ColumnType::from_arrow(field.data_type())?.to_arrow()))
    };
    without_panic(|| -> Result<_, Box<dyn std::error::Error>> {
        let plain = ArrowReaderMetadata::load(content, ArrowReaderOptions::new())?;
        let schema = Schema::new(plain.schema().fields().iter().map(field).collect::<Result<Vec<_>>>()?);
        let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
        Ok(ArrowReaderMetadata::try_new(plain.metadata().clone(), options)?)
    })
}

/// A nested column has several.
pub(super) fn leaves_of(footer: &ArrowReaderMetadata, column: usize) -> Range<usize> {
    let leaves = footer.parquet_schema();
    let first = |column| (column..leaves.num_columns()).find(|&it| leaves.get_column_root_idx(it) >= column);
    first(column).unwrap_or(leaves.num_columns())..first(column + 1).unwrap_or(leaves.num_columns())
}

/// Where the chosen columns of a row group lie. A damaged footer may give any numbers.
pub(crate) fn chunk_ranges(
    footer: &ArrowReaderMetadata,
    group: usize,
    is_chosen: impl Fn(usize) -> bool,
) -> impl Iterator<Item = Range<u64>> {
    let chunks = footer.metadata().row_group(group).columns().iter().enumerate();
    let chosen =
        chunks.filter(move |(leaf, _)| is_chosen(footer.parquet_schema().get_column_root_idx(*leaf)));
    chosen.filter_map(|(_, chunk)| {
        let start = u64::try_from(chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset())).ok()?;
        Some(start..start + u64::try_from(chunk.compressed_size()).ok()?)
    })
}
