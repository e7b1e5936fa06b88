//! Tells Ballista how many tasks each executor has room for.
//!
//! Its own count never gets back the slots of tasks that it cancels when it rolls a stage back. After the loss of one executor
//! the others could then stay idle for good. So the slots are counted anew each time, from the tasks that are running.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use ballista_core::JobId;
use ballista_core::serde::protobuf::AvailableVcores;
use ballista_core::serde::scheduler::ExecutorData;
use ballista_scheduler::cluster::memory::InMemoryClusterState;
use ballista_scheduler::cluster::{BoundTask, ClusterState, DistributionPolicy};
use ballista_scheduler::config::TaskDistributionPolicy;
use ballista_scheduler::state::task_manager::JobInfoCache;
use datafusion::common::{Result, exec_datafusion_err};

pub struct FreeSlots(pub Arc<dyn ClusterState>);

impl fmt::Debug for FreeSlots {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[async_trait]
impl DistributionPolicy for FreeSlots {
    fn name(&self) -> &str {
        "free slots"
    }

    async fn bind_tasks(
        &self,
        budgets: Vec<&mut AvailableVcores>,
        jobs: Arc<HashMap<JobId, JobInfoCache>>,
    ) -> Result<Vec<BoundTask>> {
        let failed = |cause| exec_datafusion_err!("{cause}");
        let mut busy = HashMap::<_, u32>::new();
        for job in jobs.values() {
            let running = job.execution_graph.read().await.running_tasks();
            running.into_iter().for_each(|task| *busy.entry(task.executor_id).or_default() += 1);
        }
        // Ballista's way of dealing tasks can be reached only through such a state.
        let counted = InMemoryClusterState::default();
        for budget in budgets {
            // With none it would not be offered again.
            budget.vcores = 1;
            let Ok(executor) = self.0.get_executor_metadata(&budget.executor_id).await else { continue };
            let total_vcores = executor.specification.vcores;
            let available_vcores = total_vcores.saturating_sub(busy.get(&executor.id).copied().unwrap_or(0));
            let slots = ExecutorData { executor_id: executor.id.clone(), total_vcores, available_vcores };
            counted.register_executor(executor, slots).await.map_err(failed)?;
        }
        counted.bind_schedulable_tasks(TaskDistributionPolicy::RoundRobin, jobs, None).await.map_err(failed)
    }
}
