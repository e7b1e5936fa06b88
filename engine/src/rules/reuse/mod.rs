//! Optimises a plan once for all statements of its shape.
//!
//! A `shape` is a bound plan without its tables and its parameters' values. Each statement is still bound, so a change
//! to a view, a column or a function gives another shape, and nothing goes stale. The rules see neither rows nor those
//! values, so what they make of a shape holds for any. Operators are chosen afterwards, by the tables as they are.

mod filling;
mod shape;
mod size;

use std::collections::HashMap;
use std::fmt;
use std::hash::BuildHasher;
use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use foldhash::fast::FixedState;
use parking_lot::Mutex;

use crate::common::{Planning, Tuning, check_interrupt};
use filling::has_only_stand_ins;
pub(crate) use shape::parameter;
use shape::{Shape, take_apart};
use size::bytes_if_reusable;

/// Of shapes, as `size` counts them. With their names, and what the rules make of them, they take some four times as much.
const MOST_BYTES: usize = 8 << 20;

/// Runs the analyzer and the logical rules, unless they have seen the shape lately.
pub(crate) fn optimized(plan: LogicalPlan, session: &SessionState) -> Result<LogicalPlan> {
    let tuning = Tuning::of(session.config());
    let most_bytes = MOST_BYTES.min(tuning.memory_limit / 128);
    let is_tried = tuning.planning != Planning::Plain;
    let bytes = is_tried.then(|| bytes_if_reusable(&plan, most_bytes / 8)).flatten();
    let (Some(bytes), Some(recent)) = (bytes, session.config().get_extension::<RecentPlans>()) else {
        return optimized_anew(plan, session);
    };
    let (Shape { plan: shape, tells_time }, filling) = take_apart(plan, session)?;
    if tells_time {
        return optimized_anew(filling.put_back(shape)?, session);
    }
    let hash = FixedState::default().hash_one(&shape);
    let kept = match recent.get(hash).filter(|kept| kept.shape == shape) {
        Some(kept) => kept,
        None => {
            let optimized = optimized_anew(shape.clone(), session).ok().filter(has_only_stand_ins);
            check_interrupt()?;
            recent.keep(hash, Kept { shape, optimized, bytes }, most_bytes)
        }
    };
    match &kept.optimized {
        Some(plan) => filling.complete(plan.clone(), session),
        None => optimized_anew(filling.put_back(kept.shape.clone())?, session),
    }
}

/// `SessionState::optimize` borrows the plan, and so its first rule must copy every operator.
fn optimized_anew(plan: LogicalPlan, session: &SessionState) -> Result<LogicalPlan> {
    let plan = session.analyzer().execute_and_check(plan, session.config_options(), |_, _| {})?;
    session.optimizer().optimize(plan, session, |_, _| {})
}

#[derive(Default)]
pub(crate) struct RecentPlans(Mutex<Shelf>);

#[derive(Default)]
struct Shelf {
    /// Each with the time of its last use, as `uses` counts it.
    by_hash: HashMap<u64, (Arc<Kept>, u64)>,
    uses: u64,
    bytes: usize,
}

struct Kept {
    shape: LogicalPlan,
    /// `None` if the rules need more than the shape.
    optimized: Option<LogicalPlan>,
    bytes: usize,
}

impl RecentPlans {
    fn get(&self, hash: u64) -> Option<Arc<Kept>> {
        let Shelf { by_hash, uses, .. } = &mut *self.0.lock();
        let (kept, used) = by_hash.get_mut(&hash)?;
        *uses += 1;
        *used = *uses;
        Some(kept.clone())
    }

    /// The older half makes way at once, since finding the oldest for each would take as long.
    fn keep(&self, hash: u64, kept: Kept, most_bytes: usize) -> Arc<Kept> {
        let Shelf { by_hash, uses, bytes } = &mut *self.0.lock();
        while *bytes + kept.bytes > most_bytes && !by_hash.is_empty() {
            let mut times: Vec<_> = by_hash.values().map(|&(_, used)| used).collect();
            let middle = *times.select_nth_unstable(by_hash.len() / 2).1;
            let old = by_hash.extract_if(|_, (_, used)| *used <= middle);
            *bytes -= old.map(|(_, (kept, _))| kept.bytes).sum::<usize>();
        }
        let kept = Arc::new(kept);
        *uses += 1;
        *bytes += kept.bytes;
        *bytes -= by_hash.insert(hash, (kept.clone(), *uses)).map_or(0, |(twin, _)| twin.bytes);
        kept
    }
}

impl fmt::Debug for RecentPlans {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("RecentPlans").finish_non_exhaustive()
    }
}
