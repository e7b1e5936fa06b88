//! A statement's rows, planned and not yet computed.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::TryStreamExt;

use super::context::Context;
use crate::common::{Result, Tuning};
use crate::operators::{InOrder, Relay, original, partitions, widest_row_bytes};
use crate::rules::optimized;
use crate::spread::{Destination, Spread, Spreader};

pub(crate) struct Query {
    pub plan: Arc<dyn ExecutionPlan>,
    pub task: Arc<TaskContext>,
    /// The plan's schema, under the names that the user declared.
    pub schema: SchemaRef,
    /// A cluster writes the files, and the plan gives their receipts in the place of its rows.
    pub(super) gives_receipts: bool,
    /// Why its last operator runs here, though there is a cluster.
    pub(super) reason: Option<String>,
}

/// Takes the rows of one partition, on that partition's thread.
pub(super) trait Sink: Send + 'static {
    fn take(&mut self, batch: &RecordBatch) -> Result<()>;

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Sink for Vec<RecordBatch> {
    fn take(&mut self, batch: &RecordBatch) -> Result<()> {
        self.push(batch.clone());
        Ok(())
    }
}

impl Sink for u64 {
    fn take(&mut self, batch: &RecordBatch) -> Result<()> {
        *self += batch.num_rows() as u64;
        Ok(())
    }
}

impl Query {
    pub(super) async fn count(&self) -> Result<u64> {
        Ok(self.drain(|| Ok(0)).await?.into_iter().sum())
    }

    /// Runs all partitions side by side, each into a sink of its own.
    pub(super) async fn drain<S: Sink>(&self, mut new_sink: impl FnMut() -> Result<S>) -> Result<Vec<S>> {
        let mut tasks = Vec::new();
        for partition in 0..self.plan.output_partitioning().partition_count() {
            let mut batches = self.plan.execute(partition, self.task.clone())?;
            let mut sink = new_sink()?;
            let task = SpawnedTask::spawn(async move {
                while let Some(batch) = batches.try_next().await? {
                    sink.take(&batch)?;
                }
                sink.finish().map(|()| sink)
            });
            tasks.push(task);
        }
        // In turn, so that the error is that of the first bad row and not of the fastest thread.
        let mut sinks = Vec::new();
        for task in tasks {
            sinks.push(task.await??);
        }
        Ok(sinks)
    }

    /// Runs all partitions side by side, into one stream.
    pub(super) fn stream(&self) -> Result<SendableRecordBatchStream> {
        let plan = match self.keeps_order() {
            true => InOrder { lanes: partitions(&self.plan) }.above(self.plan.clone())?,
            false => Arc::new(CoalescePartitionsExec::new(self.plan.clone())),
        };
        Ok(plan.execute(0, self.task.clone())?)
    }

    /// Columns past the end of `names` keep the plan's.
    pub(super) async fn new(context: &Context, plan: LogicalPlan, names: Vec<String>) -> Result<Self> {
        Self::planned(context, plan, names, None).await
    }

    pub(super) async fn for_writing(
        context: &Context,
        plan: LogicalPlan,
        destination: Option<Destination>,
    ) -> Result<Self> {
        Self::planned(context, plan, Vec::new(), destination).await
    }

    async fn planned(
        context: &Context,
        plan: LogicalPlan,
        names: Vec<String>,
        destination: Option<Destination>,
    ) -> Result<Self> {
        let plan = physical_plan(plan, &context.session).await?;
        let mut fields: Vec<_> = plan.schema().fields().iter().map(|field| field.as_ref().clone()).collect();
        fields.iter_mut().zip(names).for_each(|(field, name)| field.set_name(name));
        let task = task_for(&plan, &context.session);
        let Spread { plan, gives_receipts, reason } = match Spreader::of(&context.session) {
            Some(spreader) => {
                spreader.spread((plan, &task), destination, context.transaction.store(), &context.findings)?
            }
            None => Spread { plan, gives_receipts: false, reason: None },
        };
        Ok(Self { task, plan, schema: Arc::new(Schema::new(fields)), gives_receipts, reason })
    }

    pub(super) fn of_columns(context: &Context, columns: Vec<(&str, ArrayRef)>) -> Result<Self> {
        Self::of_batch(&context.session, RecordBatch::try_from_iter(columns)?)
    }

    pub fn of_batch(session: &SessionState, batch: RecordBatch) -> Result<Self> {
        let schema = batch.schema();
        let plan = MemorySourceConfig::try_new_exec(&[vec![batch]], schema.clone(), None)?;
        Ok(Self { plan, task: session.task_ctx(), schema, gives_receipts: false, reason: None })
    }

    pub(super) fn of_text<const N: usize>(
        context: &Context,
        names: [&str; N],
        rows: &[[Option<String>; N]],
    ) -> Result<Self> {
        let column = |index: usize| {
            Arc::new(rows.iter().map(|row| row[index].as_deref()).collect::<StringArray>()) as ArrayRef
        };
        Self::of_columns(context, names.into_iter().zip((0..N).map(column)).collect())
    }

    /// Whether to read the partitions in turn, which keeps a table's order. After a shuffle there
    /// is no order to keep, and a partition that waited its turn would pile up rows.
    pub fn keeps_order(&self) -> bool {
        self.plan.output_partitioning().partition_count() == 1
            || !self.plan.exists(|node| Ok(original(&**node).is::<RepartitionExec>())).unwrap_or(true)
    }
}

async fn physical_plan(plan: LogicalPlan, session: &SessionState) -> Result<Arc<dyn ExecutionPlan>> {
    if let LogicalPlan::Explain(_) = plan {
        return Ok(session.create_physical_plan(&plan).await?);
    }
    let plan = optimized(plan, session)?;
    Ok(session.query_planner().create_physical_plan(&plan, session).await?)
}

/// Its batches are as long as the widest rows allow.
fn task_for(plan: &Arc<dyn ExecutionPlan>, session: &SessionState) -> Arc<TaskContext> {
    let tuning = Tuning { row_bytes: widest_row_bytes(plan), ..Tuning::of(session.config()) };
    let config = tuning.set_in(session.config());
    // Only a cluster looks functions up by name, and copying their lists takes as long as a small statement runs.
    if Spreader::of(session).is_some() {
        return Arc::new(TaskContext::from(session).with_session_config(config));
    }
    let (scalar, higher_order, aggregate, window) = Default::default();
    let (name, runtime) = (session.session_id().to_owned(), session.runtime_env().clone());
    Arc::new(TaskContext::new(None, name, config, scalar, higher_order, aggregate, window, runtime))
}
