//! The two ways in which a little can stand for the rows in the middle of a frame.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt64Array, new_null_array};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_expr::PhysicalExpr;
use tpcdi_udfs::planned::Sliding;

use super::keys::values;
use crate::common::{bytes_of, without_unused_text};
use crate::functions::{FrameValues, Part, Place, Summary};
use crate::operators::batches::concat_arrays;
use crate::syntax::Exclusion;

pub(super) enum Piece<Summary> {
    Rows(RecordBatch),
    /// A frame has all of its rows or none.
    Summary(Summary),
}

/// In their order, each with its positions in the partition. Rows that no frame has may be missing.
pub(super) type Pieces<Summary> = Vec<(Range<usize>, Piece<Summary>)>;

pub(super) trait Summarising: Send + Sync + 'static {
    /// The default is that of no rows.
    type Summary: Clone + Default + Send + Sync;

    fn summary(&self, rows: &RecordBatch) -> Result<Self::Summary>;

    fn joined(&self, both: [&Self::Summary; 2]) -> Result<Self::Summary>;

    fn bytes(summary: &Self::Summary) -> usize;

    fn exclusion(&self) -> Option<Exclusion>;

    fn values(
        &self,
        pieces: &Pieces<Self::Summary>,
        places: &[Place],
        memory: &MemoryReservation,
    ) -> Result<ArrayRef>;
}

/// For `max_by` and `min_by`, the best row stands for all.
pub(super) struct BestRow {
    pub arguments: [Arc<dyn PhysicalExpr>; 2],
    pub extreme: Sliding,
    pub result: DataType,
}

/// The two arguments.
type Candidates = [ArrayRef; 2];

impl BestRow {
    fn candidates(&self, rows: &RecordBatch) -> Result<Candidates> {
        Ok([values(&self.arguments[0], rows)?, values(&self.arguments[1], rows)?])
    }

    fn best(&self, [x, y]: &Candidates) -> Result<Option<Candidates>> {
        let winner = self.extreme.winners(std::slice::from_ref(&(0..y.len())), y)?;
        Ok(Some([picked(x, &winner)?, picked(y, &winner)?]))
    }
}

fn picked(values: &ArrayRef, rows: &UInt64Array) -> Result<ArrayRef> {
    Ok(without_unused_text(&take(values, rows, None)?))
}

fn in_turn(all: &[Candidates]) -> Result<Candidates> {
    let [x, y] = [0, 1].map(|at| concat_arrays(&all.iter().map(|it| it[at].clone()).collect::<Vec<_>>()));
    Ok([x?, y?])
}

impl Summarising for BestRow {
    /// One row, which has NULLs if no row counts.
    type Summary = Option<Candidates>;

    fn summary(&self, rows: &RecordBatch) -> Result<Self::Summary> {
        self.best(&self.candidates(rows)?)
    }

    fn joined(&self, both: [&Self::Summary; 2]) -> Result<Self::Summary> {
        match both {
            [Some(first), Some(second)] => self.best(&in_turn(&[first.clone(), second.clone()])?),
            [None, only] | [only, None] => Ok(only.clone()),
        }
    }

    fn bytes(summary: &Self::Summary) -> usize {
        summary.as_ref().map_or(0, |row| bytes_of(row))
    }

    fn exclusion(&self) -> Option<Exclusion> {
        None
    }

    fn values(
        &self,
        pieces: &Pieces<Self::Summary>,
        places: &[Place],
        _: &MemoryReservation,
    ) -> Result<ArrayRef> {
        if pieces.is_empty() {
            return Ok(new_null_array(&self.result, places.len()));
        }
        let candidates = pieces.iter().filter_map(|(_, piece)| match piece {
            Piece::Rows(rows) => Some(self.candidates(rows)),
            Piece::Summary(best) => best.clone().map(Ok),
        });
        let [x, y] = in_turn(&candidates.collect::<Result<Vec<_>>>()?)?;
        let candidates_before = |edge: usize| {
            let of_piece = |(rows, piece): &(Range<usize>, Piece<_>)| match piece {
                Piece::Rows(_) => edge.clamp(rows.start, rows.end) - rows.start,
                Piece::Summary(_) => usize::from(edge >= rows.end),
            };
            pieces.iter().map(of_piece).sum()
        };
        let frame = |place: &Place| candidates_before(place.frame.start)..candidates_before(place.frame.end);
        Ok(take(&x, &self.extreme.winners(&places.iter().map(frame).collect::<Vec<_>>(), &y)?, None)?)
    }
}

/// For an aggregate, or a function that picks a row.
pub(super) struct States {
    pub values: FrameValues,
    /// The arguments, and the condition.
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
        self.values.summary(&self.columns_of(rows)?)
    }

    fn joined(&self, both: [&Summary; 2]) -> Result<Summary> {
        self.values.joined(both)
    }

    fn bytes(summary: &Summary) -> usize {
        summary.bytes()
    }

    fn exclusion(&self) -> Option<Exclusion> {
        self.values.exclusion
    }

    fn values(
        &self,
        pieces: &Pieces<Summary>,
        places: &[Place],
        memory: &MemoryReservation,
    ) -> Result<ArrayRef> {
        let part = |(positions, piece): &(Range<usize>, Piece<Summary>)| match piece {
            Piece::Rows(rows) => {
                Ok((positions.clone(), Part::Rows(self.values.rows(&self.columns_of(rows)?)?)))
            }
            Piece::Summary(summary) => Ok((positions.clone(), Part::Summary(summary.clone()))),
        };
        let mut parts = pieces.iter().map(part).collect::<Result<Vec<_>>>()?;
        let of_row = |place: &Place| {
            let value = self.values.of_row(&mut parts, place)?;
            // An aggregate's list or text may be as long as its frame.
            let bytes = if self.values.is_aggregate() { value.size() - size_of::<ScalarValue>() } else { 0 };
            memory.try_grow(bytes).map(|()| value)
        };
        ScalarValue::iter_to_array(places.iter().map(of_row).collect::<Result<Vec<_>>>()?)
    }
}
