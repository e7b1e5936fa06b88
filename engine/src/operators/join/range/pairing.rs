//! Joins one streamed batch with one piece of the held rows.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::JoinSide;
use datafusion::error::Result;
use datafusion::physical_plan::metrics::Time;

use super::held::Piece;
use super::search::Search;
use super::terms::Terms;
use crate::operators::join::gather::Gather;

pub(super) struct Pairing {
    terms: Arc<Terms>,
    piece: Arc<Piece>,
    batch: RecordBatch,
    search: Search,
    /// No other piece can have a partner for these rows.
    is_only_piece: bool,
    /// For each streamed row, unless that is not needed.
    pub has_partner: Vec<bool>,
    busy: Time,
}

impl Pairing {
    pub fn new(
        terms: Arc<Terms>,
        piece: Arc<Piece>,
        batch: RecordBatch,
        is_only_piece: bool,
        busy: Time,
    ) -> Result<Self> {
        let timing = busy.timer();
        let search = piece.index.search(&terms, &batch)?;
        drop(timing);
        let needs_marks =
            terms.output.gives_alone(JoinSide::Right) && !(is_only_piece && terms.output.gives_pairs());
        let has_partner = vec![false; if needs_marks { batch.num_rows() } else { 0 }];
        Ok(Self { terms, piece, batch, search, is_only_piece, has_partner, busy })
    }

    fn next_batch(&mut self) -> Result<RecordBatch> {
        let Self { terms, piece, search, has_partner, .. } = self;
        let _timing = self.busy.timer();
        let (rows, pairs) = search.next_pairs(&piece.index);
        let streamed = self.batch.slice(rows.start, rows.len());
        let mut gather = Gather::new(&piece.rows, streamed.clone(), pairs);
        if !(search.is_exact && terms.bounds.are_whole_condition) {
            gather = gather.matching(&terms.filter)?;
        }
        if !piece.marks.is_empty() {
            gather.pairs().for_each(|(held, _)| piece.marks[held].store(true, Ordering::Relaxed));
        }
        if !has_partner.is_empty() {
            gather.pairs().for_each(|(_, row)| has_partner[rows.start + row] = true);
        }
        match (terms.output.gives_pairs(), self.is_only_piece && terms.output.gives_alone(JoinSide::Right)) {
            (true, true) => gather.with_unmatched().into_batch(&terms.output),
            (true, false) => gather.into_batch(&terms.output),
            (false, true) => terms.output.alone(JoinSide::Right, &streamed, has_partner[rows].into()),
            (false, false) => Ok(terms.output.nothing()),
        }
    }
}

impl Iterator for Pairing {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.search.is_done()).then(|| self.next_batch())
    }
}
