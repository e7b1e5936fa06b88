//! Makes the keys of a join from its equalities.
//!
//! A DataFusion join has one rule for NULL in all its keys. It makes keys of `IS NOT DISTINCT FROM` early, and then adds
//! keys from `=` to the same join, where NULL matches NULL. So the former wait here until no other can come.
//! It also finds a computed key by its name, which leaves out casts and so may be that of another key or of a column.

use std::mem;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{NullEquality, Result};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

/// Makes keys of `=` alone.
#[derive(Debug)]
pub(crate) struct ExtractEqualKeys;

impl OptimizerRule for ExtractEqualKeys {
    fn name(&self) -> &str {
        "extract_equal_keys"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        if !matches!(&plan, LogicalPlan::Join(join) if join.filter.is_some()) {
            return Ok(Transformed::no(plan));
        }
        let extracted = ExtractEquijoinPredicate::new().rewrite(plan.clone(), config)?;
        Ok(if nulls_match(&extracted.data) { Transformed::no(plan) } else { extracted })
    }
}

/// The last rule to touch a join.
#[derive(Debug)]
pub(crate) struct SettleJoinKeys {
    pub finds_keys: bool,
}

impl OptimizerRule for SettleJoinKeys {
    fn name(&self) -> &str {
        "settle_join_keys"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(
        &self,
        mut plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        if self.finds_keys && !nulls_match(&plan) {
            plan = ExtractEquijoinPredicate::new().rewrite(plan, config)?.data;
        }
        let LogicalPlan::Join(join) = &mut plan else { return Ok(Transformed::no(plan)) };
        for key in join.on.iter_mut().flat_map(|(left, right)| [left, right]) {
            *key = match mem::take(key).unalias() {
                column @ Expr::Column(_) => column,
                computed => computed.alias(config.alias_generator().next("__join_key")),
            };
        }
        Ok(Transformed::yes(plan))
    }
}

fn nulls_match(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::Join(join) if join.null_equality == NullEquality::NullEqualsNull)
}
