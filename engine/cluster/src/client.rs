//! The caller's end: submitting a job, waiting for it, and fetching its rows.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use ballista_core::config as keys;
use ballista_core::extension::{SessionConfigExt, SessionConfigHelperExt};
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{
    ExecuteQueryParams, GetJobMetricsParams, KeyValuePair, SuccessfulJob, execute_query_params, job_status,
    operator_metric,
};
use ballista_core::serde::scheduler::PartitionLocation;
use datafusion::common::runtime::SpawnedTask;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::prelude::SessionConfig;
use datafusion_proto::physical_plan::AsExecutionPlan;
use datafusion_proto::protobuf::PhysicalPlanNode;
use futures::StreamExt;
use parking_lot::Mutex;
use prost::Message;
use serde::Serialize;
use tokio::runtime::Runtime;
use tonic::transport::{Channel, Endpoint};
use tpcdi_engine::cluster::{Capacity, Cluster, Finished, Job};

use crate::codec::Codec;
use crate::fetch::Fetcher;
use crate::protocol::{
    BYTES_READ, HEARTBEAT, HOLD_PATH, MOST_MESSAGE_BYTES, NOTICE, RELEASE, SILENCE, STATUS_PATH, Status,
    resolve,
};
use crate::stage::StageExec;

/// What a task's shuffle may hold before it spills, unless an eighth of the task's memory is less.
const MOST_SHUFFLE_BYTES: usize = 256 << 20;

/// A connection to a scheduler, for [`OpenOptions::cluster`](tpcdi_engine::OpenOptions::cluster).
#[derive(Debug)]
pub struct Client {
    address: String,
    capacity: Capacity,
    scheduler: Scheduler,
    fetcher: Fetcher,
    traffic: Mutex<Traffic>,
    runtime: Option<Runtime>,
}

/// What the jobs of a [`Client`] have moved so far. Bytes are counted as they are compressed.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[non_exhaustive]
pub struct Traffic {
    /// Those that succeeded.
    pub jobs: u64,
    /// From stage to stage.
    pub bytes_shuffled: u64,
    /// From the last stages to the caller.
    pub bytes_returned: u64,
}

#[derive(Debug, Clone)]
struct Scheduler {
    url: String,
    grpc: SchedulerGrpcClient<Channel>,
    http: reqwest::Client,
}

/// A job that has succeeded.
struct Held {
    result: SuccessfulJob,
    counters: Vec<(String, u64)>,
    holding: SpawnedTask<()>,
}

impl Client {
    /// Takes `HOST:PORT`. Plans are made for the executors that the scheduler has now.
    pub fn connect(address: &str) -> io::Result<Arc<Self>> {
        let url = format!("http://{}", resolve(address)?);
        let runtime =
            tokio::runtime::Builder::new_multi_thread().enable_all().thread_name("tpcdi-cluster").build()?;
        let connecting = runtime.spawn(Scheduler::connect(url));
        let connected = futures::executor::block_on(tokio::task::unconstrained(connecting))?;
        let threads = runtime.handle().clone();
        let (scheduler, status) = match connected {
            Ok(connected) => connected,
            Err(why) => {
                runtime.shutdown_background();
                return Err(io::Error::other(format!("cannot use the cluster at {address}: {why}")));
            }
        };
        Ok(Arc::new(Self {
            address: address.into(),
            capacity: Capacity { tasks: status.threads, task_memory: status.memory_per_thread },
            scheduler,
            fetcher: Fetcher { folder: String::new(), connections: Default::default(), threads },
            traffic: Mutex::default(),
            runtime: Some(runtime),
        }))
    }

    /// Since it connected.
    pub fn traffic(&self) -> Traffic {
        *self.traffic.lock()
    }

