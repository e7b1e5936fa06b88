//! A join whose condition bounds held rows from above and from below, as `valid_from <= day AND day < valid_to` does.
//!
//! A hash join would try every pair of rows that share a key. Here each key's rows are sorted, and searched.
//! `bounds` finds the two comparisons, `search` is the index, and `pairing` joins one batch. If the held rows do not
//! fit in memory, `spilled` joins them piece by piece.

mod bounds;
mod directory;
mod held;
mod pairing;
mod search;
mod spilled;
mod terms;

use std::sync::Arc;

use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::Time;
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, stream};

use crate::common::Tuning;
use crate::operators::operator::{Batches, Operator};
use crate::operators::shared_work::SharedWork;
use held::{Held, Piece, Pieces};
use pairing::Pairing;
use spilled::join_by_pieces;
use terms::Terms;

/// A bucket of more rows has a hot key, and would leave the other threads idle.
const HOT_ROWS: usize = 500_000;

#[derive(Debug)]
pub(in crate::operators) struct RangeJoin {
    terms: Arc<Terms>,
    /// `None` if each partition holds its own bucket.
    shared: Option<SharedWork<Held>>,
}

impl RangeJoin {
    pub fn replacing(node: &dyn ExecutionPlan) -> Option<Arc<dyn Operator>> {
        let terms = Arc::new(Terms::of(node)?);
        Some(Arc::new(Self { shared: terms.sharers.map(SharedWork::new), terms }))
    }
}

impl Operator for RangeJoin {
    fn name(&self) -> &'static str {
        "RangeJoin"
    }

    fn execute(self: Arc<Self>, partition: usize, task: Arc<TaskContext>, busy: Time) -> Result<Batches> {
        let terms = self.terms.clone();
        let hold = |partition| Held::read(terms.clone(), partition, task.clone(), busy.clone());
        let holding = match &self.shared {
            Some(shared) => shared.get(hold(0)),
            None => hold(partition).map_ok(Arc::new).boxed(),
        };
        let input = terms.streamed.execute(partition, task.clone())?.boxed();
        let joined = holding.map_ok(move |held| {
            let tuning = Tuning::of(task.session_config());
            let paired = match &held.pieces {
                Pieces::Whole(piece) => join_whole(terms.clone(), piece.clone(), input, tuning, busy),
                Pieces::Spilled(spill, marks) => {
                    join_by_pieces(terms.clone(), spill.clone(), marks.clone(), input, task, busy)
                }
            };
            let rest = stream::once(async move { stream::iter(held.leave(terms, tuning.batch_rows())) });
            paired.chain(rest.flatten())
        });
        Ok(joined.try_flatten_stream().boxed())
    }
}

fn join_whole(terms: Arc<Terms>, piece: Arc<Piece>, input: Batches, tuning: Tuning, busy: Time) -> Batches {
    let is_hot = piece.rows.num_rows() * tuning.magnification() > HOT_ROWS;
    let start = move |batch: Result<_>| {
        let (terms, piece, busy) = (terms.clone(), piece.clone(), busy.clone());
        async move {
            let mut pairing = Pairing::new(terms, piece, batch?, true, busy)?;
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
    input.map(start).map(SpawnedTask::spawn).map(finished).buffered(2 * tuning.threads).try_flatten().boxed()
}
