//! The rows that commits have deleted from a table and inserted, as one source.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{DataType, Field, SchemaBuilder, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::common::stats::Precision;
use roaring::RoaringBitmap;

use super::deletions::RowIds;
use super::source::TableSource;
use crate::catalog::Table;
use crate::common::{Batches, Piece, ROW_GROUP_ROWS, Request, Result, Source, fold_case};
use crate::io::Pin;
use crate::storage::log::Store;

/// Its columns are the table's, and then the kind of change and its version.
#[derive(Debug)]
pub(crate) struct ChangeLog {
    name: String,
    schema: SchemaRef,
    /// Each has one file.
    parts: Vec<(Arc<TableSource>, [ScalarValue; 2])>,
    _pin: Option<Pin>,
}

impl ChangeLog {
    /// `pin` is that of the first version, which keeps the later ones too.
    pub fn new(table: &Table, pin: Option<Pin>) -> Self {
        let mut schema = SchemaBuilder::from(&*table.schema(|column| fold_case(&column.name)));
        schema.push(Field::new("CHANGE", DataType::Utf8View, false));
        schema.push(Field::new("VERSION", DataType::Int64, false));
        Self { name: table.name.clone(), schema: Arc::new(schema.finish()), parts: Vec::new(), _pin: pin }
    }

    /// `table` has the columns that the log was made with.
    pub fn push(&mut self, store: &Arc<Store>, table: &Table, ids: &RowIds, change: &str, version: u64) {
        for (at, rows) in ids.bitmaps().filter(|(_, rows)| !rows.is_empty()) {
            let file = table.holding(table.columns.clone(), vec![table.parts[at as usize].clone()]);
            let ids = RowIds::from_bitmaps([(0, RoaringBitmap::clone(rows))]);
            let source = TableSource::new(store.clone(), Arc::new(file)).only(&ids);
            self.parts.push((
                Arc::new(source),
                [ScalarValue::Utf8View(Some(change.into())), (version as i64).into()],
            ));
        }
    }
}

impl Source for ChangeLog {
    fn name(&self) -> String {
        format!("changes of {}", self.name)
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Precision<usize> {
        self.parts.iter().fold(Precision::Exact(0), |all, (source, _)| all.add(&source.rows()))
    }

    fn part_sizes(&self) -> Vec<u64> {
        self.parts.iter().flat_map(|(source, _)| source.part_sizes()).collect()
    }

    fn least_share(&self) -> u64 {
        ROW_GROUP_ROWS as u64
    }

    fn read(self: Arc<Self>, piece: Piece, request: Arc<Request>) -> Result<Batches> {
        let (source, constants) = self.parts[piece.part].clone();
        let width = self.schema.fields().len() - constants.len();
        let own = request.columns.iter().copied().filter(|&at| at < width).collect();
        let own = Arc::new(Request::new(&*source, Some(&own))?);
        Ok(Box::new(source.read(Piece { part: 0, ..piece }, own)?.map(move |batch| {
            let batch = batch?;
            let mut read = batch.columns().iter();
            let column = |&at: &usize| -> Option<Result<ArrayRef>> {
                match at.checked_sub(width) {
                    Some(at) => Some(constants[at].to_array_of_size(batch.num_rows()).map_err(Into::into)),
                    None => read.next().cloned().map(Ok),
                }
            };
            request.batch(request.columns.iter().filter_map(column).collect::<Result<_>>()?, batch.num_rows())
        })))
    }
}
