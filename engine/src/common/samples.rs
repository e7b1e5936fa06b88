//! What a few rows tell of a column. The samples of a source's columns are all of the same rows.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use parking_lot::Mutex;

#[derive(Debug, Default)]
pub(crate) struct Samples(pub(super) Mutex<HashMap<usize, Option<Arc<Sample>>>>);

#[derive(Debug)]
pub(crate) struct Sample {
    pub values: ArrayRef,
    /// A guess, for the whole column.
    pub distinct: f64,
    /// Nearly all its integers rise from row to row.
    pub is_in_order: bool,
}
