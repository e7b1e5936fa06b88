//! Computes a call that wants a whole partition over one stretch of it after another, each with the rows that its frames reach.
//!
//! Where a frame of `max_by` or `min_by` is unbounded, the best of the rows that are further off stands for them all.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array, new_empty_array};
use datafusion::arrow::compute::take_arrays;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::logical_expr::{WindowFrame, WindowFrameBound};
use datafusion::physical_expr::window::WindowExpr;
use futures::TryStreamExt;
use tpcdi_udfs::planned::{Sliding, window_frames};

use super::keys::values;
use super::quirks::function_of;
use crate::common::{bytes_of, without_unused_text};
use crate::operators::batches::{concat_arrays, concat_by_column, with_columns};
use crate::operators::operator::Batches;

/// What finding its frame and its value takes for each row.
const WORK_BYTES: usize = 64;

pub(super) struct Stretches {
    call: Arc<dyn WindowExpr>,
    extreme: Option<Sliding>,
    input: Option<Batches>,
    held: RecordBatch,
    /// So many of those have their values.
    done: usize,
    /// For a frame to the partition's end: the best row from each unread batch on. That of the next batch is last.
    bests_ahead: Vec<RecordBatch>,
    ready: ArrayRef,
    memory: MemoryReservation,
}

impl Stretches {
    pub fn can_compute(call: &dyn WindowExpr) -> bool {
        let Some(function) = function_of(call) else { return false };
        let WindowFrame { start_bound, end_bound, .. } = &**call.get_window_frame();
        let excludes = function.fun().name().contains(" EXCLUDE ");
        Sliding::of(function.fun()).is_some()
            || excludes && !start_bound.is_unbounded() && !end_bound.is_unbounded()
    }

    /// `read` gives the partition's rows, each time in the same batches.
    pub async fn new(
        call: Arc<dyn WindowExpr>,
        schema: SchemaRef,
        read: impl Fn() -> Batches,
        memory: MemoryReservation,
    ) -> Result<Self> {
        let mut own = Self {
            extreme: function_of(&*call).and_then(|function| Sliding::of(function.fun())),
            input: Some(read()),
            held: RecordBatch::new_empty(schema),
            done: 0,
            bests_ahead: Vec::new(),
            ready: new_empty_array(call.field()?.data_type()),
            call,
            memory,
        };
        if own.call.get_window_frame().end_bound.is_unbounded() {
            let (mut batches, mut bests) = (read(), Vec::new());
            while let Some(batch) = batches.try_next().await? {
                bests.push(own.best_of(&batch)?);
            }
            for best in bests.into_iter().rev() {
                let best =
                    own.best_of(&own.joined([best].into_iter().chain(own.bests_ahead.last().cloned()))?)?;
                own.bests_ahead.push(best);
            }
        }
        Ok(own)
    }

    /// The values of the next rows.
    pub async fn take(&mut self, rows: usize) -> Result<ArrayRef> {
        while self.ready.len() < rows && self.input.is_some() {
            self.read_on().await?;
            self.compute()?;
        }
        let taken = self.ready.slice(0, rows);
        self.ready = self.ready.slice(rows, self.ready.len() - rows);
        Ok(taken)
    }

    /// At least doubles the rows, so that each is computed only a few times, however far a frame reaches.
    async fn read_on(&mut self) -> Result<()> {
        let charge = |rows: &RecordBatch| 2 * bytes_of(rows.columns()) + WORK_BYTES * rows.num_rows();
        self.memory.try_resize(charge(&self.held))?;
        let (mut batches, mut rows) = (vec![self.held.clone()], 0);
        while let Some(input) = self.input.as_mut().filter(|_| rows <= self.held.num_rows()) {
            match input.try_next().await? {
                Some(batch) => {
                    self.memory.try_grow(charge(&batch))?;
                    self.bests_ahead.pop();
                    rows += batch.num_rows();
                    batches.push(batch);
                }
                None => self.input = None,
            }
        }
        self.held = self.joined(batches)?;
        Ok(())
    }

    fn compute(&mut self) -> Result<()> {
        let rows = self.held.num_rows();
        let WindowFrame { start_bound, end_bound, .. } = &**self.call.get_window_frame();
        let (from_start, to_end) = (start_bound.is_unbounded(), end_bound.is_unbounded());
        let frames = self.frames(self.call.get_window_frame())?;
        let may_grow = |row: &usize| {
            self.input.is_some() && rows <= if to_end { frames[*row].start } else { frames[*row].end }
        };
        let next = (self.done..rows).find(may_grow).unwrap_or(rows);
        if next == self.done {
            return Ok(());
        }
        let all = self.joined([self.held.clone()].into_iter().chain(self.bests_ahead.last().cloned()))?;
        let new = self.call.evaluate(&all)?.slice(self.done, next - self.done);
        self.ready = without_unused_text(&concat_arrays(&[self.ready.clone(), new])?);

        let last = next.min(rows - 1);
        let frames =
            further_back(self.call.get_window_frame()).map_or(Ok(frames), |frame| self.frames(&frame))?;
        let first_kept = last.min(if from_start { frames[last].end } else { frames[last].start });
        let before = self.best_of(&self.held.slice(0, if from_start { first_kept } else { 0 }))?;
        self.done = before.num_rows() + next - first_kept;
        let kept = self.joined([before, self.held.slice(first_kept, rows - first_kept)])?;
        self.held = with_columns(
            kept.schema(),
            kept.columns().iter().map(without_unused_text).collect(),
            kept.num_rows(),
        )?;
        Ok(())
    }

    fn frames(&self, frame: &WindowFrame) -> Result<Vec<Range<usize>>> {
        window_frames(frame, &self.call.order_by_columns(&self.held)?, self.held.num_rows())
    }

    /// One row, or none if no row counts.
    fn best_of(&self, rows: &RecordBatch) -> Result<RecordBatch> {
        let best = match &self.extreme {
            Some(extreme) if rows.num_rows() > 0 => {
                extreme.best_of(&values(&self.call.expressions()[1], rows)?)?
            }
            _ => None,
        };
        let positions = UInt32Array::from_iter_values(best.map(|row| row as u32));
        let columns =
            take_arrays(rows.columns(), &positions, None)?.iter().map(without_unused_text).collect();
        with_columns(rows.schema(), columns, positions.len())
    }

    fn joined(&self, batches: impl IntoIterator<Item = RecordBatch>) -> Result<RecordBatch> {
        concat_by_column(self.held.schema(), batches.into_iter().collect())
    }
}

/// What later rows may still need, if that is more: a bound of months may step back, by less than a day.
fn further_back(frame: &WindowFrame) -> Option<WindowFrame> {
    let mut wider = frame.clone();
    for bound in [&mut wider.start_bound, &mut wider.end_bound] {
        if let WindowFrameBound::Preceding(ScalarValue::IntervalMonthDayNano(Some(interval))) = bound {
            interval.days = interval.days.saturating_add((interval.months != 0).into());
        }
    }
    (wider != *frame).then_some(wider)
}
