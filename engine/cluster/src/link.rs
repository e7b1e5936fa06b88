//! The caller's line to the scheduler: submitting a job, and waiting for it.

use std::time::Instant;

use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{
    ExecuteQueryParams, GetJobMetricsParams, SuccessfulJob, job_status, operator_metric,
};
use datafusion::common::runtime::SpawnedTask;
use tonic::transport::{Channel, Endpoint};

use crate::protocol::{HEARTBEAT, HOLD_PATH, MOST_MESSAGE_BYTES, RELEASE, SILENCE, STATUS_PATH, Status};

#[derive(Debug, Clone)]
pub struct Link {
    url: String,
    grpc: SchedulerGrpcClient<Channel>,
    http: reqwest::Client,
}

/// A job that has succeeded.
pub struct Held {
    pub result: SuccessfulJob,
    pub counters: Vec<(String, u64)>,
    /// Until it is dropped, the executors keep the rows.
    pub holding: SpawnedTask<()>,
}

impl Link {
    pub async fn connect(url: String) -> Result<(Self, Status), String> {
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

pub fn text(cause: impl ToString) -> String {
    cause.to_string()
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