    fn settings(&self, batch_rows: usize) -> Vec<KeyValuePair> {
        let settings = [
            // Each task is then the same whenever it runs.
            (keys::BALLISTA_SCHEDULER_MAX_PARTITIONS_PER_TASK, 1),
            (
                keys::BALLISTA_SHUFFLE_SORT_BASED_MEMORY_LIMIT_PER_TASK_BYTES,
                MOST_SHUFFLE_BYTES.min(self.capacity.task_memory / 8),
            ),
            (keys::BALLISTA_SHUFFLE_SORT_BASED_BATCH_SIZE, batch_rows),
            ("datafusion.execution.batch_size", batch_rows),
            (keys::BALLISTA_CLIENT_GRPC_MAX_MESSAGE_SIZE, MOST_MESSAGE_BYTES as usize),
            (keys::BALLISTA_CLIENT_GRPC_HTTP2_KEEPALIVE_INTERVAL_SECONDS, SILENCE.as_secs() as usize),
            (keys::BALLISTA_CLIENT_IO_RETRY_WAIT_TIME_MS, 300),
        ];
        let numbers = settings.map(|(key, value)| (key, value.to_string())).into_iter();
        let all = numbers.chain([(keys::BALLISTA_ADAPTIVE_PLANNER_ENABLED, "false".into())]);
        all.map(|(key, value)| KeyValuePair { key: key.into(), value: Some(value) }).collect()
    }
}

impl Drop for Client {
    /// A plain drop would panic on an async thread.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

#[async_trait]
impl Cluster for Client {
    fn name(&self) -> &str {
        &self.address
    }

    fn capacity(&self) -> Capacity {
        self.capacity
    }

    async fn run(&self, Job { last, batch_rows }: Job) -> Result<Finished, String> {
        let (schema, settings) = (last.schema.clone(), self.settings(batch_rows));
        let mut places = vec![Vec::new(); last.partitions];
        let plan = StageExec::plan(last)
            .and_then(|plan| PhysicalPlanNode::try_from_physical_plan(plan, &Codec::default()));
        let query = ExecuteQueryParams {
            query: Some(execute_query_params::Query::PhysicalPlan(plan.map_err(text)?.encode_to_vec())),
            settings: settings.clone(),
            session_id: uuid::Uuid::new_v4().to_string(),
            operation_id: uuid::Uuid::new_v4().to_string(),
        };
        let running = {
            let _entered = self.fetcher.threads.enter();
            SpawnedTask::spawn(self.scheduler.clone().run(query))
        };
        let Held { result, counters, holding } = running.await.map_err(text)??;
        let mut returned = 0;
        for place in result.partition_location {
            let place: PartitionLocation = place.try_into().map_err(text)?;
            returned += place.partition_stats.num_bytes().unwrap_or(0);
            places
                .get_mut(place.partition_id.partition_id)
                .ok_or("it gave a partition too many")?
                .push(place);
        }
        let shuffled_bytes =
            counters.iter().filter(|(name, _)| name == BYTES_READ).map(|(_, bytes)| bytes).sum();
        let mut traffic = self.traffic.lock();
        *traffic = Traffic {
            jobs: traffic.jobs + 1,
            bytes_shuffled: traffic.bytes_shuffled + shuffled_bytes,
            bytes_returned: traffic.bytes_returned + returned,
        };
        let config = SessionConfig::new_with_ballista().update_from_key_value_pair(&settings);
        let task = TaskContext::default()
            .with_session_config(config.with_ballista_shuffle_reader_force_remote_read(true));
        let (fetcher, task, holding) = (self.fetcher.clone(), Arc::new(task), Arc::new(holding));
        let rows = Arc::new(move |partition: usize| {
            let holding = holding.clone();
            let batches = fetcher
                .read(places[partition].clone(), schema.clone(), task.clone())
                .inspect(move |_| _ = &holding);
            Box::pin(RecordBatchStreamAdapter::new(schema.clone(), batches)) as _
        });
        let mut notices: Vec<_> =
            counters.iter().filter_map(|(name, _)| name.strip_prefix(NOTICE)).map(String::from).collect();
        notices.sort();
        Ok(Finished { rows, notices, shuffled_bytes })
    }
}

impl Scheduler {
    async fn connect(url: String) -> Result<(Self, Status), String> {
        let channel =
            Endpoint::from_shared(url.clone()).map_err(text)?.connect_timeout(SILENCE).connect_lazy();
        let grpc = SchedulerGrpcClient::new(channel)
            .max_encoding_message_size(MOST_MESSAGE_BYTES as usize)
            .max_decoding_message_size(MOST_MESSAGE_BYTES as usize);
        let http =
            reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).build().map_err(text)?;
        let scheduler = Self { url, grpc, http };
        match scheduler.status().await? {
            Status { release, .. } if release != RELEASE => {
                Err(format!("it has release {release}, and this is {RELEASE}"))
            }
            Status { threads: 0, .. } => Err("it has no executor; `tpcdi executor` starts one".into()),
            status => Ok((scheduler, status)),
        }
    }

