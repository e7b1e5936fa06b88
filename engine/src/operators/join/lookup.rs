//! A hash join of any kind, on keys that are not nested.
//!
//! DataFusion copies each column of each streamed row into its result. When every row finds one partner,
//! as in most lookups, this passes those columns on untouched. Where one partner is enough, it lists no pairs.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, AsArray, RecordBatch};
use datafusion::arrow::datatypes::UInt64Type;
use datafusion::error::Result;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{BinaryExpr, lit};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{HashExpr, HashJoinExec, SeededRandomState};
use datafusion::physical_plan::metrics::Time;
use futures::{StreamExt, TryStreamExt, stream};

use super::index::{Index, Pairs, Probe};
use super::keys::evaluate;
use super::method::{Method, Piece, Span};
use super::pairing::Pairing;
use super::sides::{Sides, has_comparable_keys};
use crate::common::Tuning;
use crate::operators::estimate::INDEX_BYTES;
use crate::operators::operator::Batches;

type Expr = Arc<dyn PhysicalExpr>;

#[derive(Debug)]
pub(super) struct Lookup {
    sides: Sides,
    filter: Option<JoinFilter>,
}

/// Whether this operator will run the join.
pub(crate) fn is_looked_up(join: &HashJoinExec) -> bool {
    has_comparable_keys(join) && !join.null_aware && join.fetch().is_none()
}

impl Lookup {
    pub fn of(node: &dyn ExecutionPlan) -> Option<Self> {
        let join = node.downcast_ref::<HashJoinExec>().filter(|join| !join.null_aware)?;
        Some(Self { sides: Sides::of(node)?, filter: join.filter.clone() })
    }

    /// Of the hashes of the rows that can have a partner.
    fn span(&self, keys: &[Expr], rows: &RecordBatch) -> Result<Span> {
        let hashes = hash_of(keys).evaluate(rows)?.into_array(rows.num_rows())?;
        let keys = evaluate(keys, rows)?;
        let can_match = |row: &usize| self.sides.nulls_match || keys.iter().all(|key| key.is_valid(*row));
        let hashes = hashes.as_primitive::<UInt64Type>().values();
        let hashes = (0..rows.num_rows()).filter(can_match).map(|row| hashes[row] as i64);
        Ok(hashes.fold([i64::MAX, i64::MIN], |[low, high], hash| [low.min(hash), high.max(hash)]))
    }
}

/// Of 31 bits, which a sort can pack and count.
fn hash_of(keys: &[Expr]) -> Expr {
    let hash = HashExpr::new(keys.to_vec(), SeededRandomState::with_seed(1), "hash".into());
    Arc::new(BinaryExpr::new(Arc::new(hash), Operator::BitwiseShiftRight, lit(33_u64)))
}

impl Method for Lookup {
    const NAME: &str = "LookupJoin";
    const INDEX_BYTES: usize = INDEX_BYTES;
    type Index = Index;
    type Search = Probe;

    fn sides(&self) -> &Sides {
        &self.sides
    }

    fn index(&self, rows: &RecordBatch) -> Result<Index> {
        let keys = evaluate(&self.sides.held_keys, rows)?;
        let holds_nulls = self.sides.nulls_match && keys.iter().any(|key| key.null_count() > 0);
        Index::new(keys, holds_nulls)
    }

    fn search(&self, index: &Index, batch: &RecordBatch) -> Result<Probe> {
        index.probe(evaluate(&self.sides.streamed_keys, batch)?)
    }

    fn next_pairs(index: &Index, probe: &mut Probe) -> (Range<usize>, Pairs) {
        probe.next_pairs(index)
    }

    fn filter(&self, _probe: &Probe) -> Option<&JoinFilter> {
        self.filter.as_ref()
    }

    fn first_partners<'a>(&self, probe: &'a Probe) -> Option<&'a [u32]> {
        self.filter.is_none().then_some(&probe.first_rows)
    }

    fn complete_marks(&self, piece: &Piece<Self>) {
        if self.filter.is_none() {
            piece.index.spread(&piece.marks);
        }
    }

    fn join_whole(
        self: Arc<Self>,
        piece: Arc<Piece<Self>>,
        input: Batches,
        _: Tuning,
        busy: Time,
    ) -> Batches {
        let only_checks = self.filter.is_none() && self.sides.output.only_checks();
        let mut checked = None;
        let results = input.map(move |batch| {
            let batch = batch?;
            let timing = busy.timer();
            let keys = evaluate(&self.sides.streamed_keys, &batch)?;
            if only_checks && piece.index.has_each_once(&keys, &mut checked) {
                return Ok(stream::iter([self.sides.output.all_streamed(&batch)]).left_stream());
            }
            let probe = piece.index.probe(keys)?;
            drop(timing);
            let pairing = Pairing::new(self.clone(), piece.clone(), batch, probe, true, busy.clone());
            Result::<_>::Ok(stream::iter(pairing).right_stream())
        });
        results.try_flatten().boxed()
    }

    fn sort_keys(&self) -> Option<[Expr; 2]> {
        Some([hash_of(&self.sides.held_keys), hash_of(&self.sides.streamed_keys)])
    }

    fn held_span(&self, piece: &Piece<Self>) -> Result<Span> {
        self.span(&self.sides.held_keys, &piece.rows)
    }

    fn streamed_span(&self, batch: &RecordBatch) -> Result<Span> {
        self.span(&self.sides.streamed_keys, batch)
    }
}
