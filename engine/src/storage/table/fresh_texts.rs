//! The text columns of a small file that is being written, on their way into the cache.
//!
//! A table that was just changed is often read next, and text takes far longer to decode than numbers do.

use std::collections::BTreeMap;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::compute::concat;
use datafusion::arrow::datatypes::DataType;

use crate::common::{bytes_of, without_unused_text};
use crate::storage::log::Store;

#[derive(Default)]
pub(super) struct FreshTexts {
    /// The pieces of each column, by its position.
    columns: BTreeMap<usize, Vec<ArrayRef>>,
    rows: usize,
    bytes: usize,
    is_too_large: bool,
}

impl FreshTexts {
    pub fn add(&mut self, store: &Store, batch: &RecordBatch) {
        if self.is_too_large {
            return;
        }
        let texts =
            batch.columns().iter().enumerate().filter(|(_, it)| *it.data_type() == DataType::Utf8View);
        self.rows += batch.num_rows();
        for (position, values) in texts {
            self.bytes += bytes_of(std::slice::from_ref(values));
            self.columns.entry(position).or_default().push(without_unused_text(values));
        }
        if self.rows > store.row_group_rows || !store.columns.has_room_for(self.bytes) {
            *self = Self { is_too_large: true, ..Self::default() };
        }
    }

    pub fn keep(self, store: &Store, file: &str) {
        for (position, pieces) in self.columns.into_iter().filter(|_| self.rows >= store.columns.least_rows) {
            if let Ok(whole) = concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>()) {
                store.columns.keep_written(file, position, whole);
            }
        }
    }
}
