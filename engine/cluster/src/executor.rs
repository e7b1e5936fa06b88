//! The server that runs tasks.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use ballista_core::config::TaskSchedulingPolicy;
use ballista_core::registry::BallistaFunctionRegistry;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_executor::terminate::sig_term;
use datafusion::execution::SessionStateBuilder;
use tempfile::TempDir;
use tokio::signal::ctrl_c;
use tpcdi_engine::cluster::{Worker, shut_down};

use crate::codec::Codec;
use crate::fetch::Fetcher;
use crate::protocol::{HEARTBEAT, MOST_MESSAGE_BYTES, executor_id, resolve};
use crate::tasks::Tasks;

/// A scheduler that is started at the same time is up by then.
const PATIENCE: Duration = Duration::from_secs(30);
/// The rows of a job whose scheduler has died are removed after this.
const ORPHAN_SECONDS: u64 = 24 * 3600;

/// An executor that has found its scheduler.
#[derive(Debug)]
pub struct Executor {
    scheduler: SocketAddr,
    bound: IpAddr,
    /// As the others reach it.
    host: IpAddr,
    /// For rows, and for tasks.
    ports: [u16; 2],
    threads: NonZeroUsize,
    worker: Worker,
}

impl Executor {
    /// It takes two ports: that of `listen` and the next, or any two if that is 0.
    pub fn new(
        scheduler: &str,
        listen: &str,
        threads: NonZeroUsize,
        memory_limit: Option<usize>,
    ) -> io::Result<Self> {
        let listen = resolve(listen)?;
        let next = listen.port().saturating_add((listen.port() != 0).into());
        let bind = |port| {
            let address = SocketAddr::new(listen.ip(), port);
            TcpListener::bind(address)
                .map_err(|cause| io::Error::other(format!("cannot listen on {address}: {cause}")))
        };
        let probe = reach(scheduler)?;
        let ports =
            [bind(listen.port())?, bind(next)?].map(|free| free.local_addr().map_or(0, |it| it.port()));
        if listen.ip().is_loopback() && !probe.local_addr()?.ip().is_loopback() {
            let why = format!(
                "the scheduler at {scheduler} could not reach an executor on {}; --listen 0.0.0.0:0 opens it to the network",
                listen.ip()
            );
            return Err(io::Error::other(why));
        }
        let host = if listen.ip().is_unspecified() { probe.local_addr()?.ip() } else { listen.ip() };
        let worker = Worker::new(threads, memory_limit).map_err(io::Error::other)?;
        Ok(Self { scheduler: probe.peer_addr()?, bound: listen.ip(), host, ports, threads, worker })
    }

    /// Where others fetch its rows.
    pub fn address(&self) -> SocketAddr {
        SocketAddr::new(self.host, self.ports[0])
    }

    /// Returns after Ctrl-C or `SIGTERM`. The scheduler gives its tasks to others.
    pub fn serve(self) -> io::Result<()> {
        let folder = TempDir::with_prefix("tpcdi-executor-")?;
        let path = folder.path().to_string_lossy().into_owned();
        let runtime =
            tokio::runtime::Builder::new_multi_thread().enable_all().thread_name("tpcdi-executor").build()?;
        let fetcher = Fetcher {
            folder: path.clone(),
            connections: Default::default(),
            threads: runtime.handle().clone(),
        };
        let config = ExecutorProcessConfig {
            executor_id: executor_id(self.worker.memory_limit() / self.threads),
            bind_host: in_url(self.bound),
            external_host: Some(in_url(self.host)),
            port: self.ports[0],
            grpc_port: self.ports[1],
            scheduler_host: in_url(self.scheduler.ip()),
            scheduler_port: self.scheduler.port(),
            vcores: self.threads.get(),
            task_scheduling_policy: TaskSchedulingPolicy::PushStaged,
            work_dir: Some(path),
            job_data_ttl_seconds: ORPHAN_SECONDS,
            job_data_clean_up_interval_seconds: 3600,
            grpc_max_decoding_message_size: MOST_MESSAGE_BYTES,
            grpc_max_encoding_message_size: MOST_MESSAGE_BYTES,
            executor_heartbeat_interval_seconds: HEARTBEAT.as_secs(),
            // The worker keeps the limit, and each job gives the shuffle one.
            memory_pool_size: Some(0),
            override_execution_engine: Some(Arc::new(Tasks { worker: Arc::new(self.worker), fetcher })),
            override_function_registry: Some(Arc::new(BallistaFunctionRegistry::from(
                &SessionStateBuilder::new().build(),
            ))),
            // The usual one would make a folder among those of the jobs, for each session.
            override_runtime_producer: Some(Arc::new(|_| Ok(Arc::default()))),
            override_physical_codec: Some(Arc::new(Codec::default())),
            ..ExecutorProcessConfig::default()
        };
        let outcome = runtime.block_on(async {
            // Ballista tells the scheduler, and would then wait for tasks whose rows nobody can fetch any more.
            let given_up = async {
                tokio::select! { _ = ctrl_c() => {}, _ = sig_term() => {} }
                tokio::time::sleep(HEARTBEAT).await;
            };
            tokio::select! { outcome = start_executor_process(Arc::new(config)) => outcome, () = given_up => Ok(()) }
        });
        shut_down(runtime);
        outcome.map_err(|cause| io::Error::other(cause.to_string()))
    }
}

fn reach(scheduler: &str) -> io::Result<TcpStream> {
    let start = Instant::now();
    loop {
        // A container's name is known only once it runs.
        let is_address = scheduler.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        match resolve(scheduler).and_then(|address| TcpStream::connect_timeout(&address, HEARTBEAT)) {
            Err(_) if is_address && start.elapsed() < PATIENCE => thread::sleep(Duration::from_millis(100)),
            reached => {
                return reached.map_err(|cause| {
                    io::Error::other(format!("cannot reach a scheduler at {scheduler}: {cause}"))
                });
            }
        }
    }
}

fn in_url(host: IpAddr) -> String {
    if host.is_ipv6() { format!("[{host}]") } else { host.to_string() }
}
