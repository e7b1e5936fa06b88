//! Finds the values in a batch that do not fit their columns.

use std::collections::BTreeMap;

use datafusion::arrow::array::{Array, ArrayRef, UInt32Array};
use datafusion::arrow::compute::take;

use crate::catalog::{Column, check_length};
use crate::common::{Result, cast_exactly};

/// For each row that has any, the columns at fault and why.
#[derive(Default)]
pub(crate) struct Faults(pub(super) BTreeMap<usize, Vec<(String, String)>>);

impl Faults {
    /// Casts without loss. A value that does not fit becomes NULL, and is reported under `name`.
    pub fn fit(&mut self, column: &Column, name: &str, values: &ArrayRef) -> Result<ArrayRef> {
        let convert = |values: &ArrayRef| -> Result<ArrayRef> {
            let converted = cast_exactly(values, &column.data_type.to_arrow())?;
            check_length(column, &converted).map(|()| converted)
        };
        if let Ok(converted) = convert(values) {
            return Ok(converted);
        }
        // A slice of lists would still hold the elements of all.
        let convert_rows = |rows: UInt32Array| convert(&take(values, &rows, None)?);
        // The types themselves may be at odds, which is no row's fault.
        convert_rows(UInt32Array::new_null(0)).map_err(|error| error.context(format!("column {name}")))?;
        // A cast tells only that some value is bad, so the bad ones are found by halving.
        let mut good: Vec<_> = (0..values.len() as u32).map(Some).collect();
        let mut doubtful = Vec::from_iter(Some(0..values.len() as u32));
        while let Some(rows) = doubtful.pop() {
            match convert_rows(UInt32Array::from_iter_values(rows.clone())) {
                Ok(_) => {}
                Err(error) if rows.len() == 1 => {
                    good[rows.start as usize] = None;
                    self.add(rows.start as usize, name, error.to_string());
                }
                Err(_) => doubtful.extend([
                    rows.start..rows.start.midpoint(rows.end),
                    rows.start.midpoint(rows.end)..rows.end,
                ]),
            }
        }
        convert_rows(good.into())
    }

    /// Reports a NULL in each row that `needs` a value.
    pub fn require(&mut self, name: &str, values: &ArrayRef, needs: impl Fn(usize) -> bool) {
        let Some(nulls) = values.logical_nulls() else { return };
        (!nulls.inner())
            .set_indices()
            .filter(|&row| needs(row))
            .for_each(|row| self.add(row, name, "it must not be NULL".into()));
    }

    /// A column's first fault stands.
    fn add(&mut self, row: usize, name: &str, message: String) {
        let of_row = self.0.entry(row).or_default();
        if of_row.iter().all(|(known, _)| known != name) {
            of_row.push((name.into(), message));
        }
    }
}
