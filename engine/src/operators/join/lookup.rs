//! A hash join of any kind, on integers, booleans and text.
//!
//! DataFusion copies each column of each streamed row into its result. When every row finds one partner,
//! as in most lookups, this passes those columns on untouched. Where one partner is enough, it lists no pairs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use datafusion::arrow::array::{Array, RecordBatch};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{JoinSide, NullEquality};
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, stream};

use super::gather::Gather;
use super::index::{Index, NONE, Probe};
use super::keys::evaluate;
use super::output::Output;
use crate::common::{Tuning, bytes_of, is_integral};
use crate::operators::batches::concat_on_all_threads;
use crate::operators::estimate::INDEX_BYTES;
use crate::operators::operator::{Batches, Operator};
use crate::operators::shared_work::SharedWork;

/// The side that is held in memory.
struct Held {
    rows: RecordBatch,
    index: Index,
    /// Whether each row has found a partner, if that matters. Without a filter, a key's first row speaks for all.
    marks: Vec<AtomicBool>,
    /// The partitions that may still find partners.
    users: AtomicUsize,
    _memory: MemoryReservation,
}

impl Held {
    fn mark(&self, rows: impl Iterator<Item = usize>) {
        // A write would take the cache line from the other threads.
        let unmarked =
            rows.filter_map(|row| self.marks.get(row)).filter(|mark| !mark.load(Ordering::Relaxed));
        unmarked.for_each(|mark| mark.store(true, Ordering::Relaxed));
    }
}

#[derive(Debug)]
pub(in crate::operators) struct Join {
    held: Arc<dyn ExecutionPlan>,
    streamed: Arc<dyn ExecutionPlan>,
    held_keys: Vec<Arc<dyn PhysicalExpr>>,
    streamed_keys: Vec<Arc<dyn PhysicalExpr>>,
    filter: Option<JoinFilter>,
    nulls_match: bool,
    output: Output,
    /// `None` if each partition holds its own bucket.
    shared: Option<SharedWork<Held>>,
}

/// Whether this operator will run the join.
pub(crate) fn is_looked_up(join: &HashJoinExec) -> bool {
    let comparable = join.on.iter().all(|(held, streamed)| {
        let types = (held.data_type(&join.left.schema()), streamed.data_type(&join.right.schema()));
        matches!(types, (Ok(a), Ok(b)) if a == b && (is_integral(&a) || matches!(a, DataType::Utf8View | DataType::Boolean)))
    });
    comparable && !join.null_aware && join.fetch().is_none()
}

