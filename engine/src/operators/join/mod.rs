//! Joins. One side is held in memory with an index, and the other streams past it.
//!
//! `lookup`, `range` and `every_pair` are the ways to find a row's partners, and `method` says what they have in common.
//! `held` reads the one side, and `pairing` joins a batch of the other. If the held rows do not fit in memory, `spilled`
//! joins them piece by piece.

mod every_pair;
mod gather;
mod grid;
mod held;
mod index;
mod keys;
mod lookup;
mod method;
mod output;
mod pairing;
mod range;
mod sides;
mod spilled;

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::Time;
use futures::{FutureExt, StreamExt, TryFutureExt, stream};

use super::operator::{Batches, Operator};
use super::shared_work::SharedWork;
use crate::common::Tuning;
use every_pair::EveryPair;
use held::{Held, Pieces};
use lookup::Lookup;
pub(crate) use lookup::is_looked_up;
use method::Method;
use range::Terms;
use spilled::join_by_pieces;

#[derive(Debug)]
struct Join<M: Method> {
    method: Arc<M>,
    /// `None` if each partition holds its own bucket.
    shared: Option<SharedWork<Held<M>>>,
}

pub(super) fn join_replacing(node: &dyn ExecutionPlan) -> Option<Arc<dyn Operator>> {
    Terms::of(node)
        .map(Join::by)
        .or_else(|| Lookup::of(node).map(Join::by))
        .or_else(|| EveryPair::of(node).map(Join::by))
}

impl<M: Method> Join<M> {
    fn by(method: M) -> Arc<dyn Operator> {
        Arc::new(Self { shared: method.sides().sharers.map(SharedWork::new), method: Arc::new(method) })
    }
}

impl<M: Method> Operator for Join<M> {
    fn name(&self) -> &'static str {
        M::NAME
    }

    fn execute(self: Arc<Self>, partition: usize, task: Arc<TaskContext>, busy: Time) -> Result<Batches> {
        let method = self.method.clone();
        let hold = |partition| Held::read(method.clone(), partition, task.clone(), busy.clone());
        let holding = match &self.shared {
            Some(shared) => shared.get(hold(0)),
            None => hold(partition).map_ok(Arc::new).boxed(),
        };
        let input = method.sides().streamed.execute(partition, task.clone())?.boxed();
        let joined = holding.map_ok(move |held| {
            let tuning = Tuning::of(task.session_config());
            let paired = match &held.pieces {
                Pieces::Whole(piece) => method.clone().join_whole(piece.clone(), input, tuning, busy),
                Pieces::Spilled(spill, marks) => {
                    join_by_pieces(method.clone(), spill.clone(), marks.clone(), input, task, busy)
                }
            };
            let rest = stream::once(async move { stream::iter(held.leave(method, tuning.batch_rows())) });
            paired.chain(rest.flatten())
        });
        Ok(joined.try_flatten_stream().boxed())
    }
}
