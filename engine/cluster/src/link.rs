//! The caller's line to the scheduler: submitting a job, and waiting for it.

use std::time::{Duration, Instant};

use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{
    ExecuteQueryParams, GetJobMetricsParams, SuccessfulJob, job_status, operator_metric,
};
use tokio::sync::watch;
use tonic::transport::{Channel, Endpoint};
use tpcdi_engine::cluster::Capacity;
use uuid::Uuid;

use crate::protocol::{
    HEARTBEAT, HOLD_PATH, JOB_HEADER, MOST_MESSAGE_BYTES, RELEASE, SILENCE, STATUS_PATH, Status,
};

/// Executors that are started just before the caller have come by then.
const PATIENCE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(250);

#[derive(Debug, Clone)]
pub struct Link {
    url: String,
    grpc: SchedulerGrpcClient<Channel>,
    http: reqwest::Client,
    capacity: watch::Sender<Capacity>,
}

/// A job that has succeeded.
pub struct Held {
    pub result: SuccessfulJob,
    pub counters: Vec<(String, u64)>,
    /// Until it is dropped, the executors keep the rows.
    pub holding: reqwest::Response,
}

impl Link {
    pub async fn connect(url: String) -> Result<Self, String> {
        let channel =
            Endpoint::from_shared(url.clone()).map_err(text)?.connect_timeout(SILENCE).connect_lazy();
        let grpc = SchedulerGrpcClient::new(channel)
            .max_encoding_message_size(MOST_MESSAGE_BYTES as usize)
            .max_decoding_message_size(MOST_MESSAGE_BYTES as usize);
        let http =
            reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).http2_prior_knowledge();
        let capacity = watch::Sender::new(Capacity { tasks: 0, task_memory: 0 });
        let link = Self { url, grpc, http: http.build().map_err(text)?, capacity };
        let start = Instant::now();
        while !link.is_staffed().await? {
            if start.elapsed() > PATIENCE {
                return Err("it has no executor; `tpcdi executor` starts one".into());
            }
            tokio::time::sleep(POLL).await;
        }
        let watcher = link.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(POLL).await;
                let _ = watcher.is_staffed().await;
            }
        });
        Ok(link)
    }

    /// As it was when there last was an executor.
    pub fn capacity(&self) -> Capacity {
        *self.capacity.borrow()
    }

    async fn is_staffed(&self) -> Result<bool, String> {
        let request = self.http.get(format!("{}{STATUS_PATH}", self.url)).timeout(2 * SILENCE);
        let answer = async { request.send().await?.bytes().await };
        let answer =
            answer.await.map_err(|cause| format!("no scheduler answers ({})", root_cause(&cause)))?;
        match serde_json::from_slice(&answer).map_err(|_| "what answers there is no scheduler of tpcdi")? {
            Status { release, .. } if release != RELEASE => {
                Err(format!("it has release {release}, and this is {RELEASE}"))
            }
            Status { threads: 0, .. } => Ok(false),
            Status { threads, memory_per_thread, .. } => {
                self.capacity.send_replace(Capacity { tasks: threads, task_memory: memory_per_thread });
                Ok(true)
            }
        }
    }

    pub async fn run(self, query: ExecuteQueryParams) -> Result<Held, String> {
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
            match self.is_staffed().await {
                Err(why) => return why,
                Ok(true) => last_staffed = Instant::now(),
                Ok(false) if last_staffed.elapsed() > SILENCE => return "it has no executor left".into(),
                Ok(false) => {}
            }
        }
    }

    async fn submit(mut self, query: ExecuteQueryParams) -> Result<Held, String> {
        let id = Uuid::new_v4().to_string();
        let holding = self.http.get(format!("{}{HOLD_PATH}/{id}", self.url)).send().await.map_err(broken)?;
        let mut request = tonic::Request::new(query);
        ballista_core::version::insert_version_header(request.metadata_mut());
        request.metadata_mut().insert(JOB_HEADER, id.parse().map_err(text)?);
        let mut updates = self.grpc.execute_query_push(request).await.map_err(broken)?.into_inner();
        loop {
            let update =
                updates.message().await.map_err(broken)?.ok_or("the scheduler has dropped the job")?;
            match update.status.and_then(|job| job.status) {
                Some(job_status::Status::Failed(failure)) => return Err(failure.error),
                Some(job_status::Status::Successful(result)) => {
                    return Ok(Held { result, counters: self.counters(id).await?, holding });
                }
                _ => {}
            }
        }
    }

    async fn counters(mut self, job_id: String) -> Result<Vec<(String, u64)>, String> {
        let metrics = self.grpc.get_job_metrics(GetJobMetricsParams { job_id }).await.map_err(broken)?;
        let operators = metrics.into_inner().stages.into_iter().flat_map(|stage| stage.operators);
        let counters =
            operators.flat_map(|operator| operator.metrics).filter_map(|metric| match metric.metric? {
                operator_metric::Metric::Count(counter) => Some((counter.name, counter.value)),
                _ => None,
            });
        Ok(counters.collect())
    }
}

pub fn text(cause: impl ToString) -> String {
    cause.to_string()
}

fn broken(cause: impl std::error::Error) -> String {
    format!("the scheduler is gone, or has refused the job ({})", root_cause(&cause))
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
