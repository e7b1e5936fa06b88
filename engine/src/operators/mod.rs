//! Physical operators and optimiser rules of our own. `docs/performance.md` says what each gains.

mod batches;
mod buckets;
mod estimate;
mod join;
mod join_sides;
mod shared_work;
mod shuffle;
mod sort;
mod spill;
mod substitute;
mod unambiguous_pushdown;
mod window;

use std::sync::Arc;

use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;

use buckets::{ChooseBuckets, LimitLanes};
use join_sides::JoinSides;
pub(crate) use substitute::original;
use unambiguous_pushdown::UnambiguousPushdown;

type Rule = Arc<dyn PhysicalOptimizerRule + Send + Sync>;

/// Past this, building one index on one thread and missing the cache costs more than a shuffle.
const MAX_SHARED_BYTES: usize = 256 << 20;

/// DataFusion's rules with ours among them.
pub(crate) fn physical_rules(threads: usize, memory_limit: usize) -> Vec<Rule> {
    let lanes = threads.next_power_of_two();
    let replace = |rule: Rule| -> Rule {
        match rule.name() {
            "join_selection" => {
                Arc::new(JoinSides { shared_bytes: MAX_SHARED_BYTES.min(memory_limit / 16) as f64 })
            }
            "EnsureRequirements" => Arc::new(ChooseBuckets { repartition: rule, lanes, memory_limit }),
            "FilterPushdown" => Arc::new(UnambiguousPushdown(rule)),
            "FilterPushdown(Post)" => {
                Arc::new(LimitLanes { push_filters: Arc::new(UnambiguousPushdown(rule)), lanes })
            }
            _ => rule,
        }
    };
    // Substitutes come last, since other rules do not know them.
    let substitute: Rule = Arc::new(substitute::SubstituteOperators);
    PhysicalOptimizer::new().rules.into_iter().map(replace).chain([substitute]).collect()
}
