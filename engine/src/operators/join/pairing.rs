//! Joins one streamed batch with one piece of the held rows.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::common::JoinSide;
use datafusion::error::Result;
use datafusion::physical_plan::metrics::Time;

use super::gather::Gather;
use super::index::NONE;
use super::method::{Method, Piece};

pub(super) struct Pairing<M: Method> {
    method: Arc<M>,
    piece: Arc<Piece<M>>,
    batch: RecordBatch,
    search: M::Search,
    /// The streamed rows that have been joined.
    done: usize,
    /// No other piece can have a partner for these rows.
    is_only_piece: bool,
    /// For each streamed row, unless that is not needed.
    pub has_partner: Vec<bool>,
    busy: Time,
}

impl<M: Method> Pairing<M> {
    pub fn start(
        method: Arc<M>,
        piece: Arc<Piece<M>>,
        batch: RecordBatch,
        is_only_piece: bool,
        busy: Time,
    ) -> Result<Self> {
        let timing = busy.timer();
        let search = method.search(&piece.index, &batch)?;
        drop(timing);
        Ok(Self::new(method, piece, batch, search, is_only_piece, busy))
    }

    pub fn new(
        method: Arc<M>,
        piece: Arc<Piece<M>>,
        batch: RecordBatch,
        search: M::Search,
        is_only_piece: bool,
        busy: Time,
    ) -> Self {
        let timing = busy.timer();
        let firsts = method.first_partners(&search);
        piece.mark(firsts.unwrap_or_default().iter().map(|&row| row as usize));
        let output = &method.sides().output;
        let has_partner = match firsts {
            _ if !output.gives_alone(JoinSide::Right) || is_only_piece && output.gives_pairs() => Vec::new(),
            Some(firsts) => firsts.iter().map(|&row| row != NONE).collect(),
            None => vec![false; batch.num_rows()],
        };
        drop(timing);
        Self { method, piece, batch, search, done: 0, is_only_piece, has_partner, busy }
    }

    fn next_batch(&mut self) -> Result<RecordBatch> {
        let Self { method, piece, batch, search, has_partner, .. } = self;
        let _timing = self.busy.timer();
        let output = &method.sides().output;
        let gives_streamed = self.is_only_piece && output.gives_alone(JoinSide::Right);
        let without_pairs = |rows: Range<usize>, has_partner: &[bool]| {
            if !gives_streamed {
                return Ok(output.nothing());
            }
            let has_partner = &has_partner[rows.clone()];
            let has_partner = BooleanBuffer::collect_bool(rows.len(), |row| has_partner[row]);
            output.alone(JoinSide::Right, &batch.slice(rows.start, rows.len()), has_partner)
        };
        let knows_partners = method.first_partners(search).is_some();
        if knows_partners && !output.gives_pairs() {
            self.done = batch.num_rows();
            return without_pairs(0..self.done, has_partner);
        }
        let (rows, pairs) = M::next_pairs(&piece.index, search);
        self.done = rows.end;
        let mut gather = Gather::new(&piece.rows, batch.slice(rows.start, rows.len()), pairs);
        if let Some(filter) = method.filter(search) {
            gather = gather.matching(filter)?;
        }
        if !knows_partners {
            piece.mark(gather.pairs().map(|(held, _)| held));
            if !has_partner.is_empty() {
                gather.pairs().for_each(|(_, row)| has_partner[rows.start + row] = true);
            }
        }
        match (output.gives_pairs(), gives_streamed) {
            (true, true) => gather.with_unmatched().into_batch(output),
            (true, false) => gather.into_batch(output),
            (false, _) => without_pairs(rows, has_partner),
        }
    }
}

impl<M: Method> Iterator for Pairing<M> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        (self.done < self.batch.num_rows() || M::repeats_rows(&self.search)).then(|| self.next_batch())
    }
}
