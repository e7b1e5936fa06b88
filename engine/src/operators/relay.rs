//! Operators that pass on their input's rows unchanged.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning, PlanProperties,
};

use super::Plan;

/// What sets one such operator apart. Its `Display` is its line in `EXPLAIN`.
pub(crate) trait Relay: Any + fmt::Debug + fmt::Display + Send + Sync {
    fn partitioning(&self, input: &Plan) -> Partitioning {
        input.output_partitioning().clone()
    }

    /// What the operators above may assume of the rows.
    fn facts(&self, input: &Plan) -> Result<EquivalenceProperties> {
        Ok(EquivalenceProperties::new(input.schema()))
    }

    fn execute(
        self: Arc<Self>,
        input: &Plan,
        partition: usize,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream>;

    fn above(self, input: Plan) -> Result<Plan>
    where
        Self: Sized,
    {
        RelayExec::plan(Arc::new(self), input)
    }
}

#[derive(Debug)]
pub(crate) struct RelayExec {
    relay: Arc<dyn Relay>,
    input: Plan,
    properties: Arc<PlanProperties>,
}

impl RelayExec {
    pub fn of<R: Relay>(node: &dyn ExecutionPlan) -> Option<&R> {
        (&*node.downcast_ref::<Self>()?.relay as &dyn Any).downcast_ref()
    }

    fn plan(relay: Arc<dyn Relay>, input: Plan) -> Result<Plan> {
        let properties = PlanProperties::new(
            relay.facts(&input)?,
            relay.partitioning(&input),
            input.pipeline_behavior(),
            input.boundedness(),
        );
        Ok(Arc::new(Self { relay, input, properties: Arc::new(properties) }))
    }
}

impl DisplayAs for RelayExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.relay)
    }
}

impl ExecutionPlan for RelayExec {
    fn name(&self) -> &str {
        "Relay"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        Self::plan(self.relay.clone(), children.swap_remove(0))
    }

    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        self.relay.clone().execute(&self.input, partition, task)
    }
}
