//! Hands the tasks that Ballista starts to the engine's worker.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use ballista_core::JobId;
use ballista_core::execution_plans::ShuffleReaderExec;
use ballista_core::serde::protobuf::ShuffleWritePartition;
use ballista_executor::execution_engine::{DefaultExecutionEngine, ExecutionEngine, QueryStageExecutor};
use datafusion::common::{DataFusionError, Result, exec_datafusion_err, exec_err, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::metrics::{MetricBuilder, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, Partitioning};
use datafusion::prelude::SessionConfig;
use futures::{StreamExt, future, stream};
use parking_lot::Mutex;
use tokio::sync::watch;
use tpcdi_engine::cluster::{Partitions, TaskOutput, Worker, failure_text};

use crate::attempts::{file_number, settle};
use crate::buckets::Tokens;
use crate::fetch::Fetcher;
use crate::protocol::{ATTEMPT, BYTES_READ, NOTICE};
use crate::stage::{Plan, Runner, StageExec};

#[derive(Debug, Clone)]
pub struct Tasks {
    pub worker: Arc<Worker>,
    pub fetcher: Fetcher,
}

impl ExecutionEngine for Tasks {
    fn create_query_stage_exec(
        &self,
        job: JobId,
        stage: usize,
        _task: usize,
        outputs: Vec<usize>,
        writer: Plan,
        folder: &str,
        config: &SessionConfig,
    ) -> Result<Arc<dyn QueryStageExecutor>> {
        let own = writer.children().first().and_then(|input| input.downcast_ref::<StageExec>());
        let mut own =
            own.ok_or_else(|| exec_datafusion_err!("this executor runs only the jobs of tpcdi"))?.clone();
        let file = file_number(own.partition()?);
        let partition_id = if own.work.buckets.is_some() { 0 } else { own.partition()? as u64 };
        let nothing =
            ShuffleWritePartition { partition_id, file_id: Some(file as u64), ..Default::default() };
        let (wanted, is_wanted) = watch::channel(());
        own.runner = Some(Arc::new(Attempt { tasks: self.clone(), file, is_wanted }));
        let writer = replace_children_if_necessary(writer, vec![Arc::new(own)])?;
        let stock = DefaultExecutionEngine::new()
            .create_query_stage_exec(job, stage, file, outputs, writer, folder, config)?;
        Ok(Arc::new(Stoppable { stock, nothing, wanted: Mutex::new(Some(wanted)) }))
    }
}

/// Ballista cancels a task by dropping its future, which does not reach the work that the task has spawned.
#[derive(Debug)]
struct Stoppable {
    stock: Arc<dyn QueryStageExecutor>,
    /// What a task without rows reports, so that it is not taken for lost.
    nothing: ShuffleWritePartition,
    wanted: Mutex<Option<watch::Sender<()>>>,
}

impl fmt::Display for Stoppable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.stock)
    }
}

#[async_trait]
impl QueryStageExecutor for Stoppable {
    async fn execute_query_stage(
        &self,
        task: usize,
        context: Arc<TaskContext>,
    ) -> Result<Vec<ShuffleWritePartition>> {
        let _wanted = self.wanted.lock().take();
        let written = self.stock.execute_query_stage(task, context).await?;
        Ok(if written.is_empty() { vec![self.nothing] } else { written })
    }

    fn collect_plan_metrics(&self) -> Vec<MetricsSet> {
        self.stock.collect_plan_metrics()
    }
}

#[derive(Debug)]
struct Attempt {
    tasks: Tasks,
    file: usize,
    is_wanted: watch::Receiver<()>,
}

/// The first failure to fetch an input. The scheduler must get it as it was, to know which stage to run again.
type LostInput = Arc<Mutex<Option<DataFusionError>>>;

impl Runner for Attempt {
    fn run(&self, stage: &StageExec, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let lost = LostInput::default();
        let inputs = stage.inputs[1..]
            .iter()
            .zip(&stage.work.input_tasks)
            .map(|input| self.input(input, stage, &task, &lost))
            .collect::<Result<_>>()?;
        let tokens = stage.work.buckets.map(Tokens::new).transpose()?;
        let metrics = stage.metrics.clone();
        MetricBuilder::new(&metrics).global_counter(format!("{ATTEMPT}{}", self.file)).add(1);
        let outputs = self.tasks.worker.run(stage.work.code.clone(), stage.partition()?, inputs);
        let still_lost = lost.clone();
        let batches = outputs.filter_map(move |output| {
            future::ready(match output {
                Ok(TaskOutput::Rows(batch)) => {
                    Some(tokens.iter().try_fold(batch, |batch, tokens| tokens.put_into(batch)))
                }
                Ok(TaskOutput::Notice(notice)) => {
                    MetricBuilder::new(&metrics).global_counter(format!("{NOTICE}{notice}")).add(1);
                    None
                }
                Err(error) => Some(Err(lost
                    .lock()
                    .take()
                    .unwrap_or_else(|| exec_datafusion_err!("{}", failure_text(&error))))),
            })
        });
        let (mut signal, is_wanted) = (self.is_wanted.clone(), self.is_wanted.clone());
        let until_cancelled = batches.take_until(async move { signal.changed().await });
        // Rows that are cut short must not look whole, whatever the engine has made of a lost input.
        let verdict = stream::once(async move {
            let cancelled = is_wanted.has_changed().is_err().then(|| exec_err!("the task was cancelled"));
            cancelled.or_else(|| still_lost.lock().take().map(Err))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            stage.schema(),
            until_cancelled.chain(verdict.filter_map(future::ready)),
        )))
    }
}

impl Attempt {
    fn input(
        &self,
        (input, &tasks): (&Plan, &usize),
        stage: &StageExec,
        task: &Arc<TaskContext>,
        lost: &LostInput,
    ) -> Result<Partitions> {
        let reader = std::iter::successors(Some(input), |plan| plan.children().first().copied())
            .last()
            .unwrap_or(input);
        let is_shuffled = matches!(reader.output_partitioning(), Partitioning::Hash(..));
        let reader = reader
            .downcast_ref::<ShuffleReaderExec>()
            .ok_or_else(|| internal_datafusion_err!("an input is no stage"))?;
        let (mut places, schema) = (reader.partition.clone(), reader.schema());
        settle(&mut places, tasks)?;
        let tokens = is_shuffled.then(|| Tokens::new(places.len())).transpose()?.map(Arc::new);
        let bytes_read = MetricBuilder::new(&stage.metrics).global_counter(BYTES_READ);
        let (fetcher, task, lost) = (self.tasks.fetcher.clone(), task.clone(), lost.clone());
        Ok(Arc::new(move |partition| {
            let places = places[partition].clone();
            bytes_read.add(
                places.iter().filter_map(|place| place.partition_stats.num_bytes()).sum::<u64>() as usize
            );
            let (tokens, lost) = (tokens.clone(), lost.clone());
            let batches = fetcher.read(places, schema.clone(), task.clone()).map(move |batch| match batch {
                Ok(batch) => {
                    tokens.iter().try_for_each(|tokens| tokens.check(&batch, partition)).map(|()| batch)
                }
                Err(failure) => exec_err!("{}", lost.lock().get_or_insert(failure)),
            });
            Box::pin(RecordBatchStreamAdapter::new(schema.clone(), batches))
        }))
    }
}
