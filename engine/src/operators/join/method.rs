//! A way to find the partners of streamed rows among held ones.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use datafusion::arrow::array::RecordBatch;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::metrics::Time;

use super::index::Pairs;
use super::sides::Sides;
use crate::common::Tuning;
use crate::operators::operator::Batches;

/// Whether each row has found a partner. It is empty if that does not matter.
pub(super) type Marks = Arc<[AtomicBool]>;

/// The lowest and the highest of some numbers. Rows whose spans do not overlap cannot be partners.
pub(super) type Span = [i64; 2];

/// Held rows that are in memory.
pub(super) struct Piece<M: Method> {
    pub rows: RecordBatch,
    pub index: M::Index,
    pub marks: Marks,
    pub _memory: MemoryReservation,
}

impl<M: Method> Piece<M> {
    pub fn mark(&self, rows: impl Iterator<Item = usize>) {
        if !self.marks.is_empty() {
            // A write would take the cache line from the other threads.
            let unmarked =
                rows.filter_map(|row| self.marks.get(row)).filter(|mark| !mark.load(Ordering::Relaxed));
            unmarked.for_each(|mark| mark.store(true, Ordering::Relaxed));
        }
    }
}

pub(super) trait Method: Debug + Send + Sync + Sized + 'static {
    const NAME: &str;
    /// For each held row.
    const INDEX_BYTES: usize;

    type Index: Send + Sync;
    /// How far the pairing of one batch has come.
    type Search: Send;

    fn sides(&self) -> &Sides;

    fn index(&self, rows: &RecordBatch) -> Result<Self::Index>;

    fn search(&self, index: &Self::Index, batch: &RecordBatch) -> Result<Self::Search>;

    /// The next streamed rows, and their pairs. The rows may be few if each has many partners.
    fn next_pairs(index: &Self::Index, search: &mut Self::Search) -> (Range<usize>, Pairs);

    /// Whether the same streamed rows have yet more pairs.
    fn repeats_rows(_search: &Self::Search) -> bool {
        false
    }

    /// What those pairs must still pass.
    fn filter(&self, search: &Self::Search) -> Option<&JoinFilter>;

    /// For each streamed row one partner, if that is known without listing pairs. Only that one is then marked.
    fn first_partners<'a>(&self, _search: &'a Self::Search) -> Option<&'a [u32]> {
        None
    }

    /// Marks the rows that those stand for.
    fn complete_marks(&self, _piece: &Piece<Self>) {}

    /// Joins with a piece that is the only one.
    fn join_whole(
        self: Arc<Self>,
        piece: Arc<Piece<Self>>,
        input: Batches,
        tuning: Tuning,
        busy: Time,
    ) -> Batches;

    /// For the held side and the streamed one, what to sort it by, so that neighbouring rows have a short span.
    fn sort_keys(&self) -> Option<[Arc<dyn PhysicalExpr>; 2]>;

    fn held_span(&self, piece: &Piece<Self>) -> Result<Span>;

    fn streamed_span(&self, batch: &RecordBatch) -> Result<Span>;
}
