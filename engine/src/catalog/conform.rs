//! Making a query's values fit the columns they are written to.

use datafusion::arrow::array::{Array, ArrayRef, AsArray};

use super::column::Column;
use super::table::Table;
use crate::common::{ColumnType, Error, OnFailure, Result, cast};

/// Casts one array for each column, and enforces `NOT NULL` and text lengths.
pub(crate) fn conform(table: &Table, arrays: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
    let conform = |(column, array): (&Column, &ArrayRef)| {
        conform_column(column, array)
            .map_err(|error| error.context(format!("column {}.{}", table.name, column.name)))
    };
    table.columns.iter().zip(arrays).map(conform).collect()
}

fn conform_column(column: &Column, array: &ArrayRef) -> Result<ArrayRef> {
    let array = cast(array, &column.data_type.to_arrow(), OnFailure::Error)?;
    if !column.nullable && array.null_count() > 0 {
        return Err(Error::constraint("NULL breaks its NOT NULL constraint"));
    }
    check_length(column, &array).map(|()| array)
}

/// The array has the column's type.
pub(crate) fn check_length(column: &Column, array: &ArrayRef) -> Result<()> {
    if let ColumnType::BoundedText(limit) = column.data_type
        && array.as_string_view().lengths().max().is_some_and(|bytes| u64::from(bytes) > limit)
    {
        let too_long = |text: &&str| text.len() as u64 > limit && text.chars().count() as u64 > limit;
        if let Some(text) = array.as_string_view().iter().flatten().find(too_long) {
            return Err(Error::data(format!("{text:?} is too long for {}", column.data_type)));
        }
    }
    Ok(())
}
