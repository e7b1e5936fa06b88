//! Physical operators and optimiser rules of our own. `docs/performance.md` says what each gains.

mod join;
mod join_sides;
mod sort;
mod substitute;
mod unambiguous_pushdown;
mod window;

use std::sync::Arc;

use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;

/// DataFusion's rules with ours among them.
pub(crate) fn physical_rules() -> Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> {
    let mut rules = PhysicalOptimizer::new().rules;
    for rule in &mut rules {
        if rule.name() == "join_selection" {
            *rule = Arc::new(join_sides::JoinSides);
        } else if rule.name().starts_with("FilterPushdown") {
            *rule = Arc::new(unambiguous_pushdown::UnambiguousPushdown(rule.clone()));
        }
    }
    rules
}

/// It must be the last rule, since others do not know our operators.
pub(crate) fn final_rule() -> Arc<dyn PhysicalOptimizerRule + Send + Sync> {
    Arc::new(substitute::SubstituteOperators)
}
