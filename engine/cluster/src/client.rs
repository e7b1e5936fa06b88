//! The caller's end: from the engine's job to Ballista's plan, and back to rows.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use ballista_core::config as keys;
use ballista_core::extension::{SessionConfigExt, SessionConfigHelperExt};
use ballista_core::serde::protobuf::{ExecuteQueryParams, KeyValuePair, execute_query_params};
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
use tpcdi_engine::cluster::{Capacity, Cluster, Finished, Job, shut_down};

use crate::attempts::settle;
use crate::codec::Codec;
use crate::fetch::Fetcher;
use crate::link::{Held, Link, text};
use crate::protocol::{ATTEMPT, BYTES_READ, MOST_MESSAGE_BYTES, NOTICE, SILENCE, resolve};
use crate::stage::StageExec;

/// What a task's shuffle may hold before it spills, unless an eighth of the task's memory is less.
const MOST_SHUFFLE_BYTES: usize = 256 << 20;

/// A connection to a scheduler, for [`OpenOptions::cluster`](tpcdi_engine::OpenOptions::cluster).
#[derive(Debug)]
pub struct Client {
    address: String,
    scheduler: Link,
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

impl Client {
    /// Takes `HOST:PORT`. It fails unless the scheduler has an executor.
    pub fn connect(address: &str) -> io::Result<Arc<Self>> {
        let url = format!("http://{}", resolve(address)?);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .thread_name("tpcdi-cluster")
            .build()?;
        let connecting = runtime.spawn(Link::connect(url));
        let connected = futures::executor::block_on(tokio::task::unconstrained(connecting))?;
        let threads = runtime.handle().clone();
        let scheduler = match connected {
            Ok(connected) => connected,
            Err(why) => {
                shut_down(runtime);
                return Err(io::Error::other(format!("cannot use the cluster at {address}: {why}")));
            }
        };
        Ok(Arc::new(Self {
            address: address.into(),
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
                MOST_SHUFFLE_BYTES.min(self.capacity().task_memory / 8),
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
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(shut_down);
    }
}

#[async_trait]
impl Cluster for Client {
    fn name(&self) -> &str {
        &self.address
    }

    fn capacity(&self) -> Capacity {
        self.scheduler.capacity()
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
        // Ballista also lists the rows of attempts that it has given up, whose notices and deferred errors it has dropped.
        let reported: HashSet<_> =
            counters.iter().filter_map(|(name, _)| name.strip_prefix(ATTEMPT)?.parse::<u64>().ok()).collect();
        for place in result
            .partition_location
            .into_iter()
            .filter(|it| it.file_id.is_some_and(|file| reported.contains(&file)))
        {
            let place: PartitionLocation = place.try_into().map_err(text)?;
            returned += place.partition_stats.num_bytes().unwrap_or(0);
            places
                .get_mut(place.partition_id.partition_id)
                .ok_or("it gave a partition too many")?
                .push(place);
        }
        let tasks = places.len();
        settle(&mut places, tasks).map_err(text)?;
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
