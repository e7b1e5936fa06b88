//! A file that borrows columns from others, read as if it held them itself.
//!
//! Its footer is joined with the lenders'. Their columns come after its own, and their pages lie far past its end, each
//! lender's in a stretch of its own. So no decoder knows of a loan.

use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use datafusion::parquet::errors::{ParquetError, Result};
use datafusion::parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, RowGroupMetaData,
};
use datafusion::parquet::schema::types::{SchemaDescriptor, Type};

use super::content::STRETCH;
use crate::catalog::Loan;

pub(crate) fn join_footers(
    own: &ArrowReaderMetadata,
    lenders: &[(&Loan, ArrowReaderMetadata)],
) -> Result<ArrowReaderMetadata> {
    let mut fields = own.schema().fields().to_vec();
    let mut types = own.parquet_schema().root_schema().get_fields().to_vec();
    let mut chunks: Vec<_> = own.metadata().row_groups().iter().map(|it| it.columns().to_vec()).collect();
    for ((loan, lender), stretch) in lenders.iter().zip(1..) {
        let lengths = loan.groups.iter().map(|&it| Some(lender.metadata().row_groups().get(it)?.num_rows()));
        if lender.schema().fields().len() != loan.columns
            || !lengths.eq(own.metadata().row_groups().iter().map(|it| Some(it.num_rows())))
        {
            return Err(ParquetError::General(format!("its rows are not those of {}", loan.file.name)));
        }
        fields.extend_from_slice(lender.schema().fields());
        types.extend_from_slice(lender.parquet_schema().root_schema().get_fields());
        for (chunks, &group) in chunks.iter_mut().zip(&loan.groups) {
            for chunk in lender.metadata().row_group(group).columns() {
                chunks.push(moved(chunk, stretch * STRETCH as i64)?);
            }
        }
    }
    let root = Type::group_type_builder(own.parquet_schema().name()).with_fields(types).build()?;
    let leaves = Arc::new(SchemaDescriptor::new(Arc::new(root)));
    let groups = own.metadata().row_groups().iter().zip(chunks).map(|(group, chunks)| {
        RowGroupMetaData::builder(leaves.clone())
            .set_num_rows(group.num_rows())
            .set_column_metadata(chunks)
            .build()
    });
    let (groups, file) = (groups.collect::<Result<_>>()?, own.metadata().file_metadata());
    let author = file.created_by().map(String::from);
    let file = FileMetaData::new(file.version(), file.num_rows(), author, None, leaves, None);
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(Arc::new(ParquetMetaData::new(file, groups)), options)
}

pub(super) fn moved(chunk: &ColumnChunkMetaData, distance: i64) -> Result<ColumnChunkMetaData> {
    let builder = chunk.clone().into_builder().set_data_page_offset(chunk.data_page_offset() + distance);
    builder.set_dictionary_page_offset(chunk.dictionary_page_offset().map(|it| it + distance)).build()
}