    async fn status(&self) -> Result<Status, String> {
        let answer = async {
            self.http
                .get(format!("{}{STATUS_PATH}", self.url))
                .timeout(2 * SILENCE)
                .send()
                .await?
                .bytes()
                .await
        };
        let answer =
            answer.await.map_err(|cause| format!("no scheduler answers ({})", root_cause(&cause)))?;
        serde_json::from_slice(&answer).map_err(|_| "what answers there is no scheduler of tpcdi".into())
    }

    async fn run(self, query: ExecuteQueryParams) -> Result<Held, String> {
        tokio::select! {
            outcome = self.clone().submit(query) => outcome,
            why = self.silence() => Err(why),
        }
    }

    /// Ends once the scheduler has stopped answering, or has been without executors for a while. A job would wait for ever.
    async fn silence(&self) -> String {
        let mut last_staffed = Instant::now();
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            match self.status().await {
                Err(why) => return why,
                Ok(Status { threads: 1.., .. }) => last_staffed = Instant::now(),
                Ok(_) if last_staffed.elapsed() > SILENCE => return "it has no executor left".into(),
                Ok(_) => {}
            }
        }
    }

    async fn submit(mut self, query: ExecuteQueryParams) -> Result<Held, String> {
        let broken = |status: tonic::Status| {
            format!("the scheduler is gone, or has refused the job ({})", root_cause(&status))
        };
        let mut request = tonic::Request::new(query);
        ballista_core::version::insert_version_header(request.metadata_mut());
        let mut updates = self.grpc.execute_query_push(request).await.map_err(broken)?.into_inner();
        let mut holding = None;
        loop {
            let update =
                updates.message().await.map_err(broken)?.ok_or("the scheduler has dropped the job")?;
            let Some(job) = update.status else { continue };
            let hold = || {
                let request = self.http.get(format!("{}{HOLD_PATH}/{}", self.url, job.job_id)).send();
                SpawnedTask::spawn(async { drop(request.await) })
            };
            let held = holding.take().unwrap_or_else(hold);
            match job.status {
                Some(job_status::Status::Failed(failure)) => return Err(failure.error),
                Some(job_status::Status::Successful(result)) => {
                    let metrics = self
                        .grpc
                        .get_job_metrics(GetJobMetricsParams { job_id: job.job_id })
                        .await
                        .map_err(broken)?;
                    let operators = metrics.into_inner().stages.into_iter().flat_map(|stage| stage.operators);
                    let counters = operators.flat_map(|operator| operator.metrics).filter_map(|metric| {
                        match metric.metric? {
                            operator_metric::Metric::Count(counter) => Some((counter.name, counter.value)),
                            _ => None,
                        }
                    });
                    return Ok(Held { result, counters: counters.collect(), holding: held });
                }
                _ => holding = Some(held),
            }
        }
    }
}

fn text(cause: impl ToString) -> String {
    cause.to_string()
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
