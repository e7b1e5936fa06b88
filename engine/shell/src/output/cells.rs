//! Values as text.

use tpcdi_engine::arrow::array::{Array, RecordBatch};
use tpcdi_engine::arrow::util::display::{ArrayFormatter, FormatOptions};

pub(super) type Batches<'a> = &'a mut dyn Iterator<Item = tpcdi_engine::Result<RecordBatch>>;

pub const NULL: &str = "NULL";

pub const FORMAT_OPTIONS: FormatOptions = FormatOptions::new()
    .with_display_error(false)
    .with_null(NULL)
    .with_datetime_format(Some("%Y-%m-%d %H:%M:%S%.f"))
    .with_timestamp_format(Some("%Y-%m-%d %H:%M:%S%.f"))
    .with_timestamp_tz_format(Some("%Y-%m-%d %H:%M:%S%.f%:z"));

#[derive(Clone, Default)]
pub struct Cell {
    /// [`NULL`] for a null.
    pub text: String,
    pub is_null: bool,
}

/// The cells are reused from row to row.
pub fn each_row(
    batch: &RecordBatch,
    mut visit: impl FnMut(&[Cell]) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut columns = Vec::new();
    for column in batch.columns() {
        columns.push((ArrayFormatter::try_new(column, &FORMAT_OPTIONS)?, column.logical_nulls()));
    }
    let mut cells = vec![Cell::default(); columns.len()];
    for row in 0..batch.num_rows() {
        for (cell, (formatter, nulls)) in cells.iter_mut().zip(&columns) {
            cell.is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
            cell.text.clear();
            formatter.value(row).write(&mut cell.text)?;
        }
        visit(&cells)?;
    }
    Ok(())
}
