//! Leaves a key unread where a join only counts its partners, and each of a row group's values is sure to have one.
//!
//! That is how foreign keys are checked. Statistics show it if the held keys have no gaps, and otherwise a kept column's
//! list of its values does.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};

use crate::common::{Request, Result, Sieve};
use crate::parquet::{Decoded, ParquetFile};

pub(super) struct StandIns {
    whole: Arc<Request>,
    /// For each of its columns.
    values: Vec<Option<ArrayRef>>,
}

impl StandIns {
    /// So many of the group's `rows` are wanted.
    pub fn find(file: &ParquetFile, group: usize, rows: usize, request: &Arc<Request>) -> Self {
        let mut values = vec![None; request.columns.len()];
        for test in request.filters.iter().filter_map(Sieve::strictest) {
            let Some(sieve) = test.downcast_ref::<Sieve>() else { continue };
            let Some(position) = sieve.counted_column() else { continue };
            let (column, kind) = (request.columns[position], request.schema.field(position).data_type());
            let Some(bounds) = file.bounds_without_nulls(group, column, kind) else { continue };
            let has_each_value = || match file.kept(group, column, rows).ok().flatten().as_deref() {
                Some(Decoded::Coded(coded)) => coded.integers_present().is_some_and(|all| sieve.has_all(all)),
                _ => false,
            };
            if sieve.has_all_between(bounds) || sieve.has_all(bounds.into_iter()) && has_each_value() {
                values[position] = sieve.stand_ins();
            }
        }
        Self { whole: request.clone(), values }
    }

    pub fn replace(&self, position: usize) -> bool {
        self.values[position].is_some()
    }

    /// For the columns that must be read after all.
    pub fn rest(&self) -> Result<Arc<Request>> {
        let positions: Vec<_> = (0..self.values.len()).filter(|&position| !self.replace(position)).collect();
        if positions.len() == self.values.len() {
            return Ok(self.whole.clone());
        }
        self.whole.narrowed(&positions).map(Arc::new)
    }

    pub fn complete(&self, rest: RecordBatch) -> Result<RecordBatch> {
        if rest.num_columns() == self.values.len() {
            return Ok(rest);
        }
        let mut read = rest.columns().iter().cloned();
        let column = |own: &Option<ArrayRef>| {
            own.as_ref().map(|it| it.slice(0, rest.num_rows())).or_else(|| read.next())
        };
        self.whole.batch(self.values.iter().filter_map(column).collect(), rest.num_rows())
    }
}
