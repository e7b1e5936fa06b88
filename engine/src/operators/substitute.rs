//! A node of the plan in which one of our operators runs in the place of DataFusion's.
//!
//! A substitute gives the same rows in the same partitions, and keeps every order that the original
//! promises. So it borrows the original's inputs and properties, and only runs differently.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    ChildrenPropertiesMode, DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties,
    ReplaceChildrenOptions,
};
use futures::{StreamExt, TryStreamExt};

use super::Plan;
use super::operator::Operator;

/// The node, or the one that it stands for.
pub(crate) fn original(node: &dyn ExecutionPlan) -> &dyn ExecutionPlan {
    node.downcast_ref::<Substitute>().map_or(node, |substitute| &*substitute.original)
}

/// The same, as a plan.
pub(crate) fn stock_form(node: &Plan) -> &Plan {
    node.downcast_ref::<Substitute>().map_or(node, |substitute| &substitute.original)
}

#[derive(Debug)]
pub(super) struct Substitute {
    pub original: Arc<dyn ExecutionPlan>,
    pub operator: Arc<dyn Operator>,
    pub metrics: ExecutionPlanMetricsSet,
    /// Finds the substitute for a node with other inputs.
    pub choose: fn(&Plan) -> Option<Plan>,
}

impl DisplayAs for Substitute {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} for ", self.operator.name())?;
        self.original.fmt_as(format, f)
    }
}

impl ExecutionPlan for Substitute {
    fn name(&self) -> &str {
        self.operator.name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.original.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.original.children()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.original.apply_expressions(visit)
    }

    /// Also gives each round of a recursive query an operator with fresh state.
    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let options = ReplaceChildrenOptions::new(ChildrenPropertiesMode::Recompute);
        let rebuilt = self.original.clone().replace_children(children, options)?.reset_state()?;
        Ok((self.choose)(&rebuilt).unwrap_or(rebuilt))
    }

    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let metrics = BaselineMetrics::new(&self.metrics, partition);
        let batches = self.operator.clone().execute(partition, task, metrics.elapsed_compute().clone())?;
        let counted = batches.and_then(move |batch| {
            metrics.record_output(batch.num_rows());
            // One input batch can give many, so the scans' own yielding is not enough for an interrupt.
            async {
                tokio::task::coop::consume_budget().await;
                Ok(batch)
            }
        });
        let filled = counted.try_filter(|batch| std::future::ready(batch.num_rows() > 0));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), filled.boxed())))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}
