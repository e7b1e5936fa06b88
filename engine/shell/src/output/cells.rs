//! Values as text.

use tpcdi_engine::arrow::array::{Array, RecordBatch};
use tpcdi_engine::arrow::util::display::ArrayFormatter;
use tpcdi_engine::shown_as;

pub(super) type Batches<'a> = &'a mut dyn Iterator<Item = tpcdi_engine::Result<RecordBatch>>;

#[derive(Clone, Default)]
pub struct Cell {
    /// `NULL` for a null.
    pub text: String,
    pub is_null: bool,
}

/// The cells are reused from row to row.
pub fn each_row(
    batch: &RecordBatch,
    mut visit: impl FnMut(&[Cell]) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let options = shown_as();
    let mut columns = Vec::new();
    for column in batch.columns() {
        columns.push((ArrayFormatter::try_new(column, &options)?, column.logical_nulls()));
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
