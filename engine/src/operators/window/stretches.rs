//! Computes a call that wants a whole partition over one stretch of it after another, each with the rows that its frames reach.
//!
//! Where a frame is unbounded, a summary stands for the rows that are further off.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, new_empty_array};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_expr::window::WindowExpr;
use futures::TryStreamExt;
use tpcdi_udfs::planned::window_frames;

use super::keys::{ranges, values};
use super::stored::NextValues;
use super::summaries::{Stretch, Summarising};
use crate::common::{bytes_of, without_unused_text};
use crate::operators::batches::{concat_arrays, concat_by_column, with_columns};
use crate::operators::operator::Batches;

/// What finding its frame and its value takes for each row.
const WORK_BYTES: usize = 64;

pub(super) struct Stretches<S: Summarising> {
    call: Arc<dyn WindowExpr>,
    way: S,
    input: Option<Batches>,
    held: RecordBatch,
    /// So many of those have their values.
    done: usize,
    /// For a frame from the partition's start: of the rows before those.
    behind: S::Summary,
    /// For a frame to its end: of the rows from each unread batch on. That of the next batch is last, and that of no rows first.
    ahead: Vec<S::Summary>,
    ready: ArrayRef,
    memory: MemoryReservation,
}

impl<S: Summarising> Stretches<S> {
    /// `read` gives the partition's rows, each time in the same batches.
    pub async fn new(
        call: Arc<dyn WindowExpr>,
        way: S,
        schema: SchemaRef,
        read: impl Fn() -> Batches,
        memory: MemoryReservation,
    ) -> Result<Self> {
        let held = RecordBatch::new_empty(schema);
        let charged = |summary: S::Summary| memory.try_grow(S::bytes(&summary)).map(|()| summary);
        let mut ahead = vec![way.summary(&held)?];
        if call.get_window_frame().end_bound.is_unbounded() {
            let (mut batches, mut summaries) = (read(), Vec::new());
            while let Some(batch) = batches.try_next().await? {
                summaries.push(charged(way.summary(&batch)?)?);
            }
            for summary in summaries.into_iter().rev() {
                ahead.push(charged(way.joined([&summary, &ahead[ahead.len() - 1]])?)?);
                memory.shrink(S::bytes(&summary));
            }
        }
        let (behind, ready) = (way.summary(&held)?, new_empty_array(call.field()?.data_type()));
        Ok(Self { call, way, input: Some(read()), held, done: 0, behind, ahead, ready, memory })
    }

    /// At least doubles the rows, so that each is computed only a few times, however far a frame reaches.
    async fn read_on(&mut self) -> Result<()> {
        let charge = |rows: &RecordBatch| 2 * bytes_of(rows.columns()) + WORK_BYTES * rows.num_rows();
        let summaries: usize = self.ahead.iter().chain([&self.behind]).map(S::bytes).sum();
        self.memory.try_resize(charge(&self.held) + summaries)?;
        let (mut batches, mut rows) = (vec![self.held.clone()], 0);
        while let Some(input) = self.input.as_mut().filter(|_| rows <= self.held.num_rows()) {
            match input.try_next().await? {
                Some(batch) => {
                    self.memory.try_grow(charge(&batch))?;
                    self.ahead.truncate((self.ahead.len() - 1).max(1));
                    rows += batch.num_rows();
                    batches.push(batch);
                }
                None => self.input = None,
            }
        }
        self.held = concat_by_column(self.held.schema(), batches)?;
        Ok(())
    }

    fn compute(&mut self) -> Result<()> {
        let rows = self.held.num_rows();
        let frame = self.call.get_window_frame();
        let (from_start, to_end) = (frame.start_bound.is_unbounded(), frame.end_bound.is_unbounded());
        let frames = window_frames(frame, &self.call.order_by_columns(&self.held)?, rows)?;
        let peers = self.peers()?;
        // The last peers may go on, and would then count for each other.
        let open = peers.last().filter(|_| to_end).map_or(rows, |peers| peers.start);
        let may_grow = |&row: &usize| {
            self.input.is_some()
                && (row >= open || rows <= if to_end { frames[row].start } else { frames[row].end })
        };
        let next = (self.done..rows).find(may_grow).unwrap_or(rows);
        if next == self.done {
            return Ok(());
        }
        let stretch = Stretch { rows: &self.held, frames: &frames, wanted: self.done..next };
        let new =
            self.way.values(stretch, [&self.behind, &self.ahead[self.ahead.len() - 1]], &self.memory)?;
        self.ready = without_unused_text(&concat_arrays(&[self.ready.clone(), new])?);

        let last = next.min(rows - 1);
        let mut first_kept = last.min(if from_start { frames[last].end } else { frames[last].start });
        if from_start {
            first_kept = peers
                .iter()
                .find(|peers| peers.contains(&last))
                .map_or(first_kept, |it| it.start.min(first_kept));
            self.behind =
                self.way.joined([&self.behind, &self.way.summary(&self.held.slice(0, first_kept))?])?;
        }
        self.done = next - first_kept;
        let kept = self.held.slice(first_kept, rows - first_kept);
        self.held = with_columns(
            kept.schema(),
            kept.columns().iter().map(without_unused_text).collect(),
            kept.num_rows(),
        )?;
        Ok(())
    }

    /// None unless they matter.
    fn peers(&self) -> Result<Vec<Range<usize>>> {
        if !self.way.needs_peers() {
            return Ok(Vec::new());
        }
        let keys = self.call.order_by().iter().map(|key| values(&key.expr, &self.held));
        ranges(&keys.collect::<Result<Vec<_>>>()?, self.held.num_rows())
    }
}

impl<S: Summarising> NextValues for Stretches<S> {
    async fn take(&mut self, rows: &RecordBatch) -> Result<ArrayRef> {
        let rows = rows.num_rows();
        while self.ready.len() < rows && self.input.is_some() {
            self.read_on().await?;
            self.compute()?;
        }
        let taken = self.ready.slice(0, rows);
        self.ready = self.ready.slice(rows, self.ready.len() - rows);
        Ok(taken)
    }
}
