//! Makes one union of a chain of them.
//!
//! DataFusion's rule also takes the `DISTINCT` off an inner union whose values are then converted, and moves a
//! projection onto branches whose columns have other names.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::{Distinct, LogicalPlan, Union};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

#[derive(Debug)]
pub(crate) struct FlattenUnions;

impl OptimizerRule for FlattenUnions {
    fn name(&self) -> &str {
        "flatten_unions"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let flat = |union: &Union, is_distinct| {
            let mut inputs = Vec::new();
            union.inputs.iter().for_each(|input| add_branches(input, is_distinct, &mut inputs));
            LogicalPlan::Union(Union { inputs, schema: union.schema.clone() })
        };
        Ok(match &plan {
            LogicalPlan::Union(union) => Transformed::yes(flat(union, false)),
            LogicalPlan::Distinct(Distinct::All(input)) => match &**input {
                LogicalPlan::Union(union) => {
                    Transformed::yes(LogicalPlan::Distinct(Distinct::All(Arc::new(flat(union, true)))))
                }
                _ => Transformed::no(plan),
            },
            _ => Transformed::no(plan),
        })
    }
}

/// A branch whose columns differ in name or type from its union's has a projection on top, and stays whole.
fn add_branches(plan: &Arc<LogicalPlan>, is_distinct: bool, branches: &mut Vec<Arc<LogicalPlan>>) {
    match &**plan {
        LogicalPlan::Union(union) => {
            union.inputs.iter().for_each(|input| add_branches(input, is_distinct, branches))
        }
        LogicalPlan::Distinct(Distinct::All(input)) if is_distinct => add_branches(input, true, branches),
        _ => branches.push(plan.clone()),
    }
}
