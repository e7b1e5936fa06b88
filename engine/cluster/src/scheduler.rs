//! The server that hands out tasks: Ballista's, with two routes of ours.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use ballista_core::config::TaskSchedulingPolicy;
use ballista_core::serde::protobuf::scheduler_grpc_server::{SchedulerGrpc, SchedulerGrpcServer};
use ballista_core::serde::protobuf::{CleanJobDataParams, GetJobStatusParams, executor_status, job_status};
use ballista_core::utils::default_config_producer;
use ballista_scheduler::cluster::{BallistaCluster, ClusterState};
use ballista_scheduler::config::{SchedulerConfig, TaskDistributionPolicy};
use ballista_scheduler::scheduler_process::create_scheduler;
use ballista_scheduler::scheduler_server::{JobIdGenerator, SchedulerServer};
use datafusion::execution::SessionStateBuilder;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use futures::{StreamExt, stream};
use tonic::Request;
use tonic::service::Routes;
use uuid::Uuid;

use crate::codec::Codec;
use crate::protocol::{
    HOLD_PATH, JOB_HEADER, MOST_MESSAGE_BYTES, RELEASE, SILENCE, STATUS_PATH, Status, memory_per_thread,
    resolve,
};
use crate::slots::FreeSlots;

/// Ballista walks a job's stages by recursion.
const STACK_BYTES: usize = 256 << 20;

/// A scheduler that has its port.
#[derive(Debug)]
pub struct Scheduler(TcpListener);

#[derive(Clone)]
struct Shared {
    server: SchedulerServer<LogicalPlanNode, PhysicalPlanNode>,
    executors: Arc<dyn ClusterState>,
}

tokio::task_local! {
    /// Of the request that is being served.
    static CHOSEN_ID: Option<Uuid>;
}

struct ChosenIds;

#[async_trait]
impl JobIdGenerator for ChosenIds {
    async fn next_id(&self) -> String {
        CHOSEN_ID.try_with(|id| *id).ok().flatten().unwrap_or_else(Uuid::new_v4).to_string()
    }
}

async fn with_chosen_id(request: axum::extract::Request, next: Next) -> Response {
    let id = request.headers().get(JOB_HEADER).and_then(|id| Uuid::try_parse_ascii(id.as_bytes()).ok());
    CHOSEN_ID.scope(id, next.run(request)).await
}

impl Scheduler {
    /// With the port 0, it takes any.
    pub fn bind(address: &str) -> io::Result<Self> {
        let listener = TcpListener::bind(resolve(address)?);
        listener.map(Self).map_err(|cause| io::Error::other(format!("cannot listen on {address}: {cause}")))
    }

    /// Where it listens.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }

    /// Returns only if it fails. It keeps nothing on disk, so it can be ended at any time.
    pub fn serve(self) -> io::Result<()> {
        let mut threads = tokio::runtime::Builder::new_multi_thread();
        // Ballista handles its events one after another, so more threads would only wake each other.
        threads
            .worker_threads(1)
            .enable_all()
            .thread_name("tpcdi-scheduler")
            .thread_stack_size(STACK_BYTES)
            .build()?
            .block_on(self.run())
    }

    async fn run(self) -> io::Result<()> {
        let address = self.address()?;
        let config = SchedulerConfig {
            external_host: address.ip().to_string(),
            bind_port: address.port(),
            scheduling_policy: TaskSchedulingPolicy::PushStaged,
            // The rows stay for as long as the caller holds the job.
            finished_job_data_clean_up_interval_seconds: 0,
            finished_job_state_clean_up_interval_seconds: 60,
            grpc_server_max_decoding_message_size: MOST_MESSAGE_BYTES,
            grpc_server_max_encoding_message_size: MOST_MESSAGE_BYTES,
            grpc_client_max_message_size: MOST_MESSAGE_BYTES,
            executor_timeout_seconds: SILENCE.as_secs(),
            expire_dead_executor_interval_seconds: 1,
            no_executors_grace_period_seconds: SILENCE.as_secs(),
            job_id_generator: Some(Arc::new(ChosenIds)),
            override_physical_codec: Some(Arc::new(Codec::default())),
            ..SchedulerConfig::default()
        };
        // It sees no function and no table.
        let bare_session = Arc::new(|config| Ok(SessionStateBuilder::new().with_config(config).build()));
        let cluster = BallistaCluster::new_memory(
            config.scheduler_endpoint(),
            bare_session,
            Arc::new(default_config_producer),
        );
        let executors = cluster.cluster_state();
        let task_distribution = TaskDistributionPolicy::Custom(Arc::new(FreeSlots(executors.clone())));
        let server = create_scheduler(cluster, Arc::new(SchedulerConfig { task_distribution, ..config }))
            .await
            .map_err(|cause| io::Error::other(cause.to_string()))?;
        let grpc = SchedulerGrpcServer::new(server.clone())
            .max_encoding_message_size(MOST_MESSAGE_BYTES as usize)
            .max_decoding_message_size(MOST_MESSAGE_BYTES as usize);
        let ours =
            Router::new().route(STATUS_PATH, get(status)).route(&format!("{HOLD_PATH}/{{job}}"), get(hold));
        let routes = Routes::new(grpc)
            .into_axum_router()
            .layer(from_fn(with_chosen_id))
            .merge(ours.with_state(Shared { server, executors }));
        self.0.set_nonblocking(true)?;
        // Otherwise each small answer would wait for the one before it to be acknowledged.
        let listener =
            tokio::net::TcpListener::from_std(self.0)?.tap_io(|connection| _ = connection.set_nodelay(true));
        axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>()).await
    }
}

async fn status(State(Shared { server, executors }): State<Shared>) -> Json<Status> {
    let mut active = executors.registered_executor_metadata().await;
    active.retain(|executor| {
        let status = executors.get_executor_heartbeat(&executor.id).and_then(|beat| beat.status?.status);
        matches!(status, Some(executor_status::Status::Active(_)))
    });
    Json(Status {
        release: RELEASE.into(),
        executors: active.len(),
        threads: active.iter().map(|executor| executor.specification.vcores as usize).sum(),
        memory_per_thread: active
            .iter()
            .filter_map(|executor| memory_per_thread(&executor.id))
            .min()
            .unwrap_or(usize::MAX),
        running_jobs: server.running_job_number(),
    })
}

async fn hold(State(Shared { server, .. }): State<Shared>, Path(job): Path<String>) -> Body {
    let (held, released) = tokio::sync::oneshot::channel::<()>();
    tokio::spawn(async move {
        let _ = released.await;
        // Twice, since the job may only be arriving. Tasks may then still be writing, and Ballista removing earlier stages.
        for _ in 0..2 {
            let answer =
                server.get_job_status(Request::new(GetJobStatusParams { job_id: job.clone() })).await;
            let status = answer.ok().and_then(|answer| answer.into_inner().status?.status);
            if matches!(status, Some(job_status::Status::Queued(_) | job_status::Status::Running(_))) {
                let _ = server.cancel_job(job.clone().into()).await;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        let _ = server
            .clean_job_data(Request::new(CleanJobDataParams { job_id: job, remove_stage_ids: Vec::new() }))
            .await;
    });
    // The server drops it when the caller hangs up.
    Body::from_stream(stream::pending::<io::Result<Bytes>>().inspect(move |_| _ = &held))
}
