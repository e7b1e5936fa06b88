//! Erases what DataFusion has inferred of columns that determine other columns.
//!
//! Once a column has been the only key of a `GROUP BY`, it is believed to determine every column of any later
//! `GROUP BY` that has it as one key among several. On that belief keys are added to groupings, and dropped from
//! groupings and sorts, and `DISTINCT` and whole joins go. Each rebuilt node infers anew, so we erase before each use.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, DFSchemaRef, FunctionalDependencies, Result};
use datafusion::logical_expr::{Distinct, LogicalPlan};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

#[derive(Debug)]
pub(crate) struct ForgetDependencies;

impl OptimizerRule for ForgetDependencies {
    fn name(&self) -> &str {
        "forget_dependencies"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, mut plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let had_some = forget(&mut plan)?;
        Ok(Transformed::new_transformed(plan, had_some))
    }
}

/// Tells whether there were any.
fn forget(node: &mut LogicalPlan) -> Result<bool> {
    let Some(schema) = own_schema(node).filter(|schema| !schema.functional_dependencies().is_empty()) else {
        return Ok(false);
    };
    *schema =
        Arc::new(DFSchema::clone(schema).with_functional_dependencies(FunctionalDependencies::empty())?);
    Ok(true)
}

/// `None` for a node that shows its input's.
fn own_schema(node: &mut LogicalPlan) -> Option<&mut DFSchemaRef> {
    match node {
        LogicalPlan::Aggregate(node) => Some(&mut node.schema),
        LogicalPlan::Distinct(Distinct::On(node)) => Some(&mut node.schema),
        LogicalPlan::EmptyRelation(node) => Some(&mut node.schema),
        LogicalPlan::Join(node) => Some(&mut node.schema),
        LogicalPlan::Projection(node) => Some(&mut node.schema),
        LogicalPlan::RecursiveQuery(node) => Some(&mut node.schema),
        LogicalPlan::SubqueryAlias(node) => Some(&mut node.schema),
        LogicalPlan::Union(node) => Some(&mut node.schema),
        LogicalPlan::Unnest(node) => Some(&mut node.schema),
        LogicalPlan::Window(node) => Some(&mut node.schema),
        _ => None,
    }
}
