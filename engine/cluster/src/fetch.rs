//! Reading the rows that tasks have left on their executors.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use ballista_core::client::BallistaClient;
use ballista_core::client_pool::{BallistaClientPool, PooledClient};
use ballista_core::execution_plans::{ShuffleReaderExec, stats_for_partitions};
use ballista_core::extension::BallistaConfigGrpcEndpoint;
use ballista_core::serde::scheduler::PartitionLocation;
use ballista_core::utils::GrpcClientConfig;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::exec_err;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::{RecordBatchReceiverStream, RecordBatchStreamAdapter};
use datafusion::physical_plan::{ExecutionPlan, Partitioning};
use futures::{StreamExt, future, stream};
use parking_lot::Mutex;
use tokio::runtime::Handle;

/// How many files are fetched at once, and how many batches of each may wait.
const AT_ONCE: usize = 4;
const LOOKAHEAD: usize = 2;

#[derive(Debug, Clone)]
pub struct Fetcher {
    /// Where this process has such files itself.
    pub folder: String,
    pub connections: Connections,
    /// The engine's threads cannot wait for the network.
    pub threads: Handle,
}

impl Fetcher {
    /// The rows in the order of their places. Ballista's own reader would mix them by chance, and then a task that is run
    /// again might break ties otherwise.
    pub fn read(
        &self,
        places: Vec<PartitionLocation>,
        schema: SchemaRef,
        task: Arc<TaskContext>,
    ) -> SendableRecordBatchStream {
        let (fetcher, own) = (self.clone(), schema.clone());
        let started = stream::iter(places)
            .map(move |place| future::ready(fetcher.start(place, own.clone(), task.clone())));
        Box::pin(RecordBatchStreamAdapter::new(schema, started.buffered(AT_ONCE).flatten()))
    }

    fn start(
        &self,
        place: PartitionLocation,
        schema: SchemaRef,
        task: Arc<TaskContext>,
    ) -> SendableRecordBatchStream {
        let mut background = RecordBatchReceiverStream::builder(schema.clone(), LOOKAHEAD);
        let (sender, Self { folder, connections, .. }) = (background.tx(), self.clone());
        let fetch = async move {
            let (stage, mut rows) = (place.partition_id.stage_id, 0);
            let due = stats_for_partitions(0, [place.partition_stats].into_iter()).num_rows;
            let reader = ShuffleReaderExec::try_new(
                stage,
                vec![vec![place]],
                schema,
                Partitioning::UnknownPartitioning(1),
            )?;
            let mut batches =
                reader.with_work_dir(folder).with_client_pool(Arc::new(connections)).execute(0, task)?;
            while let Some(batch) = batches.next().await {
                let batch = batch?;
                rows += batch.num_rows();
                if sender.send(Ok(batch)).await.is_err() {
                    return Ok(());
                }
            }
            // Ballista's reader takes a stream that breaks off between two batches for whole.
            match due.get_value().filter(|&&due| due != rows) {
                Some(due) => exec_err!("{rows} rows have come of the {due} that a task has left"),
                None => Ok(()),
            }
        };
        background.spawn_on(fetch, &self.threads);
        background.build()
    }
}

type HostAndPort = (String, u16);

/// Those that are idle. Ballista's own pool is private.
#[derive(Clone, Default)]
pub struct Connections(Arc<Mutex<HashMap<HostAndPort, Vec<BallistaClient>>>>);

impl std::fmt::Debug for Connections {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Connections")
    }
}

#[async_trait]
impl BallistaClientPool for Connections {
    async fn acquire(
        &self,
        host: &str,
        port: u16,
        config: &GrpcClientConfig,
        endpoint: Option<Arc<BallistaConfigGrpcEndpoint>>,
    ) -> ballista_core::error::Result<PooledClient> {
        let key = (host.to_owned(), port);
        let idle = self.0.lock().get_mut(&key).and_then(Vec::pop);
        let client = match idle {
            Some(client) => client,
            None => {
                BallistaClient::try_new(
                    host,
                    port,
                    config.max_message_size,
                    config.use_tls,
                    endpoint,
                    config.io_retries_times,
                    config.io_retry_wait_time_ms,
                    config.initial_connection_window_size,
                    config.initial_stream_window_size,
                )
                .await?
            }
        };
        let all = self.0.clone();
        Ok(PooledClient::new(client, Box::new(move |client| all.lock().entry(key).or_default().push(client))))
    }

    async fn evict_idle(&self) {
        self.0.lock().clear();
    }
}
