//! Writing a table's files in the tasks.
//!
//! Each attempt writes under fresh names, and ends its rows with a receipt that lists them. The caller gets the rows of one attempt
//! for each partition, and commits only what their receipts name. So a task that is run twice adds nothing twice.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray, new_null_array};
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use crate::catalog::{Part, Table};
use crate::common::Result;
use crate::common::portable::garbled;
use crate::storage::{Store, TableWriter};

/// Where a statement's rows are bound.
pub(crate) struct Destination {
    pub table: Arc<Table>,
    /// Before its values, a row has the id of one to delete or NULL, and whether the values are to be added.
    pub replaces: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Writing {
    table: Arc<Table>,
    replaces: bool,
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    /// That the query gave.
    rows: u64,
    parts: Vec<Part>,
}

/// A row has the id of one to delete, or a receipt.
pub(super) static RECEIPTS: LazyLock<SchemaRef> = LazyLock::new(|| {
    Arc::new(Schema::new(vec![
        Field::new("deleted", DataType::UInt64, true),
        Field::new("receipt", DataType::Utf8, true),
    ]))
});

impl Writing {
    pub fn to(Destination { table, replaces }: &Destination) -> Self {
        Self { table: Arc::new(table.bare()), replaces: *replaces }
    }

    pub fn table(&self) -> &str {
        &self.table.name
    }

    pub fn run(self, batches: SendableRecordBatchStream, store: Arc<Store>) -> SendableRecordBatchStream {
        let start = Some((batches, TableWriter::stored(store, self.table), 0));
        let replaces = self.replaces;
        let receipts = stream::try_unfold(start, move |state| async move {
            let Some((mut batches, mut writer, mut rows)) = state else { return Ok(None) };
            while let Some(batch) = batches.try_next().await? {
                rows += batch.num_rows() as u64;
                if !replaces {
                    writer.write(batch.columns())?;
                    continue;
                }
                writer.write(&filter_record_batch(&batch, batch.column(1).as_boolean())?.columns()[2..])?;
                let deleted =
                    receipts(batch.column(0).clone(), new_null_array(&DataType::Utf8, batch.num_rows()))?;
                return Ok(Some((deleted, Some((batches, writer, rows)))));
            }
            let receipt = Receipt { rows, parts: writer.finish()?.hand_over()? };
            let text = StringArray::from(vec![serde_json::to_string(&receipt).map_err(garbled)?]);
            Ok(Some((receipts(new_null_array(&DataType::UInt64, 1), Arc::new(text))?, None)))
        });
        Box::pin(RecordBatchStreamAdapter::new(RECEIPTS.clone(), receipts))
    }
}

fn receipts(deleted: ArrayRef, texts: ArrayRef) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new(RECEIPTS.clone(), vec![deleted, texts])?)
}

/// Gives the writer the files, and tells how many rows they stand for.
pub(crate) fn take_receipts(batch: &RecordBatch, writer: &mut TableWriter) -> Result<u64> {
    let mut all_rows = 0;
    for text in batch.column(1).as_string::<i32>().iter().flatten() {
        let Receipt { rows, parts } = serde_json::from_str(text).map_err(garbled)?;
        writer.take_over(parts)?;
        all_rows += rows;
    }
    Ok(all_rows)
}
