//! The two ways in which a little can stand for the rows that an unbounded frame has far from the current one.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use datafusion::arrow::compute::take_arrays;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::window::WindowExpr;
use tpcdi_udfs::planned::Sliding;

use super::keys::values;
use crate::common::{bytes_of, without_unused_text};
use crate::functions::{FrameValues, Summary};
use crate::operators::batches::{concat_by_column, with_columns};

/// The rows at hand, of which some are to get their values.
pub(super) struct Stretch<'a> {
    pub rows: &'a RecordBatch,
    pub frames: &'a [Range<usize>],
    pub wanted: Range<usize>,
}

pub(super) trait Summarising: Send + Sync + 'static {
    type Summary: Send + Sync;

    fn summary(&self, rows: &RecordBatch) -> Result<Self::Summary>;

    fn joined(&self, both: [&Self::Summary; 2]) -> Result<Self::Summary>;

    fn bytes(summary: &Self::Summary) -> usize;

    /// Whether a row's peers must be at hand, as they do not count for it.
    fn needs_peers(&self) -> bool;

    fn values(
        &self,
        stretch: Stretch,
        around: [&Self::Summary; 2],
        memory: &MemoryReservation,
    ) -> Result<ArrayRef>;
}

/// For `max_by` and `min_by`, the best row stands for all.
pub(super) struct BestRow {
    pub call: Arc<dyn WindowExpr>,
    pub extreme: Sliding,
}

impl Summarising for BestRow {
    /// One row, or none if no row counts.
    type Summary = RecordBatch;

    fn summary(&self, rows: &RecordBatch) -> Result<RecordBatch> {
        let best = match rows.num_rows() {
            0 => None,
            _ => self.extreme.best_of(&values(&self.call.expressions()[1], rows)?)?,
        };
        let positions = UInt32Array::from_iter_values(best.map(|row| row as u32));
        let columns =
            take_arrays(rows.columns(), &positions, None)?.iter().map(without_unused_text).collect();
        with_columns(rows.schema(), columns, positions.len())
    }

    fn joined(&self, both: [&RecordBatch; 2]) -> Result<RecordBatch> {
        self.summary(&concat_by_column(both[0].schema(), both.map(RecordBatch::clone).into())?)
    }

    fn bytes(summary: &RecordBatch) -> usize {
        bytes_of(summary.columns())
    }

    fn needs_peers(&self) -> bool {
        false
    }

    fn values(
        &self,
        stretch: Stretch,
        [before, after]: [&RecordBatch; 2],
        _: &MemoryReservation,
    ) -> Result<ArrayRef> {
        let all =
            concat_by_column(before.schema(), [before, stretch.rows, after].map(RecordBatch::clone).into())?;
        Ok(self.call.evaluate(&all)?.slice(before.num_rows() + stretch.wanted.start, stretch.wanted.len()))
    }
}

/// For an aggregate, or a function that picks a row.
pub(super) struct States {
    pub values: FrameValues,
    /// The arguments, the condition, and the keys of `ORDER BY`.
    pub columns: Vec<Arc<dyn PhysicalExpr>>,
}

impl States {
    fn columns_of(&self, rows: &RecordBatch) -> Result<Vec<ArrayRef>> {
        self.columns.iter().map(|column| values(column, rows)).collect()
    }
}

impl Summarising for States {
    type Summary = Summary;

    fn summary(&self, rows: &RecordBatch) -> Result<Summary> {
        if rows.num_rows() == 0 {
            Ok(Summary::default())
        } else {
            self.values.summary(&self.columns_of(rows)?)
        }
    }

    fn joined(&self, both: [&Summary; 2]) -> Result<Summary> {
        self.values.joined(both)
    }

    fn bytes(summary: &Summary) -> usize {
        summary.bytes()
    }

    fn needs_peers(&self) -> bool {
        self.values.excludes_peers()
    }

    fn values(
        &self,
        stretch: Stretch,
        around: [&Summary; 2],
        memory: &MemoryReservation,
    ) -> Result<ArrayRef> {
        let mut rows = self.values.rows(&self.columns_of(stretch.rows)?)?;
        let mut of_row = |row: usize| {
            let value = self.values.of_row(&mut rows, row, &stretch.frames[row], around)?;
            // Each row's list or text may be as long as its frame.
            memory.try_grow(value.size() - size_of::<ScalarValue>()).map(|()| value)
        };
        ScalarValue::iter_to_array(stretch.wanted.clone().map(&mut of_row).collect::<Result<Vec<_>>>()?)
    }
}
