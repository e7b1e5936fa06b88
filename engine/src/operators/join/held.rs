//! The held side: in memory with its index, or sorted and cut into pieces that each fit.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use datafusion::arrow::array::RecordBatch;
use datafusion::common::JoinSide;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::metrics::Time;
use futures::{StreamExt, TryStreamExt, stream};

use super::method::{Marks, Method, Piece};
use super::sides::Sides;
use crate::common::{Tuning, bytes_of, slices};
use crate::operators::batches::concat_on_all_threads;
use crate::operators::operator::Batches;
use crate::operators::sort::Sort;
use crate::operators::spill::Spill;

const CONSUMER: &str = "the smaller side of a join";

pub(super) struct Held<M: Method> {
    pub pieces: Pieces<M>,
    /// The partitions that may still find partners.
    users: AtomicUsize,
}

pub(super) enum Pieces<M: Method> {
    Whole(Arc<Piece<M>>),
    /// Each has a section.
    Spilled(Arc<Spill>, Vec<Marks>),
}

fn indexed_bytes<M: Method>(batch: &RecordBatch) -> usize {
    bytes_of(batch.columns()) + M::INDEX_BYTES * batch.num_rows()
}

fn new_marks(sides: &Sides, rows: usize) -> Marks {
    let needed = if sides.output.gives_alone(JoinSide::Left) { rows } else { 0 };
    (0..needed).map(|_| AtomicBool::new(false)).collect()
}

impl<M: Method> Held<M> {
    pub async fn read(method: Arc<M>, partition: usize, task: Arc<TaskContext>, busy: Time) -> Result<Self> {
        let sides = method.sides();
        let users = AtomicUsize::new(sides.sharers.unwrap_or(1));
        let tuning = Tuning::of(task.session_config());
        // Shuffles fill half of the pool, and are much cheaper to spill. So this does not count as work that should.
        let memory = MemoryConsumer::new(CONSUMER).register(task.memory_pool());
        let mut input = sides.held.execute(partition, task.clone())?;
        let mut batches = Vec::new();
        while let Some(batch) = input.try_next().await? {
            let fits = memory.try_grow(indexed_bytes::<M>(&batch)).is_ok();
            batches.push(batch);
            if !fits || memory.size() > tuning.planned_memory() / 4 {
                drop(memory);
                let all = stream::iter(batches).map(Ok).chain(input).boxed();
                let all = sorted(&*method, JoinSide::Left, all, &task, busy).await?;
                return Ok(Self { pieces: spill(sides, all, tuning).await?, users });
            }
        }
        let marks = new_marks(sides, batches.iter().map(RecordBatch::num_rows).sum());
        let piece = new_piece(&*method, batches, marks, memory, &busy).await?;
        Ok(Self { pieces: Pieces::Whole(Arc::new(piece)), users })
    }

    /// Ends a partition's use. The last one gets the held rows that come out by themselves.
    pub fn leave(
        self: Arc<Self>,
        method: Arc<M>,
        batch_rows: usize,
    ) -> impl Iterator<Item = Result<RecordBatch>> {
        let is_due = self.users.fetch_sub(1, Ordering::AcqRel) == 1
            && method.sides().output.gives_alone(JoinSide::Left);
        let (marks, batches): (Vec<_>, Box<dyn Iterator<Item = _> + Send>) = match &self.pieces {
            _ if !is_due => (Vec::new(), Box::new(std::iter::empty())),
            Pieces::Whole(piece) => {
                method.complete_marks(piece);
                (vec![piece.marks.clone()], Box::new(slices(piece.rows.clone(), batch_rows).map(Ok)))
            }
            Pieces::Spilled(spill, marks) => {
                let places: Vec<_> = (0..marks.len()).flat_map(|piece| spill.places(piece)).collect();
                let spill = spill.clone();
                (marks.clone(), Box::new(places.into_iter().map(move |place| spill.read(place))))
            }
        };
        let mut has_partner = marks
            .into_iter()
            .flat_map(|marks| (0..marks.len()).map(move |row| marks[row].load(Ordering::Relaxed)));
        batches.map(move |batch: Result<RecordBatch>| {
            let batch = batch?;
            method.sides().output.alone(
                JoinSide::Left,
                &batch,
                has_partner.by_ref().take(batch.num_rows()).collect(),
            )
        })
    }
}

/// The rows of a side, in the order in which they spill.
pub(super) async fn sorted(
    method: &impl Method,
    side: JoinSide,
    rows: Batches,
    task: &Arc<TaskContext>,
    busy: Time,
) -> Result<Batches> {
    let (plan, key) = match (method.sort_keys(), side) {
        (None, _) => return Ok(rows),
        (Some([key, _]), JoinSide::Left) => (&method.sides().held, key),
        (Some([_, key]), _) => (&method.sides().streamed, key),
    };
    Sort::new(plan.clone(), LexOrdering::from([PhysicalSortExpr::new_default(key)]))
        .run(rows, task, busy)
        .await
}

async fn spill<M: Method>(sides: &Sides, mut sorted: Batches, tuning: Tuning) -> Result<Pieces<M>> {
    let mut spill = Spill::default();
    let mut marks = Vec::new();
    let (mut rows, mut bytes) = (0, 0);
    while let Some(batch) = sorted.try_next().await? {
        if rows > 0
            && bytes + indexed_bytes::<M>(&batch) > tuning.memory_after(marks.len()) / 8 / tuning.lanes()
        {
            marks.push(new_marks(sides, rows));
            (rows, bytes) = (0, 0);
        }
        spill.write(marks.len(), &batch).await?;
        (rows, bytes) = (rows + batch.num_rows(), bytes + indexed_bytes::<M>(&batch));
    }
    marks.push(new_marks(sides, rows));
    Ok(Pieces::Spilled(Arc::new(spill), marks))
}

async fn new_piece<M: Method>(
    method: &M,
    batches: Vec<RecordBatch>,
    marks: Marks,
    memory: MemoryReservation,
    busy: &Time,
) -> Result<Piece<M>> {
    let rows = concat_on_all_threads(method.sides().held.schema(), batches).await?;
    let _timing = busy.timer();
    Ok(Piece { index: method.index(&rows)?, rows, marks, _memory: memory })
}

pub(super) async fn read_piece<M: Method>(
    method: &M,
    spill: &Spill,
    section: usize,
    marks: Marks,
    task: &TaskContext,
    busy: &Time,
) -> Result<Piece<M>> {
    let memory = MemoryConsumer::new(CONSUMER).register(task.memory_pool());
    let batches = spill.places(section).map(|place| spill.read(place)).collect::<Result<Vec<_>>>()?;
    memory.try_grow(batches.iter().map(indexed_bytes::<M>).sum())?;
    new_piece(method, batches, marks, memory, busy).await
}
