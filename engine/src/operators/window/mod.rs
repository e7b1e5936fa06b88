//! Window functions over many small partitions.
//!
//! DataFusion keeps state for each partition and computes row by row. After a sort all rows are at hand, so
//! here a run of whole partitions is computed at once, and the commonest functions in one pass over it.
//! Those that pick a nearby row need no whole partition. For the others, one that is too large goes to a file.

mod calls;
mod edges;
mod firsts;
mod function;
mod indexed;
mod keys;
mod oversized;
mod parts;
mod peer_totals;
mod quirks;
mod running_sum;
mod runs;
mod shift;
mod stored;
mod streaming;
mod stretches;
mod summaries;
mod total;

pub(crate) use quirks::{has_filter, ignores_nulls};

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{ExecutionPlan, InputOrderMode};
use futures::StreamExt;

use super::operator::{Batches, Operator};
use super::substitute::original;
use calls::Calls;
use function::may_reach_far;
use runs::Runs;

#[derive(Debug)]
pub(super) struct Window {
    input: Arc<dyn ExecutionPlan>,
    calls: Arc<Calls>,
}

impl Window {
    pub fn replacing(node: &dyn ExecutionPlan) -> Option<Arc<dyn Operator>> {
        let (input, calls) =
            match (node.downcast_ref::<BoundedWindowAggExec>(), node.downcast_ref::<WindowAggExec>()) {
                (Some(window), _) if is_at_hand(window) || cannot_stream(window) => {
                    (window.input(), window.window_expr())
                }
                (_, Some(window)) => (window.input(), window.window_expr()),
                _ => return None,
            };
        let keys = calls.first()?.partition_by();
        if calls.iter().any(|call| call.partition_by() != keys) {
            return None;
        }
        Some(Arc::new(Self {
            input: input.clone(),
            calls: Arc::new(Calls::new(calls, input.schema(), node.schema())),
        }))
    }
}

fn is_at_hand(window: &BoundedWindowAggExec) -> bool {
    window.input_order_mode == InputOrderMode::Sorted && follows_sort(window.input())
}

fn cannot_stream(window: &BoundedWindowAggExec) -> bool {
    window.input_order_mode == InputOrderMode::Sorted
        && window.window_expr().iter().any(|call| may_reach_far(call.get_window_frame()))
}

fn follows_sort(node: &Arc<dyn ExecutionPlan>) -> bool {
    let node = original(&**node);
    let passes_rows_on = node.is::<ProjectionExec>()
        || node.is::<BoundedWindowAggExec>()
        || node.is::<WindowAggExec>()
        || node.is::<FilterExec>()
        || node.is::<SortPreservingMergeExec>();
    node.is::<SortExec>() || (passes_rows_on && follows_sort(node.children()[0]))
}

impl Operator for Window {
    fn name(&self) -> &'static str {
        "SortedWindow"
    }

    fn execute(self: Arc<Self>, partition: usize, task: Arc<TaskContext>, busy: Time) -> Result<Batches> {
        let input = self.input.execute(partition, task.clone())?.boxed();
        Ok(match self.calls.reach() {
            Some(reach) => self.calls.clone().stream(input, reach, busy),
            None => Runs::compute(self.calls.clone(), input, task, busy),
        })
    }
}
