//! Lets every column of a recursive query hold NULL.
//!
//! DataFusion may know of the logical plan that a column has none, not know it of the physical plan, and then refuse the query.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

/// It must come after the rules that compute schemas again.
#[derive(Debug)]
pub(crate) struct NullableRecursion;

impl OptimizerRule for NullableRecursion {
    fn name(&self) -> &str {
        "nullable_recursion"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::RecursiveQuery(mut query) = plan else { return Ok(Transformed::no(plan)) };
        let fields = query
            .schema
            .iter()
            .map(|(table, field)| (table.cloned(), Arc::new(field.as_ref().clone().with_nullable(true))));
        query.schema =
            Arc::new(DFSchema::new_with_metadata(fields.collect(), query.schema.metadata().clone())?);
        Ok(Transformed::yes(LogicalPlan::RecursiveQuery(query)))
    }
}
