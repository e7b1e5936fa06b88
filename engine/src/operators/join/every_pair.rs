//! A join without keys or bounds, which tries every pair of rows.
//!
//! DataFusion's cross join cannot spill, and its nested loop, once it does, gives a held row once for each partition.

use std::ops::Range;
use std::sync::Arc;
use std::{iter, mem};

use datafusion::arrow::array::RecordBatch;
use datafusion::common::{JoinSide, exec_datafusion_err};
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::metrics::Time;
use futures::{StreamExt, TryStreamExt, stream};

use super::index::Pairs;
use super::method::{Method, Piece, Span};
use super::pairing::Pairing;
use super::sides::Sides;
use crate::common::{Tuning, batch_rows_of, bytes_of};
use crate::operators::operator::Batches;

#[derive(Debug)]
pub(super) struct EveryPair {
    sides: Sides,
    filter: Option<JoinFilter>,
}

/// All that must be known of the held rows.
pub(super) struct Extent {
    rows: u32,
    row_bytes: usize,
}

/// The whole batch meets a few held rows at a time, so that a pattern among those is compiled once.
pub(super) struct Turns {
    waiting: Range<u32>,
    held_at_once: usize,
    streamed_rows: usize,
}

impl EveryPair {
    pub fn of(node: &dyn ExecutionPlan) -> Option<Self> {
        let sides = Sides::of(node).filter(|_| !node.is::<HashJoinExec>())?;
        Some(Self { sides, filter: node.downcast_ref().and_then(NestedLoopJoinExec::filter).cloned() })
    }
}

fn row_bytes(rows: &RecordBatch) -> usize {
    bytes_of(rows.columns()) / rows.num_rows().max(1)
}

impl Method for EveryPair {
    const NAME: &str = "EveryPair";
    /// A mark.
    const INDEX_BYTES: usize = 1;
    type Index = Extent;
    type Search = Turns;

    fn sides(&self) -> &Sides {
        &self.sides
    }

    fn index(&self, rows: &RecordBatch) -> Result<Extent> {
        let too_many = |_| exec_datafusion_err!("the smaller side of a join has over {} rows", u32::MAX);
        Ok(Extent { rows: rows.num_rows().try_into().map_err(too_many)?, row_bytes: row_bytes(rows) })
    }

    fn search(&self, held: &Extent, batch: &RecordBatch) -> Result<Turns> {
        let streamed_rows = batch.num_rows();
        let held_at_once = (batch_rows_of(held.row_bytes + row_bytes(batch)) / streamed_rows.max(1)).max(1);
        Ok(Turns { waiting: 0..if streamed_rows > 0 { held.rows } else { 0 }, held_at_once, streamed_rows })
    }

    fn next_pairs(_: &Extent, turns: &mut Turns) -> (Range<usize>, Pairs) {
        let rows = turns.streamed_rows;
        let count = turns.waiting.len().min(turns.held_at_once);
        let mut held = Vec::with_capacity(count * rows);
        turns.waiting.by_ref().take(count).for_each(|row| held.extend(iter::repeat_n(row, rows)));
        let streamed = (count != 1).then(|| Vec::from_iter(0..rows as u32).repeat(count));
        (0..rows, Pairs { held, streamed })
    }

    fn repeats_rows(turns: &Turns) -> bool {
        !turns.waiting.is_empty()
    }

    fn filter(&self, _: &Turns) -> Option<&JoinFilter> {
        self.filter.as_ref()
    }

    fn join_whole(
        self: Arc<Self>,
        piece: Arc<Piece<Self>>,
        input: Batches,
        _: Tuning,
        busy: Time,
    ) -> Batches {
        let gives_streamed = self.sides.output.gives_alone(JoinSide::Right);
        if piece.index.rows == 0 && !gives_streamed {
            return stream::empty().boxed();
        }
        let results = input.map(move |batch| {
            let (method, batch) = (self.clone(), batch?);
            // Only the last turn shows which rows have no partner, as if more pieces were to come.
            let mut pairing =
                Pairing::start(self.clone(), piece.clone(), batch.clone(), false, busy.clone())?;
            let mut waiting = gives_streamed.then_some(batch);
            Result::<_>::Ok(stream::iter(iter::from_fn(move || {
                pairing.next().or_else(|| {
                    let (batch, has_partner) = (waiting.take()?, mem::take(&mut pairing.has_partner));
                    Some(method.sides.output.alone(JoinSide::Right, &batch, has_partner.into()))
                })
            })))
        });
        results.try_flatten().boxed()
    }

    fn sort_keys(&self) -> Option<[Arc<dyn PhysicalExpr>; 2]> {
        None
    }

    fn held_span(&self, _: &Piece<Self>) -> Result<Span> {
        Ok([0, 0])
    }

    fn streamed_span(&self, _: &RecordBatch) -> Result<Span> {
        Ok([0, 0])
    }
}
