//! Enforcing `PRIMARY KEY` and `UNIQUE`. There is no index, so each write scans the key's columns.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Float32Type, Float64Type, UInt64Type};
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::arrow::util::display::array_value_to_string;

use super::deletions::RowIds;
use super::source::TableSource;
use super::writer::Written;
use crate::catalog::Table;
use crate::common::{Error, Result, read_columns};
use crate::storage::log::Store;

/// Fails if a row of `written` repeats a key of another, or of a row of `table` that is not `deleted`.
pub(crate) async fn check_keys(
    store: &Arc<Store>,
    table: &Arc<Table>,
    deleted: &RowIds,
    written: &Written,
) -> Result<()> {
    for key in table.keys.iter().filter(|_| !written.parts.is_empty()) {
        let added = written.as_table(table);
        let fields =
            key.columns.iter().map(|&column| SortField::new(table.columns[column].data_type.to_arrow()));
        let converter = RowConverter::new(fields.collect())?;
        let mut new_keys = HashSet::<Box<[u8]>>::new();
        for (rows, is_new) in [(added, true), (table.clone(), false)] {
            let source = Arc::new(TableSource::new(store.clone(), rows).with_row_ids());
            for batch in read_columns(source, [&key.columns[..], &[table.columns.len()]].concat())? {
                let batch: RecordBatch = batch?;
                let Some((row_ids, values)) = batch.columns().split_last() else { continue };
                let row_ids = row_ids.as_primitive::<UInt64Type>();
                for (row, encoded) in
                    converter.convert_columns(&without_negative_zero(values))?.iter().enumerate()
                {
                    let repeats = match is_new {
                        true => {
                            values.iter().all(|column| column.is_valid(row))
                                && !new_keys.insert(encoded.data().into())
                        }
                        false => new_keys.contains(encoded.data()) && !deleted.contains(row_ids.value(row)),
                    };
                    if repeats {
                        let shown = describe_row(table, &key.columns, values, row)?;
                        return Err(Error::data(format!(
                            "two rows of {} would have {shown}, which breaks its {} constraint",
                            table.name,
                            key.kind()
                        )));
                    }
                }
                tokio::task::yield_now().await;
            }
        }
    }
    Ok(())
}

/// -0.0 equals 0.0, but would be encoded apart.
fn without_negative_zero(columns: &[ArrayRef]) -> Vec<ArrayRef> {
    let plain = |column: &ArrayRef| -> ArrayRef {
        match column.data_type() {
            DataType::Float32 => {
                Arc::new(column.as_primitive::<Float32Type>().unary::<_, Float32Type>(|x| x + 0.0))
            }
            DataType::Float64 => {
                Arc::new(column.as_primitive::<Float64Type>().unary::<_, Float64Type>(|x| x + 0.0))
            }
            _ => column.clone(),
        }
    };
    columns.iter().map(plain).collect()
}

/// As in `id = 1, shop = north`. `values` holds the columns at `positions`.
pub(crate) fn describe_row(
    table: &Table,
    positions: &[usize],
    values: &[ArrayRef],
    row: usize,
) -> Result<String> {
    let field = |(&position, array): (&usize, &ArrayRef)| {
        let value = if array.is_null(row) { "NULL".into() } else { array_value_to_string(array, row)? };
        Ok(format!("{} = {value}", table.columns[position].name))
    };
    Ok(positions.iter().zip(values).map(field).collect::<Result<Vec<_>>>()?.join(", "))
}
