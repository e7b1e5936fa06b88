//! Deals rows into buckets by the hash of their keys, and keeps them until each bucket's turn.
//!
//! A bucket gives its rows in the input's order. What does not fit in memory goes to a temporary file.

mod bucketed;

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::hash_utils::create_hashes;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr_common::utils::evaluate_expressions_to_arrays;
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::repartition::{REPARTITION_RANDOM_STATE, RepartitionExec};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, Partitioning};
use futures::future::try_join_all;
use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};

use super::operator::{Batches, Operator};
use super::shared_work::SharedWork;
use super::spill::Spill;
use crate::common::Tuning;
use crate::io::Place;
use bucketed::{OpenRun, Run, Span, collect, spans};

/// So many batches make a run, unless they take more of the processor's cache than `RUN_BYTES`.
const RUN_BATCHES: usize = 8;
const RUN_BYTES: usize = 2 << 20;

#[derive(Debug)]
pub(super) struct Shuffle {
    partitioner: Arc<Partitioner>,
    shares: SharedWork<Vec<Buckets>>,
}

#[derive(Debug)]
struct Partitioner {
    input: Arc<dyn ExecutionPlan>,
    keys: Vec<Arc<dyn PhysicalExpr>>,
    /// A power of two.
    buckets: usize,
}

/// The rows of one input partition. Those in the file came first.
struct Buckets {
    schema: SchemaRef,
    batch_rows: usize,
    spill: Spill,
    held: Vec<Run>,
    memory: MemoryReservation,
}

impl Shuffle {
    pub fn replacing(node: &dyn ExecutionPlan) -> Option<Arc<dyn Operator>> {
        let repartition = node.downcast_ref::<RepartitionExec>().filter(|node| !node.preserve_order())?;
        let Partitioning::Hash(keys, buckets) = repartition.partitioning().clone() else { return None };
        let partitioner = Arc::new(Partitioner { input: repartition.input().clone(), keys, buckets });
        buckets
            .is_power_of_two()
            .then(|| Arc::new(Self { partitioner, shares: SharedWork::new(buckets) }) as _)
    }
}

impl Operator for Shuffle {
    fn name(&self) -> &'static str {
        "Shuffle"
    }

    fn execute(self: Arc<Self>, bucket: usize, task: Arc<TaskContext>, busy: Time) -> Result<Batches> {
        let shares = self.shares.get(self.partitioner.clone().deal_all(task, busy.clone()));
        let batches = shares.map_ok(move |shares| {
            let pieces: Vec<_> = (shares.iter().enumerate())
                .flat_map(|(position, share)| share.pieces(bucket).map(move |piece| (position, piece)))
                .collect();
            stream::iter(pieces).map(move |(position, piece)| {
                let _timing = busy.timer();
                shares[position].read(piece)
            })
        });
        Ok(batches.try_flatten_stream().boxed())
    }
}

impl Partitioner {
    async fn deal_all(self: Arc<Self>, task: Arc<TaskContext>, busy: Time) -> Result<Vec<Buckets>> {
        let start = |partition| {
            let dealing = SpawnedTask::spawn(self.clone().deal(partition, task.clone(), busy.clone()));
            async { dealing.await.map_err(|cause| DataFusionError::ExecutionJoin(Box::new(cause)))? }
        };
        try_join_all((0..self.input.output_partitioning().partition_count()).map(start)).await
    }

    async fn deal(self: Arc<Self>, partition: usize, task: Arc<TaskContext>, busy: Time) -> Result<Buckets> {
        let memory = MemoryConsumer::new("a shuffle").with_can_spill(true).register(task.memory_pool());
        let tuning = Tuning::of(task.session_config());
        let mut spills = 0;
        let schema = self.input.schema();
        let batch_rows = tuning.batch_rows();
        let mut share = Buckets { schema, batch_rows, spill: Spill::default(), held: Vec::new(), memory };
        let mut input = self.input.execute(partition, task)?;
        let run_bytes = RUN_BYTES.min(tuning.planned_memory() / 64 / tuning.lanes());
        let mut is_done = false;
        while !is_done {
            let mut open = OpenRun::new(&share.schema);
            while !is_done && open.rows() < RUN_BATCHES * batch_rows && open.bytes() <= run_bytes {
                let batch = input.try_next().await?;
                let _timing = busy.timer();
                match batch {
                    Some(batch) => open.push(&batch, &shuffle_hashes(&self.keys, &batch)?, self.buckets)?,
                    None => is_done = true,
                }
            }
            if open.rows() == 0 {
                break;
            }
            let run = {
                let _timing = busy.timer();
                open.finish(self.buckets)?
            };
            let fits = share.memory.try_grow(run.bytes()).is_ok();
            share.held.push(run);
            if !fits || share.memory.size() > tuning.memory_after(spills) {
                share.spill(self.buckets).await?;
                spills += 1;
            }
        }
        Ok(share)
    }
}

/// The same as DataFusion's, whose operator may be dealing the other side of a join. The bucket is the remainder.
pub(crate) fn shuffle_hashes(keys: &[Arc<dyn PhysicalExpr>], batch: &RecordBatch) -> Result<Vec<u64>> {
    let mut hashes = vec![0; batch.num_rows()];
    let keys = evaluate_expressions_to_arrays(keys, batch)?;
    create_hashes(&keys, REPARTITION_RANDOM_STATE.random_state(), &mut hashes)?;
    Ok(hashes)
}

/// Where a batch's worth of one bucket's rows are.
enum Piece {
    Spilled(Place),
    Held(Span),
}

impl Buckets {
    fn pieces(&self, bucket: usize) -> impl Iterator<Item = Piece> {
        let held = spans(&self.held, bucket, self.batch_rows).into_iter().map(Piece::Held);
        self.spill.places(bucket).map(Piece::Spilled).chain(held)
    }

    fn read(&self, piece: Piece) -> Result<RecordBatch> {
        match piece {
            Piece::Spilled(place) => self.spill.read(place),
            Piece::Held(span) => collect(&self.schema, &self.held, &span),
        }
    }

    async fn spill(&mut self, buckets: usize) -> Result<()> {
        for bucket in 0..buckets {
            for span in spans(&self.held, bucket, self.batch_rows) {
                self.spill.write(bucket, &collect(&self.schema, &self.held, &span)?).await?;
            }
        }
        self.held.clear();
        self.memory.free();
        Ok(())
    }
}
