//! Physical operators and optimiser rules of our own. `docs/performance.md` says what each gains.

mod batches;
mod buckets;
mod effort;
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
pub(crate) use effort::PassesAsNeeded;
use effort::{AddSorts, RulesBySize};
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
    let for_small = |rule: &Rule| -> Option<Rule> {
        match rule.name() {
            "join_selection" => Some(Arc::new(JoinSides { shared_bytes: f64::INFINITY })),
            "EnsureRequirements" => Some(Arc::new(AddSorts)),
            "aggregate_statistics"
            | "CombinePartialFinalAggregate"
            | "EnsureCooperative"
            | "SanityCheckPlan" => Some(rule.clone()),
            _ => None,
        }
    };
    let stock = PhysicalOptimizer::new().rules;
    let (small, large) =
        (stock.iter().filter_map(for_small).collect(), stock.into_iter().map(replace).collect());
    // Substitutes come last, since other rules do not know them.
    vec![Arc::new(RulesBySize { small, large }), Arc::new(substitute::SubstituteOperators)]
}
