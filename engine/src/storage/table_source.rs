//! One state of a table, as a source of rows.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt64Array, new_null_array};
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::datatypes::{DataType, Field, SchemaBuilder, SchemaRef};
use datafusion::common::stats::Precision;

use super::catalog::{DataFile, Part, Table, fold_case};
use super::deletions::{deletion_vector, live_rows, row_id};
use super::parquet_reader::ParquetFile;
use super::store::Store;
use crate::error::Result;
use crate::scan::{Batches, Piece, ROW_GROUP_ROWS, Request, Source};

/// The column that tells `UPDATE`, `DELETE` and `MERGE` which row they are looking at.
/// Its capitals keep it apart from users' names, which are case-folded.
pub(crate) const ROW_ID: &str = "ROW ID";

#[derive(Debug)]
pub(crate) struct TableSource {
    store: Arc<Store>,
    table: Arc<Table>,
    schema: SchemaRef,
}

impl TableSource {
    pub fn new(store: Arc<Store>, table: Arc<Table>) -> Self {
        Self { schema: table.schema(|column| fold_case(&column.name)), store, table }
    }

    /// Adds [`ROW_ID`] as the last column.
    pub fn with_row_ids(self) -> Self {
        let mut schema = SchemaBuilder::from(&*self.schema);
        schema.push(Field::new(ROW_ID, DataType::UInt64, false));
        Self { schema: Arc::new(schema.finish()), ..self }
    }

    /// The requested columns of `rows` rows from `first_id` on. `stored` fetches the table's own.
    fn assemble(
        &self,
        request: &Request,
        first_id: u64,
        rows: usize,
        stored: impl Fn(usize) -> ArrayRef,
    ) -> Result<RecordBatch> {
        let array = |&column: &usize| {
            if column < self.table.columns.len() {
                stored(column)
            } else {
                Arc::new(UInt64Array::from_iter_values(first_id..first_id + rows as u64))
            }
        };
        request.batch(request.columns.iter().map(array).collect(), rows)
    }

    fn read_file(self: Arc<Self>, data: &DataFile, piece: Piece, request: Arc<Request>) -> Result<Batches> {
        let file = ParquetFile::open(&self.store, &data.file, &self.table)?;
        let deleted = deletion_vector(&self.store, data)?;
        let mut columns: Vec<_> =
            request.columns.iter().filter_map(|&column| *file.positions.get(column)?).collect();
        columns.sort_unstable();
        columns.dedup();
        let stretches = file.stretches(piece.range, &request);
        Ok(Box::new(stretches.into_iter().flat_map(move |stretch| -> Batches {
            let batches = match file.read(&stretch, &columns) {
                Ok(batches) => batches,
                Err(error) => return Box::new([Err(error)].into_iter()),
            };
            let (source, request, deleted, columns) =
                (self.clone(), request.clone(), deleted.clone(), columns.clone());
            let positions = file.positions.clone();
            let mut next_row = stretch.rows.start;
            Box::new(batches.map(move |batch| {
                let batch = batch?;
                let rows = next_row..next_row + batch.num_rows() as u64;
                next_row = rows.end;
                let stored = |column: usize| match positions[column] {
                    Some(at) => batch.column(columns.partition_point(|&earlier| earlier < at)).clone(),
                    None => new_null_array(source.schema.field(column).data_type(), batch.num_rows()),
                };
                let batch =
                    source.assemble(&request, row_id(piece.part, rows.start), batch.num_rows(), stored)?;
                match live_rows(&deleted, rows) {
                    Some(live) => Ok(filter_record_batch(&batch, &live)?),
                    None => Ok(batch),
                }
            }))
        })))
    }
}

impl Source for TableSource {
    fn name(&self) -> String {
        format!("table {}", self.table.name)
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Precision<usize> {
        Precision::Exact(self.table.live_rows() as usize)
    }

    fn part_sizes(&self) -> Vec<u64> {
        self.table.parts.iter().map(Part::rows).collect()
    }

    fn least_share(&self) -> u64 {
        ROW_GROUP_ROWS as u64
    }

    fn read(self: Arc<Self>, piece: Piece, request: Arc<Request>) -> Result<Batches> {
        match self.table.parts[piece.part].clone() {
            Part::Parquet(data) => self.read_file(&data, piece, request),
            Part::Memory(batch, _) => {
                let (first, rows) = (piece.range.start, (piece.range.end - piece.range.start) as usize);
                let stored = |column| batch.column(column).slice(first as usize, rows);
                Ok(Box::new([self.assemble(&request, row_id(piece.part, first), rows, stored)].into_iter()))
            }
        }
    }
}
