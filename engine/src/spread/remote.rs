//! A job of the cluster, as an operator of the caller's plan.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::Schema;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DataFusionError, Result as PlanResult};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricsSet};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use futures::future::try_join_all;
use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};

use super::cluster::{Cluster, Finished, Job, Stage};
use super::failures::{as_deferred, failure_in};
use super::fragment::{Fragment, RELEASE, Step};
use super::sent_rows::SentRows;
use super::stages::Draft;
use super::stock::Expr;
use super::wire::{from_wire, wire_schema};
use super::writing::{RECEIPTS, Writing};
use crate::common::portable::{Blob, garbled};
use crate::common::{Error, Result, Tuning, batch_rows_of};
use crate::formats::{Findings, TALLIES, add_tallies, tallying};
use crate::operators::{Plan, SharedWork, partitions};
use crate::storage::Store;

#[derive(Debug)]
pub(super) struct Remote {
    /// The operators that the job stands for. They are never run here.
    shown: Plan,
    pub job: Arc<RemoteJob>,
    properties: Arc<PlanProperties>,
    finished: SharedWork<Finished>,
}

#[derive(Debug)]
pub(super) struct RemoteJob {
    pub cluster: Arc<dyn Cluster>,
    pub last: Draft,
    pub from_caller: Vec<FromCaller>,
    pub subqueries: Vec<Expr>,
    pub writing: Option<Writing>,
    pub store: Arc<Store>,
    pub findings: Findings,
    pub metrics: ExecutionPlanMetricsSet,
}

/// An input of the job that runs in the caller, but perhaps with jobs of its own.
#[derive(Debug)]
pub(super) struct FromCaller {
    pub shown: Plan,
    pub plan: Plan,
    pub reason: Option<String>,
}

impl Remote {
    pub fn new(shown: Plan, job: RemoteJob) -> Self {
        let mut properties = shown.properties().clone();
        if job.writing.is_some() {
            properties = Arc::new(PlanProperties::new(
                EquivalenceProperties::new(RECEIPTS.clone()),
                Partitioning::UnknownPartitioning(partitions(&shown)),
                properties.emission_type,
                properties.boundedness,
            ));
        }
        Self { finished: SharedWork::new(partitions(&shown)), shown, job: Arc::new(job), properties }
    }
}

impl RemoteJob {
    async fn run(self: Arc<Self>, task: Arc<TaskContext>) -> Result<Finished> {
        let (mut sent, mut files) = (Vec::new(), Vec::new());
        for input in &self.from_caller {
            let (rows, own_files) = SentRows::of(&input.plan, &task, &self.store).await?;
            MetricBuilder::new(&self.metrics).global_counter("bytes_sent").add(rows.bytes() as usize);
            sent.push(rows);
            files.extend(own_files);
        }
        let tuning = Tuning::of(task.session_config());
        let mut last = self.last.clone();
        try_join_all(last.all_steps().into_iter().map(|step| self.tally(step, tuning))).await?;
        let finished = self.submit(self.stage(&last, true, &sent, tuning)?, tuning).await?;
        MetricBuilder::new(&self.metrics)
            .global_counter("bytes_shuffled")
            .add(finished.shuffled_bytes as usize);
        let notices = finished.notices.iter().filter(|notice| as_deferred(notice).is_none());
        notices.for_each(|notice| self.findings.notice(notice.clone()));
        Ok(finished)
    }

    async fn submit(&self, last: Stage, tuning: Tuning) -> Result<Finished> {
        // Not the tiny batches of stress: Ballista's shuffle looks at each batch that came in for each that goes out.
        let ran = self.cluster.run(Job { last, batch_rows: batch_rows_of(tuning.row_bytes) }).await;
        ran.map_err(|text| failure_in(&text, self.cluster.name()))
    }

    /// Where many tasks share a text file, a job of its own finds what each must know of the text before its share.
    async fn tally(&self, step: &mut Step, tuning: Tuning) -> Result<()> {
        let Step::Scan(recipe, shape) = step else { return Ok(()) };
        let Some(source) = tallying(recipe, shape.shares().iter().flatten()) else { return Ok(()) };
        let draft = Draft::of_scan(source, shape.of_one_column(), TALLIES.clone());
        let finished = self.submit(self.stage(&draft, false, &[], tuning)?, tuning).await?;
        let rows = stream::iter(0..draft.partitions).flat_map(|partition| (finished.rows)(partition));
        // Without them the tasks only read more.
        add_tallies(recipe, &rows.try_collect::<Vec<_>>().await.unwrap_or_default())
    }

    /// The last is the one that gives the job's own rows.
    fn stage(&self, draft: &Draft, is_last: bool, sent: &[SentRows], tuning: Tuning) -> Result<Stage> {
        let writing = self.writing.clone().filter(|_| is_last);
        let schema = wire_schema(if writing.is_some() { &RECEIPTS } else { &draft.schema });
        let fragment = Fragment {
            steps: draft.steps.clone(),
            sent: draft.sent.iter().map(|&at| sent[at].clone()).collect(),
            subqueries: self.subqueries.iter().map(value_of).collect::<Result<_>>()?,
            is_last,
            writing,
            database: self.store.whereabouts()?,
            planning: tuning.planning,
            row_bytes: tuning.row_bytes,
        };
        let mut code = Vec::from(RELEASE);
        serde_json::to_writer(&mut code, &fragment).map_err(garbled)?;
        let inputs =
            draft.inputs.iter().map(|input| self.stage(input, false, sent, tuning)).collect::<Result<_>>()?;
        Ok(Stage { code: code.into(), schema, partitions: draft.partitions, buckets: draft.buckets, inputs })
    }
}

/// It has no rows if the subquery has not run yet, and then belongs to another job of the statement.
fn value_of(subquery: &Expr) -> Result<Blob> {
    let Ok(value) = subquery.evaluate(&RecordBatch::new_empty(Arc::new(Schema::empty()))) else {
        return Blob::of_rows(&Schema::empty(), &[]);
    };
    let row = RecordBatch::try_from_iter([("value", value.into_array(1)?)])?;
    Blob::of_rows(&row.schema(), &[row])
}

impl DisplayAs for Remote {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "OnCluster: stages={}, at={}", self.job.last.count(), self.job.cluster.name())?;
        self.job.writing.iter().try_for_each(|writing| write!(f, ", writes={}", writing.table()))
    }
}

impl ExecutionPlan for Remote {
    fn name(&self) -> &str {
        "OnCluster"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.shown]
    }

    fn apply_expressions(
        &self,
        _visit: &mut dyn FnMut(&Expr) -> PlanResult<TreeNodeRecursion>,
    ) -> PlanResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _children: Vec<Plan>) -> PlanResult<Plan> {
        datafusion::common::internal_err!("a job is final")
    }

    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> PlanResult<SendableRecordBatchStream> {
        let cluster = self.job.cluster.clone();
        let rows = move |finished: Arc<Finished>| {
            let mut failures = finished.notices.iter().filter_map(|notice| as_deferred(notice));
            let failure = failures
                .find(|(at, _)| *at == partition)
                .map(|(_, text)| Err(failure_in(text, cluster.name()).into()));
            let lost = move |cause: DataFusionError| {
                failure_in(&Error::from(cause).to_string(), cluster.name()).into()
            };
            (finished.rows)(partition).map_err(lost).chain(stream::iter(failure))
        };
        let batches =
            self.finished.get(self.job.clone().run(task).err_into()).map_ok(rows).try_flatten_stream();
        Ok(from_wire(batches, self.schema()))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.job.metrics.clone_inner())
    }
}
