//! Makes a file of some columns of another, without decoding them.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use datafusion::parquet::arrow::arrow_reader::ArrowReaderMetadata;
use datafusion::parquet::errors::Result as ParquetResult;
use datafusion::parquet::file::metadata::ColumnChunkMetaData;
use datafusion::parquet::file::properties::WriterProperties;
use datafusion::parquet::file::reader::ChunkReader;
use datafusion::parquet::file::writer::SerializedFileWriter;
use datafusion::parquet::schema::types::Type;

use super::content::Content;
use super::footer::{chunk_ranges, leaves_of};
use super::integers::CREATED_BY;
use super::loans::moved;
use super::pages::closed;
use super::writer::{buffered, finish_with_checksums, write_error};
use crate::common::{Result, check_interrupt, without_panic};
use crate::io::Checksums;

/// The `columns` are positions in the `footer`.
pub(super) fn copy_columns<W: Write + Send>(
    (content, footer): (&Content, &ArrowReaderMetadata),
    (groups, columns): (&[usize], &[usize]),
    (output, path): (W, &Path),
    checksums: impl FnOnce(&mut W) -> Checksums,
) -> Result<W> {
    let failed = |cause| write_error(path, cause);
    let all = footer.parquet_schema();
    let types = columns.iter().map(|&column| all.root_schema().get_fields()[column].clone()).collect();
    let root = Type::group_type_builder(all.name()).with_fields(types).build().map_err(failed)?;
    let properties = WriterProperties::builder().set_created_by(CREATED_BY.into()).build();
    let mut file =
        SerializedFileWriter::new(buffered(output), Arc::new(root), Arc::new(properties)).map_err(failed)?;
    let read = |chunk: &ColumnChunkMetaData| -> ParquetResult<_> {
        let (start, length) = chunk.byte_range();
        Ok((content.get_bytes(start, length as usize)?, moved(chunk, -(start as i64))?))
    };
    for &group in groups {
        check_interrupt()?;
        content.expect(chunk_ranges(footer, group, |column| columns.contains(&column)));
        let (old, mut new) = (footer.metadata().row_group(group), file.next_row_group().map_err(failed)?);
        for chunk in columns.iter().flat_map(|&column| &old.columns()[leaves_of(footer, column)]) {
            let (pages, chunk) = without_panic(|| read(chunk)).map_err(|cause| content.damaged(cause))?;
            new.append_column(&pages, closed(chunk, old.num_rows() as u64)).map_err(failed)?;
        }
        new.close().map_err(failed)?;
    }
    finish_with_checksums(file, path, checksums)
}
