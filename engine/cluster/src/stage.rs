//! One of the engine's stages, as an operator of Ballista's plan.
//!
//! Its first input has a row for each partition, with its number. Ballista slices that input for each task, and so tells the task
//! which it is. Each other input is a stage, of whose rows every task is told all places.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::arrow::array::{AsArray, RecordBatch, UInt32Array};
use datafusion::arrow::datatypes::{SchemaRef, UInt32Type};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, internal_datafusion_err, internal_err};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, ExecutionPlanProperties,
    InputDistributionRequirements, Partitioning, PlanProperties,
};
use tpcdi_engine::cluster::Stage;

pub type Plan = Arc<dyn ExecutionPlan>;

/// Gives a task's rows. Only an executor has one.
pub trait Runner: fmt::Debug + Send + Sync {
    fn run(&self, stage: &StageExec, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream>;
}

/// What travels, beside the schema and the inputs.
#[derive(Debug, Clone)]
pub struct Work {
    pub code: Bytes,
    pub buckets: Option<usize>,
    /// How many tasks each input has.
    pub input_tasks: Vec<usize>,
}

#[derive(Debug, Clone)]
pub struct StageExec {
    pub work: Work,
    pub inputs: Vec<Plan>,
    pub metrics: ExecutionPlanMetricsSet,
    pub runner: Option<Arc<dyn Runner>>,
    properties: Arc<PlanProperties>,
}

impl StageExec {
    pub fn new(work: Work, schema: SchemaRef, inputs: Vec<Plan>) -> Self {
        let partitions = inputs.first().map_or(0, |numbers| numbers.output_partitioning().partition_count());
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(partitions),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Self {
            work,
            inputs,
            metrics: ExecutionPlanMetricsSet::new(),
            runner: None,
            properties: Arc::new(properties),
        }
    }

    /// Ballista ends a stage at each shuffle, and wherever partitions are coalesced.
    pub fn plan(Stage { code, schema, partitions, buckets, inputs }: Stage) -> Result<Plan> {
        let number = |number| {
            Ok(vec![RecordBatch::try_from_iter([(
                "partition",
                Arc::new(UInt32Array::from(vec![number])) as _,
            )])?])
        };
        let numbers = (0..partitions as u32).map(number).collect::<Result<Vec<_>>>()?;
        let mut plans: Vec<Plan> =
            vec![MemorySourceConfig::try_new_exec(&numbers, numbers[0][0].schema(), None)?];
        let input_tasks = inputs.iter().map(|input| input.partitions).collect();
        for input in inputs {
            let last = input.schema.fields().len() - 1;
            let tokens = Arc::new(Column::new(input.schema.field(last).name(), last));
            plans.push(match input.buckets {
                Some(count) => Arc::new(RepartitionExec::try_new(
                    Self::plan(input)?,
                    Partitioning::Hash(vec![tokens], count),
                )?),
                None => Arc::new(CoalescePartitionsExec::new(Self::plan(input)?)),
            });
        }
        Ok(Arc::new(Self::new(Work { code, buckets, input_tasks }, schema, plans)))
    }

    /// Of a task.
    pub fn partition(&self) -> Result<usize> {
        let numbers = self.inputs.first().and_then(|numbers| numbers.downcast_ref::<DataSourceExec>());
        match numbers
            .and_then(|it| it.data_source().downcast_ref::<MemorySourceConfig>())
            .map(|it| it.partitions())
        {
            Some([only]) if only.len() == 1 => {
                Ok(only[0].column(0).as_primitive::<UInt32Type>().value(0) as usize)
            }
            _ => internal_err!("a task must have one partition"),
        }
    }
}

impl DisplayAs for StageExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Stage")
    }
}

impl ExecutionPlan for StageExec {
    fn name(&self) -> &str {
        "Stage"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        self.inputs.iter().collect()
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        let whole = self.inputs.iter().skip(1).map(|_| Distribution::SinglePartition);
        InputDistributionRequirements::new(
            [Distribution::UnspecifiedDistribution].into_iter().chain(whole).collect(),
        )
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.inputs.len()]
    }

    fn apply_expressions(
        &self,
        _visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self {
            runner: self.runner.clone(),
            ..Self::new(self.work.clone(), self.schema(), inputs)
        }))
    }

    fn execute(&self, _partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        self.runner
            .as_ref()
            .ok_or_else(|| internal_datafusion_err!("only an executor runs a stage"))?
            .run(self, task)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}
