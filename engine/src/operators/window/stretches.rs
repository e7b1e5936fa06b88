//! Computes a call over a stored partition, however far its frames reach.
//!
//! Only the batches in which a frame or its excluded rows start or end are read. A summary stands for those between. The rows that
//! need the same batches make a stretch.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_expr::window::WindowExpr;

use super::edges::Edges;
use super::indexed::Indexed;
use super::stored::NextValues;
use super::summaries::{Piece, Pieces, Summarising};
use crate::common::without_unused_text;
use crate::functions::Place;
use crate::operators::batches::concat_arrays;
use crate::syntax::Exclusion;

/// By their first batch and their length, which is a power of two that divides the first.
type Blocks<Summary> = BTreeMap<(usize, usize), Summary>;

/// Where an edge lies.
#[derive(PartialEq)]
enum Cut {
    Start,
    Batch(usize),
    End,
}

pub(super) struct Stretches<S: Summarising> {
    way: S,
    rows: Indexed,
    frames: Edges,
    peers: Option<Edges>,
    next_batch: usize,
    /// Those of the last stretch, of which the next needs most again.
    blocks: Blocks<S::Summary>,
    memory: MemoryReservation,
}

impl<S: Summarising> Stretches<S> {
    pub fn new(call: &dyn WindowExpr, way: S, rows: Indexed, memory: MemoryReservation) -> Self {
        let peers = matches!(way.exclusion(), Some(Exclusion::Group | Exclusion::Ties)).then(Edges::of_peers);
        let frames = Edges::of_frames(call);
        Self { way, rows, frames, peers, next_batch: 0, blocks: Blocks::new(), memory }
    }

    async fn places(&mut self, current: usize) -> Result<Vec<Place>> {
        let own = self.rows.rows_of(current..current + 1);
        let frames = self.frames.find(&mut self.rows, current).await?;
        let peers = match &mut self.peers {
            Some(edges) => edges.find(&mut self.rows, current).await?,
            None => vec![0..0; own.len()],
        };
        Ok(own.zip(frames).zip(peers).map(|((row, frame), peers)| Place { row, frame, peers }).collect())
    }

    fn cuts(&self, Place { row, frame, peers }: &Place) -> [Cut; 5] {
        let cut = |edge| match edge {
            0 => Cut::Start,
            _ if edge == self.rows.all().end => Cut::End,
            _ => Cut::Batch(self.rows.batch_with(edge)),
        };
        let own = self.way.exclusion().map_or(Cut::Start, |_| Cut::Batch(self.rows.batch_with(*row)));
        [own, cut(frame.start), cut(frame.end), cut(peers.start), cut(peers.end)]
    }

    /// All rows of a stretch count the same summaries, so any one `place` tells which.
    async fn pieces(&mut self, place: &Place) -> Result<Pieces<S::Summary>> {
        let batch = |cut| if let Cut::Batch(at) = cut { Some(at) } else { None };
        let mut cut: Vec<_> = self.cuts(place).into_iter().filter_map(batch).collect();
        cut.sort_unstable();
        cut.dedup();
        let (earlier, counted) = (mem::take(&mut self.blocks), place.remaining(self.way.exclusion()));
        let (mut pieces, mut done, count) = (Vec::new(), 0, self.rows.batch_count());
        for at in cut.into_iter().chain([count]) {
            let gap = self.rows.rows_of(done..at);
            if !gap.is_empty() && counted.iter().any(|range| range.contains(&gap.start)) {
                pieces.push((gap, Piece::Summary(self.summary(done..at, &earlier).await?)));
            }
            if at < count {
                pieces.push((self.rows.rows_of(at..at + 1), Piece::Rows(self.rows.batch(at).await?)));
            }
            done = at + 1;
        }
        Ok(pieces)
    }

    /// Of batches, of which there is one at least.
    async fn summary(&mut self, batches: Range<usize>, earlier: &Blocks<S::Summary>) -> Result<S::Summary> {
        let (mut all, mut first) = (S::Summary::default(), batches.start);
        while first < batches.end {
            let length = 1 << first.trailing_zeros().min((batches.end - first).ilog2());
            let block = self.block(first..first + length, earlier).await?;
            self.memory.try_grow(2 * S::bytes(&block))?;
            all = self.way.joined([&all, &block])?;
            self.blocks.insert((first, length), block);
            first += length;
        }
        Ok(all)
    }

    async fn block(&self, batches: Range<usize>, earlier: &Blocks<S::Summary>) -> Result<S::Summary> {
        let (mut all, mut at) = (S::Summary::default(), batches.start);
        while at < batches.end {
            let (length, next) = match earlier.range((at, 1)..=(at, batches.end - at)).next_back() {
                Some((&(_, length), known)) => (length, known.clone()),
                None => (1, self.way.summary(&self.rows.read_once(at).await?)?),
            };
            all = self.way.joined([&all, &next])?;
            // Only to fail in time if it grows.
            self.memory.new_empty().try_grow(S::bytes(&all))?;
            at += length;
        }
        Ok(all)
    }
}

impl<S: Summarising> NextValues for Stretches<S> {
    async fn take(&mut self, _: &RecordBatch) -> Result<ArrayRef> {
        self.next_batch += 1;
        let places = self.places(self.next_batch - 1).await?;
        let cuts: Vec<_> = places.iter().map(|place| self.cuts(place)).collect();
        let (mut values, mut done) = (Vec::new(), 0);
        let results = self.memory.new_empty();
        for alike in cuts.chunk_by(PartialEq::eq) {
            let stretch = &places[done..][..alike.len()];
            self.memory.try_resize(self.rows.bytes() + self.blocks.values().map(S::bytes).sum::<usize>())?;
            let pieces = self.pieces(&stretch[0]).await?;
            values.push(without_unused_text(&self.way.values(&pieces, stretch, &results)?));
            done += alike.len();
        }
        concat_arrays(&values)
    }
}
