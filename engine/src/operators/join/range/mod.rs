//! A join whose condition bounds held rows from above and from below, as `valid_from <= day AND day < valid_to` does.
//!
//! A hash join would try every pair of rows that share a key. Here each key's rows are sorted, and searched.
//! `bounds` finds the two comparisons, and `search` is the index.

mod bounds;
mod directory;
mod search;
mod terms;

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::metrics::Time;
use futures::{StreamExt, TryStreamExt, stream};

use super::index::Pairs;
use super::method::{Method, Piece, Span};
use super::pairing::Pairing;
use super::sides::Sides;
use crate::common::Tuning;
use crate::operators::operator::Batches;
use bounds::{Bound, Scale};
use search::{RangeIndex, Search};
pub(super) use terms::Terms;

/// A bucket of more rows has a hot key, and would leave the other threads idle.
const HOT_ROWS: usize = 500_000;

impl Method for Terms {
    const NAME: &str = "RangeJoin";
    const INDEX_BYTES: usize = search::INDEX_BYTES;
    type Index = RangeIndex;
    type Search = Search;

    fn sides(&self) -> &Sides {
        &self.sides
    }

    fn index(&self, rows: &RecordBatch) -> Result<RangeIndex> {
        RangeIndex::new(self, rows)
    }

    fn search(&self, index: &RangeIndex, batch: &RecordBatch) -> Result<Search> {
        index.search(self, batch)
    }

    fn next_pairs(index: &RangeIndex, search: &mut Search) -> (Range<usize>, Pairs) {
        search.next_pairs(index)
    }

    fn filter(&self, search: &Search) -> Option<&JoinFilter> {
        (!(search.is_exact && self.bounds.are_whole_condition)).then_some(&self.filter)
    }

    fn join_whole(
        self: Arc<Self>,
        piece: Arc<Piece<Self>>,
        input: Batches,
        tuning: Tuning,
        busy: Time,
    ) -> Batches {
        let is_hot = piece.rows.num_rows() * tuning.magnification() > HOT_ROWS;
        let start = move |batch: Result<_>| {
            let (terms, piece, busy) = (self.clone(), piece.clone(), busy.clone());
            async move {
                let mut pairing = Pairing::start(terms, piece, batch?, true, busy)?;
                // The rest waits for its turn, since a batch may have very many pairs.
                Result::<_>::Ok(stream::iter(pairing.next().into_iter().chain(pairing)))
            }
        };
        if !is_hot {
            return input.then(start).try_flatten().boxed();
        }
        let finished = |task: SpawnedTask<_>| async {
            task.await.map_err(|cause| DataFusionError::ExecutionJoin(Box::new(cause)))?
        };
        input
            .map(start)
            .map(SpawnedTask::spawn)
            .map(finished)
            .buffered(2 * tuning.threads)
            .try_flatten()
            .boxed()
    }

    fn sort_keys(&self) -> Option<[Arc<dyn PhysicalExpr>; 2]> {
        Some([self.bounds.start.held.clone(), self.bounds.start.streamed.clone()])
    }

    fn held_span(&self, piece: &Piece<Self>) -> Result<Span> {
        Ok(piece.index.span())
    }

    fn streamed_span(&self, batch: &RecordBatch) -> Result<Span> {
        // Ranks differ from piece to piece, so they rule out no batch.
        let codes = |bound: &Bound| {
            let scale = if bound.has_integers() { Scale::Integers } else { Scale::Unknown };
            bound.streamed_codes(&scale, batch).map(|(codes, _)| codes.into_iter())
        };
        Ok([
            codes(&self.bounds.end)?.fold(i64::MAX, i64::min),
            codes(&self.bounds.start)?.fold(i64::MIN, i64::max),
        ])
    }
}
