//! A partition that does not fit in memory. It waits in a file, and each call makes a pass over it.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt64Array};
use datafusion::arrow::datatypes::{Fields, Schema, SchemaRef};
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::functions_window::ntile::ntile_udwf;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::window::WindowExpr;
use futures::{StreamExt, TryStreamExt, stream};
use tpcdi_udfs::planned::Sliding;

use super::calls::Calls;
use super::firsts::{ONCE, with_first_occurrences};
use super::indexed::Indexed;
use super::parts::Parts;
use super::peer_totals::PeerTotals;
use super::quirks::{function_of, whole_number};
use super::shift::{FarShift, Shift};
use super::stored::{NextValues, Stored, beside, narrowed};
use super::streaming::{Passage, through_operator};
use super::stretches::Stretches;
use super::summaries::BestRow;
use crate::common::{Tuning, bytes_of};
use crate::operators::batches::concat_by_column;
use crate::operators::operator::Batches;

/// What a call may need for each row, beside its arguments.
const RESULT_BYTES: usize = 16;

/// The rows, each with its value of every call. `schema` is that of the result.
pub(super) async fn with_values(
    mut stored: Stored,
    calls: &[Arc<dyn WindowExpr>],
    schema: &SchemaRef,
    task: &Arc<TaskContext>,
    memory: &MemoryReservation,
) -> Result<Batches> {
    for (call, width) in calls.iter().zip(stored.schema.fields().len() + 1..) {
        let schema = Arc::new(Schema::new(Fields::from(&schema.fields()[..width])));
        let backwards =
            Parts::of(&**call).and_then(Parts::reversed).map(|it| it.call(&stored.schema)).transpose()?;
        let turn = |rows: Stored| if backwards.is_some() { rows.reversed() } else { rows };
        let wider =
            turn(stored).with_call(backwards.as_ref().unwrap_or(call), schema.clone(), task, memory).await?;
        stored = turn(Stored::of(schema, wider).await?);
        memory.free();
    }
    Ok(stored.batches())
}

impl Stored {
    async fn with_call(
        self,
        call: &Arc<dyn WindowExpr>,
        schema: SchemaRef,
        task: &Arc<TaskContext>,
        memory: &MemoryReservation,
    ) -> Result<Batches> {
        let alone = Arc::new(Calls::new(std::slice::from_ref(call), self.schema.clone(), schema.clone()));
        let ntile = function_of(&**call).filter(|function| *function.fun() == ntile_udwf());
        if let Some(reach) = alone.reach() {
            Ok(alone.stream(self.batches(), reach, Default::default()))
        } else if let Some(shift) = Shift::of(&**call) {
            Ok(self.beside_values(FarShift::new(shift, self.batches()), schema))
        } else if let Some((value, parts)) = Parts::of(&**call)
            .and_then(|it| it.without_distinct(Column::new(ONCE, self.schema.fields().len())))
        {
            self.over_first_occurrences(&value, parts, schema, task, memory).await
        } else if let Some(totals) = PeerTotals::of(call, self.rows)? {
            Ok(self.with_totals(totals, schema, Arc::new(memory.new_empty())))
        } else if let Some(tiles @ 1..) = ntile.and_then(|function| whole_number(function.args().first()?)) {
            let rows = self.rows as u64;
            Ok(self.by_position(schema, move |own| {
                Arc::new(UInt64Array::from_iter_values(
                    own.map(|row| tile_of(row as u64, rows, tiles as u64)),
                ))
            }))
        } else if let Some(extreme) = function_of(&**call).and_then(|function| Sliding::of(function.fun()))
            && let [x, y, ..] = &call.expressions()[..]
        {
            let result = call.field()?.data_type().clone();
            let way = BestRow { arguments: [x.clone(), y.clone()], extreme, result };
            let rows = Indexed::new(self.clone(), &**call).await?;
            Ok(self.beside_values(Stretches::new(&**call, way, rows, memory.new_empty()), schema))
        } else {
            self.over_frames(call, schema, task, memory).await
        }
    }

    /// The call reads one further column, which it gets for the time being.
    async fn over_first_occurrences(
        self,
        value: &Arc<dyn PhysicalExpr>,
        call: Parts,
        schema: SchemaRef,
        task: &Arc<TaskContext>,
        memory: &MemoryReservation,
    ) -> Result<Batches> {
        let (width, mut fields) = (self.schema.fields().len(), schema.fields().to_vec());
        let rows = with_first_occurrences(&self, value, window_memory(task), memory).await?;
        fields.insert(width, rows.schema.fields()[width].clone());
        let call = call.call(&rows.schema)?;
        let rows = Box::pin(rows.with_call(&call, Arc::new(Schema::new(fields)), task, memory)).await?;
        let kept: Vec<_> = (0..width).chain([width + 1]).collect();
        Ok(rows.map(move |batch| Ok(batch?.project(&kept)?)).boxed())
    }

