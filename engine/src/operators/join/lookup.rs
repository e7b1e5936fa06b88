//! A hash join for lookups: inner, or keeping every row of the side that streams.
//!
//! DataFusion copies each column of each streamed row into its result. When every row finds one partner,
//! as in most lookups, this passes those columns on untouched.

use std::sync::Arc;

use datafusion::arrow::array::{Array, RecordBatch};
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::{JoinSide, JoinType, NullEquality};
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, stream};

use super::gather::{Gather, output_columns};
use super::index::{Index, Probe};
use super::keys::evaluate;
use crate::common::bytes_of;
use crate::operators::batches::{concat_by_column, is_integral};
use crate::operators::estimate::INDEX_BYTES;
use crate::operators::operator::{Batches, Operator};
use crate::operators::shared_work::SharedWork;

/// The side that is held in memory.
struct Held {
    rows: RecordBatch,
    index: Index,
    _memory: MemoryReservation,
}

#[derive(Debug)]
pub(in crate::operators) struct Join {
    held: Arc<dyn ExecutionPlan>,
    streamed: Arc<dyn ExecutionPlan>,
    held_keys: Vec<Arc<dyn PhysicalExpr>>,
    streamed_keys: Vec<Arc<dyn PhysicalExpr>>,
    filter: Option<JoinFilter>,
    keeps_unmatched: bool,
    nulls_match: bool,
    columns: Vec<(JoinSide, usize)>,
    schema: SchemaRef,
    /// `None` if each partition holds its own bucket.
    shared: Option<SharedWork<Held>>,
}

impl Join {
    pub fn replacing(node: &dyn ExecutionPlan) -> Option<Arc<dyn Operator>> {
        let join = node.downcast_ref::<HashJoinExec>()?;
        let (held_keys, streamed_keys): (Vec<_>, Vec<_>) = join.on.iter().cloned().unzip();
        let comparable = join.on.iter().all(|(held, streamed)| {
            let types = (held.data_type(&join.left.schema()), streamed.data_type(&join.right.schema()));
            matches!(types, (Ok(a), Ok(b)) if a == b && (is_integral(&a) || a == DataType::Utf8View))
        });
        let is_lookup = matches!(join.join_type, JoinType::Inner | JoinType::Right);
        let nulls_match = join.null_equality == NullEquality::NullEqualsNull;
        if !comparable || !is_lookup || node.fetch().is_some() {
            return None;
        }
        let is_shared = join.mode == PartitionMode::CollectLeft;
        Some(Arc::new(Self {
            held: join.left.clone(),
            streamed: join.right.clone(),
            held_keys,
            streamed_keys,
            filter: join.filter.clone(),
            keeps_unmatched: join.join_type == JoinType::Right,
            nulls_match,
            columns: output_columns(node, join.join_type, join.projection.as_deref()),
            schema: node.schema(),
            shared: is_shared.then(|| SharedWork::new(join.right.output_partitioning().partition_count())),
        }))
    }

    fn hold(
        &self,
        partition: usize,
        task: Arc<TaskContext>,
        busy: Time,
    ) -> impl Future<Output = Result<Held>> + use<> {
        let input = self.held.clone();
        let keys = self.held_keys.clone();
        let nulls_match = self.nulls_match;
        async move {
            let memory = MemoryConsumer::new("the smaller side of a join").register(task.memory_pool());
            let charge = |batch: &RecordBatch| {
                memory.try_grow(bytes_of(batch.columns()) + INDEX_BYTES * batch.num_rows())
            };
            let batches = input
                .execute(partition, task)?
                .map(|batch| batch.and_then(|batch| charge(&batch).map(|()| batch)));
            let batches = batches.try_collect().await?;
            let _timing = busy.timer();
            let rows = concat_by_column(input.schema(), batches)?;
            let keys = evaluate(&keys, &rows)?;
            let holds_nulls = nulls_match && keys.iter().any(|key| key.null_count() > 0);
            Ok(Held { index: Index::new(keys, holds_nulls)?, rows, _memory: memory })
        }
    }

    /// Joins the next rows of a batch. They may be few if each has many partners.
    fn join_next(&self, held: &Held, batch: &RecordBatch, probe: &mut Probe) -> Result<RecordBatch> {
        let (rows, pairs) = probe.next_pairs(&held.index);
        let mut gather = Gather::new(&held.rows, batch.slice(rows.start, rows.len()), pairs);
        if let Some(filter) = &self.filter {
            gather = gather.matching(filter)?;
        }
        if self.keeps_unmatched {
            gather = gather.with_unmatched();
        }
        gather.into_batch(&self.columns, &self.schema)
    }
}

impl Operator for Join {
    fn name(&self) -> &'static str {
        "LookupJoin"
    }

    fn execute(self: Arc<Self>, partition: usize, task: Arc<TaskContext>, busy: Time) -> Result<Batches> {
        let holding = match &self.shared {
            Some(shared) => shared.get(self.hold(0, task.clone(), busy.clone())),
            None => self.hold(partition, task.clone(), busy.clone()).map_ok(Arc::new).boxed(),
        };
        let input = self.streamed.execute(partition, task)?;
        let joined = async move {
            let held = holding.await?;
            let results = input.map(move |batch| {
                let batch = batch?;
                let join = self.clone();
                let held = held.clone();
                let busy = busy.clone();
                let mut probe = {
                    let _timing = busy.timer();
                    held.index.probe(evaluate(&join.streamed_keys, &batch)?)?
                };
                Result::<_>::Ok(stream::iter(std::iter::from_fn(move || {
                    let _timing = busy.timer();
                    (!probe.is_done()).then(|| join.join_next(&held, &batch, &mut probe))
                })))
            });
            Result::<_>::Ok(results.try_flatten())
        };
        Ok(stream::once(joined).try_flatten().boxed())
    }
}
