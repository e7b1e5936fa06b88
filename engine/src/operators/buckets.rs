//! Cuts large joins, groupings and windows into buckets, which the threads work through in turn.
//!
//! DataFusion makes one hash partition for each thread and runs them all at once, so all rows are in memory
//! together. Here there are as many as it takes to make each small, and they wait in a shuffle, which can spill.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::analyze::AnalyzeExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{
    ChildrenPropertiesMode, DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties,
    Partitioning, PlanProperties, ReplaceChildrenOptions,
};
use futures::{StreamExt, TryStreamExt, stream};

use super::Rule;
use super::estimate::{estimate_bytes, estimate_rows};

type Plan = Arc<dyn ExecutionPlan>;

/// A bucket of this size sorts within the processor's cache.
const BUCKET_ROWS: f64 = 100_000.0;
/// The buckets of all lanes should take no more than this part of the memory.
const MEMORY_SHARE: f64 = 1.0 / 32.0;
/// With more, a batch would give each too few rows.
const MAX_BUCKETS: usize = 256;
/// Fewer rows are not worth sharing out.
const SINGLE_BUCKET_ROWS: f64 = 8192.0;

/// Runs DataFusion's rule that adds repartitioning, with as many partitions as the plan needs buckets.
#[derive(Debug)]
pub(super) struct ChooseBuckets {
    pub repartition: Rule,
    /// How many run at once: a power of two.
    pub lanes: usize,
    pub memory_limit: usize,
}

impl PhysicalOptimizerRule for ChooseBuckets {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        let (mut rows, mut bytes) = (0.0_f64, 0.0_f64);
        plan.apply(|node| {
            for input in node.children().into_iter().filter(|_| needs_buckets(&**node)) {
                (rows, bytes) = (rows.max(estimate_rows(input)), bytes.max(estimate_bytes(input)));
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        let bucket_bytes = MEMORY_SHARE * (self.memory_limit / self.lanes) as f64;
        let wanted = f64::max(rows / BUCKET_ROWS, bytes / bucket_bytes) as usize;
        let buckets = wanted.min(MAX_BUCKETS).next_power_of_two().max(self.lanes);
        let mut config = config.clone();
        config.execution.target_partitions = if rows < SINGLE_BUCKET_ROWS { 1 } else { buckets };
        self.repartition.optimize(plan, &config)
    }

    fn name(&self) -> &str {
        self.repartition.name()
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn needs_buckets(node: &dyn ExecutionPlan) -> bool {
    node.downcast_ref::<HashJoinExec>().is_some_and(|join| join.mode == PartitionMode::Partitioned)
        || node
            .downcast_ref::<AggregateExec>()
            .is_some_and(|group| *group.mode() == AggregateMode::FinalPartitioned)
        || node
            .downcast_ref::<BoundedWindowAggExec>()
            .is_some_and(|window| !window.partition_keys().is_empty())
        || node.downcast_ref::<WindowAggExec>().is_some_and(|window| !window.partition_keys().is_empty())
}

/// Runs DataFusion's last rule, which lets joins filter their scans, and then makes buckets take turns.
#[derive(Debug)]
pub(super) struct LimitLanes {
    pub push_filters: Rule,
    pub lanes: usize,
}

impl PhysicalOptimizerRule for LimitLanes {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        let is_cut = |node: &Plan| node.is::<RepartitionExec>() && partitions(node) > self.lanes;
        if !plan.exists(|node| Ok(is_cut(node)))? {
            return self.push_filters.optimize(plan, config);
        }
        // A join that makes such a filter waits for all its partitions to start, which they would never do.
        let mut config = config.clone();
        config.optimizer.enable_join_dynamic_filter_pushdown = false;
        let plan = self.push_filters.optimize(plan, &config)?.transform_up(|node| {
            let shuffles = node.downcast_ref::<RepartitionExec>().is_some_and(|node| !node.preserve_order());
            if shuffles || node.is::<CoalescePartitionsExec>() || node.is::<AnalyzeExec>() {
                map_input(node, |input| Ok(self.in_turns(input))).map(Transformed::yes)
            } else if node.is::<SortPreservingMergeExec>() {
                map_input(node, |input| self.in_turns_below_sort(input)).map(Transformed::yes)
            } else {
                Ok(Transformed::no(node))
            }
        });
        Ok(self.in_turns(plan.data()?))
    }

    fn name(&self) -> &str {
        self.push_filters.name()
    }

    fn schema_check(&self) -> bool {
        true
    }
}

impl LimitLanes {
    fn in_turns(&self, plan: Plan) -> Plan {
        if partitions(&plan) > self.lanes { Arc::new(TakeTurns::new(plan, self.lanes)) } else { plan }
    }

    /// A merge needs all its inputs at once, and in order.
    fn in_turns_below_sort(&self, plan: Plan) -> Result<Plan> {
        if plan.is::<SortExec>() {
            map_input(plan, |input| Ok(self.in_turns(input)))
        } else if plan.is::<ProjectionExec>() {
            map_input(plan, |input| self.in_turns_below_sort(input))
        } else {
            Ok(plan)
        }
    }
}

fn partitions(plan: &Plan) -> usize {
    plan.output_partitioning().partition_count()
}

fn map_input(node: Plan, change: impl FnOnce(Plan) -> Result<Plan>) -> Result<Plan> {
    let input = change(node.children()[0].clone())?;
    node.replace_children(vec![input], ReplaceChildrenOptions::new(ChildrenPropertiesMode::Recompute))
}

/// Each of its partitions runs its share of the input's, one after another.
#[derive(Debug)]
struct TakeTurns {
    input: Plan,
    properties: Arc<PlanProperties>,
}

impl TakeTurns {
    fn new(input: Plan, lanes: usize) -> Self {
        let properties = PlanProperties::new(
            EquivalenceProperties::new(input.schema()),
            Partitioning::UnknownPartitioning(lanes),
            input.pipeline_behavior(),
            input.boundedness(),
        );
        Self { input, properties: Arc::new(properties) }
    }

    fn lanes(&self) -> usize {
        self.properties.partitioning.partition_count()
    }
}

impl DisplayAs for TakeTurns {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "TakeTurns: {} of {} at a time", self.lanes(), partitions(&self.input))
    }
}

impl ExecutionPlan for TakeTurns {
    fn name(&self) -> &str {
        "TakeTurns"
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
        Ok(Arc::new(Self::new(children.swap_remove(0), self.lanes())))
    }

    fn execute(&self, lane: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let input = self.input.clone();
        let turns = stream::iter((lane..partitions(&input)).step_by(self.lanes()));
        let batches = turns.map(move |partition| input.execute(partition, task.clone())).try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}