    /// Streaming is quickest, but holds each frame.
    async fn over_frames(
        self,
        call: &Arc<dyn WindowExpr>,
        schema: SchemaRef,
        task: &Arc<TaskContext>,
        memory: &MemoryReservation,
    ) -> Result<Batches> {
        let (result, streams) = (call.field()?.data_type().clone(), call.uses_bounded_memory());
        // Merging large states for each row would take too long.
        let parts = Parts::of(&**call).filter(|parts| !streams || !parts.holds_values());
        let states = parts.map(|parts| parts.states(&self.schema, &result)).transpose()?.flatten();
        match states {
            Some(states) => {
                let mut rows = Indexed::new(self.clone(), &**call).await?;
                if streams
                    && let Some(passage) = Passage::within(window_memory(task), &**call, &mut rows).await?
                    && memory.try_grow(passage.most_bytes()).is_ok()
                {
                    return passage.stream(self, call, task);
                }
                Ok(self.beside_values(Stretches::new(&**call, states, rows, memory.new_empty()), schema))
            }
            None if !streams => {
                let all = call.evaluate(&self.needed_by(&**call, memory).await?)?;
                Ok(self.by_position(schema, move |own| all.slice(own.start, own.len())))
            }
            None if function_of(&**call).is_some() => through_operator(self, Vec::new(), call, task),
            None => {
                let passage = Passage::of(&**call, &mut Indexed::new(self.clone(), &**call).await?).await?;
                memory.try_grow(passage.usual_bytes())?;
                passage.stream(self, call, task)
            }
        }
    }

    fn by_position(
        &self,
        schema: SchemaRef,
        values: impl Fn(Range<usize>) -> ArrayRef + Send + 'static,
    ) -> Batches {
        let mut done = 0;
        let widen = move |batch: RecordBatch| {
            let own = done..done + batch.num_rows();
            done = own.end;
            beside(batch, values(own), &schema)
        };
        self.batches().map_ok(widen).map(Result::flatten).boxed()
    }

    fn beside_values<V: NextValues>(&self, values: V, schema: SchemaRef) -> Batches {
        let step = |(mut batches, mut values, schema): (Batches, V, SchemaRef)| async move {
            let Some(batch) = batches.try_next().await? else { return Ok(None) };
            let own = values.take(&batch).await?;
            Ok(Some((beside(batch, own, &schema)?, (batches, values, schema))))
        };
        stream::try_unfold((self.batches(), values, schema), step).boxed()
    }

    fn with_totals(self, totals: PeerTotals, schema: SchemaRef, memory: Arc<MemoryReservation>) -> Batches {
        let step = move |(mut behind, mut ahead, mut totals): (Batches, Batches, PeerTotals)| {
            let (schema, memory) = (schema.clone(), memory.clone());
            async move {
                let Some(batch) = behind.try_next().await? else { return Ok(None) };
                while !totals.has(batch.num_rows()) {
                    totals.add(ahead.try_next().await?)?;
                    memory.try_resize(totals.bytes())?;
                }
                memory.try_resize(totals.bytes().saturating_add(totals.copied_bytes(batch.num_rows())))?;
                let own = totals.take(batch.num_rows())?;
                Ok(Some((beside(batch, own, &schema)?, (behind, ahead, totals))))
            }
        };
        stream::try_unfold((self.batches(), self.batches(), totals), step).boxed()
    }

    async fn needed_by(&self, call: &dyn WindowExpr, memory: &MemoryReservation) -> Result<RecordBatch> {
        let schema = self.schema_for(call);
        let (mut batches, mut all) = (self.batches(), Vec::new());
        while let Some(batch) = batches.try_next().await? {
            let batch = narrowed(&batch, &schema)?;
            memory.try_grow(bytes_of(batch.columns()) + RESULT_BYTES * batch.num_rows())?;
            all.push(batch);
        }
        concat_by_column(schema, all)
    }
}

/// The most that one thread's window should hold.
pub(super) fn window_memory(task: &TaskContext) -> usize {
    let tuning = Tuning::of(task.session_config());
    tuning.planned_memory() / 2 / tuning.lanes()
}

/// The first tiles get one row more than the others.
fn tile_of(row: u64, rows: u64, tiles: u64) -> u64 {
    let (size, larger) = (rows / tiles, rows % tiles);
    1 + row.checked_sub(larger * (size + 1)).map_or(row / (size + 1), |later| larger + later / size)
}