impl Join {
    pub fn replacing(node: &dyn ExecutionPlan) -> Option<Arc<dyn Operator>> {
        let join = node.downcast_ref::<HashJoinExec>().filter(|join| is_looked_up(join))?;
        let (held_keys, streamed_keys) = join.on.iter().cloned().unzip();
        let is_shared = join.mode == PartitionMode::CollectLeft;
        Some(Arc::new(Self {
            held: join.left.clone(),
            streamed: join.right.clone(),
            held_keys,
            streamed_keys,
            filter: join.filter.clone(),
            nulls_match: join.null_equality == NullEquality::NullEqualsNull,
            output: Output::of(node, join.join_type, join.projection.as_deref()),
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
        let needs_marks = self.output.gives_alone(JoinSide::Left);
        let users = self.shared.as_ref().map_or(1, |_| self.streamed.output_partitioning().partition_count());
        async move {
            let memory = MemoryConsumer::new("the smaller side of a join").register(task.memory_pool());
            let charge = |batch: &RecordBatch| {
                memory.try_grow(bytes_of(batch.columns()) + INDEX_BYTES * batch.num_rows())
            };
            let batches = input
                .execute(partition, task)?
                .map(|batch| batch.and_then(|batch| charge(&batch).map(|()| batch)));
            let batches = batches.try_collect().await?;
            let rows = concat_on_all_threads(input.schema(), batches).await?;
            let _timing = busy.timer();
            let keys = evaluate(&keys, &rows)?;
            let holds_nulls = nulls_match && keys.iter().any(|key| key.null_count() > 0);
            let marks =
                (0..if needs_marks { rows.num_rows() } else { 0 }).map(|_| AtomicBool::new(false)).collect();
            Ok(Held {
                index: Index::new(keys, holds_nulls)?,
                rows,
                marks,
                users: users.into(),
                _memory: memory,
            })
        }
    }

    /// Joins the next rows of a batch. They may be few if each has many partners.
    fn join_next(&self, held: &Held, batch: &RecordBatch, probe: &mut Probe) -> Result<RecordBatch> {
        let Self { output, filter, .. } = self;
        let gives_streamed = output.gives_alone(JoinSide::Right);
        if filter.is_none() && !held.marks.is_empty() && probe.is_new() {
            held.mark(probe.first_rows.iter().map(|&row| row as usize));
        }
        if filter.is_none() && !output.gives_pairs() {
            let firsts = probe.finish();
            let has_partner = || BooleanBuffer::collect_bool(firsts.len(), |row| firsts[row] != NONE);
            return if gives_streamed {
                output.alone(JoinSide::Right, batch, has_partner())
            } else {
                Ok(output.nothing())
            };
        }
        let (rows, pairs) = probe.next_pairs(&held.index);
        let streamed = batch.slice(rows.start, rows.len());
        let mut gather = Gather::new(&held.rows, streamed.clone(), pairs);
        if let Some(filter) = filter {
            gather = gather.matching(filter)?;
            if !held.marks.is_empty() {
                held.mark(gather.pairs().map(|(row, _)| row));
            }
        }
        match (output.gives_pairs(), gives_streamed) {
            (true, true) => gather.with_unmatched().into_batch(output),
            (true, false) => gather.into_batch(output),
            (false, true) => {
                let mut has_partner = vec![false; rows.len()];
                gather.pairs().for_each(|(_, row)| has_partner[row] = true);
                output.alone(JoinSide::Right, &streamed, has_partner.into())
            }
            (false, false) => Ok(output.nothing()),
        }
    }

    /// Ends a partition's use. The last one gets the held rows that come out by themselves.
    fn leave(
        self: Arc<Self>,
        held: Arc<Held>,
        batch_rows: usize,
    ) -> impl Iterator<Item = Result<RecordBatch>> {
        let is_last = held.users.fetch_sub(1, Ordering::AcqRel) == 1;
        let marks = held.marks.iter().take_while(|_| is_last);
        let mut marks: Vec<_> = marks.map(|mark| mark.load(Ordering::Relaxed)).collect();
        if self.filter.is_none() {
            held.index.spread(&mut marks);
        }
        (0..marks.len()).step_by(batch_rows).map(move |start| {
            let marks = &marks[start..marks.len().min(start + batch_rows)];
            self.output.alone(JoinSide::Left, &held.rows.slice(start, marks.len()), marks.into())
        })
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
        let batch_rows = Tuning::of(task.session_config()).batch_rows();
        let input = self.streamed.execute(partition, task)?;
        let joined = async move {
            let held = holding.await?;
            let (join, rows) = (self.clone(), held.clone());
            let rest = stream::once(async move { stream::iter(join.leave(rows, batch_rows)) }).flatten();
            let mut checked = None;
            let results = input.map(move |batch| {
                let batch = batch?;
                let join = self.clone();
                let held = held.clone();
                let busy = busy.clone();
                let mut probe = {
                    let _timing = busy.timer();
                    let keys = evaluate(&join.streamed_keys, &batch)?;
                    if join.filter.is_none()
                        && join.output.only_checks()
                        && held.index.has_each_once(&keys, &mut checked)
                    {
                        return Ok(stream::iter([join.output.all_streamed(&batch)]).left_stream());
                    }
                    held.index.probe(keys)?
                };
                let results = std::iter::from_fn(move || {
                    let _timing = busy.timer();
                    (!probe.is_done()).then(|| join.join_next(&held, &batch, &mut probe))
                });
                Result::<_>::Ok(stream::iter(results).right_stream())
            });
            Result::<_>::Ok(results.try_flatten().chain(rest))
        };
        Ok(stream::once(joined).try_flatten().boxed())
    }
}
