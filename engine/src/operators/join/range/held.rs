//! The held side: in memory with its index, or sorted by start and cut into pieces that each fit.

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

use super::search::{INDEX_BYTES, RangeIndex};
use super::terms::Terms;
use crate::common::{Tuning, bytes_of};
use crate::operators::batches::concat_by_column;
use crate::operators::operator::Batches;
use crate::operators::sort::Sort;
use crate::operators::spill::Spill;

const CONSUMER: &str = "the smaller side of a range join";

/// Whether each row has found a partner. It is empty if that does not matter.
pub(super) type Marks = Arc<[AtomicBool]>;

pub(super) struct Held {
    pub pieces: Pieces,
    /// The partitions that may still find partners.
    users: AtomicUsize,
}

pub(super) enum Pieces {
    Whole(Arc<Piece>),
    /// Each has a section.
    Spilled(Arc<Spill>, Vec<Marks>),
}

pub(super) struct Piece {
    pub rows: RecordBatch,
    pub index: RangeIndex,
    pub marks: Marks,
    _memory: MemoryReservation,
}

fn indexed_bytes(batch: &RecordBatch) -> usize {
    bytes_of(batch.columns()) + INDEX_BYTES * batch.num_rows()
}

fn new_marks(terms: &Terms, rows: usize) -> Marks {
    let needed = if terms.output.gives_alone(JoinSide::Left) { rows } else { 0 };
    (0..needed).map(|_| AtomicBool::new(false)).collect()
}

impl Held {
    pub async fn read(
        terms: Arc<Terms>,
        partition: usize,
        task: Arc<TaskContext>,
        busy: Time,
    ) -> Result<Self> {
        let users = AtomicUsize::new(terms.sharers.unwrap_or(1));
        let tuning = Tuning::of(task.session_config());
        let memory = MemoryConsumer::new(CONSUMER).with_can_spill(true).register(task.memory_pool());
        let mut input = terms.held.execute(partition, task.clone())?;
        let mut batches = Vec::new();
        while let Some(batch) = input.try_next().await? {
            let fits = memory.try_grow(indexed_bytes(&batch)).is_ok();
            batches.push(batch);
            if !fits || memory.size() > tuning.planned_memory() / 4 {
                drop(memory);
                let all = stream::iter(batches).map(Ok).chain(input).boxed();
                let by_start =
                    LexOrdering::from([PhysicalSortExpr::new_default(terms.bounds.start.held.clone())]);
                let sorted = Sort::new(terms.held.clone(), by_start).run(all, &task, busy).await?;
                return Ok(Self { pieces: spill(&terms, sorted, tuning).await?, users });
            }
        }
        let _timing = busy.timer();
        let marks = new_marks(&terms, batches.iter().map(RecordBatch::num_rows).sum());
        Ok(Self { pieces: Pieces::Whole(Arc::new(Piece::new(&terms, batches, marks, memory)?)), users })
    }

    /// Ends a partition's use. The last one gets the held rows that come out by themselves.
    pub fn leave(
        self: Arc<Self>,
        terms: Arc<Terms>,
        batch_rows: usize,
    ) -> impl Iterator<Item = Result<RecordBatch>> {
        let is_due =
            self.users.fetch_sub(1, Ordering::AcqRel) == 1 && terms.output.gives_alone(JoinSide::Left);
        let (marks, batches): (Vec<_>, Box<dyn Iterator<Item = _> + Send>) = match &self.pieces {
            _ if !is_due => (Vec::new(), Box::new(std::iter::empty())),
            Pieces::Whole(piece) => {
                let rows = piece.rows.clone();
                let starts = (0..rows.num_rows()).step_by(batch_rows);
                let slices =
                    starts.map(move |start| Ok(rows.slice(start, batch_rows.min(rows.num_rows() - start))));
                (vec![piece.marks.clone()], Box::new(slices))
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
            terms.output.alone(JoinSide::Left, &batch, has_partner.by_ref().take(batch.num_rows()).collect())
        })
    }
}

async fn spill(terms: &Terms, mut sorted: Batches, tuning: Tuning) -> Result<Pieces> {
    let mut spill = Spill::default();
    let mut marks = Vec::new();
    let (mut rows, mut bytes) = (0, 0);
    while let Some(batch) = sorted.try_next().await? {
        if rows > 0 && bytes + indexed_bytes(&batch) > tuning.memory_after(marks.len()) / 8 / tuning.lanes() {
            marks.push(new_marks(terms, rows));
            (rows, bytes) = (0, 0);
        }
        spill.write(marks.len(), &batch).await?;
        (rows, bytes) = (rows + batch.num_rows(), bytes + indexed_bytes(&batch));
    }
    marks.push(new_marks(terms, rows));
    Ok(Pieces::Spilled(Arc::new(spill), marks))
}

impl Piece {
    fn new(
        terms: &Terms,
        batches: Vec<RecordBatch>,
        marks: Marks,
        memory: MemoryReservation,
    ) -> Result<Self> {
        let rows = concat_by_column(terms.held.schema(), batches)?;
        Ok(Self { index: RangeIndex::new(terms, &rows)?, rows, marks, _memory: memory })
    }

    pub fn read(
        terms: &Terms,
        spill: &Spill,
        section: usize,
        marks: Marks,
        task: &TaskContext,
    ) -> Result<Self> {
        let memory = MemoryConsumer::new(CONSUMER).register(task.memory_pool());
        let batches = spill.places(section).map(|place| spill.read(place)).collect::<Result<Vec<_>>>()?;
        memory.try_grow(batches.iter().map(indexed_bytes).sum())?;
        Self::new(terms, batches, marks, memory)
    }
}
