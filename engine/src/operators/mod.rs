//! Physical operators of our own. `docs/benchmark/performance.md` says what each gains.
//!
//! Most stand in for one of DataFusion's ([`substitute`]). The others only pass rows on ([`relay`]).

mod batches;
mod choice;
mod estimate;
mod first_grouping;
mod groups;
mod join;
mod key_ranges;
mod lanes;
mod operator;
mod packed;
mod relay;
mod replay;
mod shared_work;
mod short_batches;
mod shuffle;
mod sort;
mod spill;
mod substitute;
mod window;

use std::sync::Arc;

use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

pub(crate) use choice::substitute_operators;
pub(crate) use estimate::{
    UNKNOWN_ITEMS, VARIABLE_BYTES, estimate_bytes, estimate_rows, length_of_series, own_row_bytes, row_bytes,
    wide_row_bytes, widest_row_bytes,
};
pub(crate) use join::is_looked_up;
pub(crate) use key_ranges::{KeyRange, KeyRanges};
pub(crate) use lanes::{InOrder, TakeTurns};
pub(crate) use relay::{Relay, RelayExec};
pub(crate) use replay::Replay;
pub(crate) use shared_work::SharedWork;
pub(crate) use short_batches::ShortBatches;
pub(crate) use shuffle::shuffle_hashes;
pub(crate) use sort::{ORDER_BYTES, sorted_order};
pub(crate) use substitute::{original, stock_form};
pub(crate) use window::{has_filter, ignores_nulls};

pub(crate) type Plan = Arc<dyn ExecutionPlan>;

pub(crate) fn partitions(plan: &Plan) -> usize {
    plan.output_partitioning().partition_count()
}
