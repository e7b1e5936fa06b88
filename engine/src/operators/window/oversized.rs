//! A partition that does not fit in memory. It waits in a file, and each call makes a pass over it.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, NullArray, RecordBatch, UInt64Array, make_array};
use datafusion::arrow::compute::is_null;
use datafusion::arrow::compute::kernels::zip::zip;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::common::scalar::copy_array_data;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::functions_window::ntile::ntile_udwf;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::window::WindowExpr;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::streaming::StreamingTableExec;
use datafusion::physical_plan::windows::BoundedWindowAggExec;
use datafusion::physical_plan::{ExecutionPlan, InputOrderMode};
use futures::{StreamExt, TryStreamExt, stream};
use tpcdi_udfs::planned::Sliding;

use super::calls::Calls;
use super::keys::values;
use super::parts::Parts;
use super::peer_totals::PeerTotals;
use super::quirks::{ends_too_soon, function_of, has_filter, whole_number};
use super::shift::{FarShift, Shift};
use super::stored::{NextValues, Stored};
use super::stretches::Stretches;
use super::summaries::{BestRow, Summarising};
use crate::common::bytes_of;
use crate::operators::batches::{concat_by_column, with_columns};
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
        } else if let Some(totals) = PeerTotals::of(call, self.rows)? {
            Ok(self.with_totals(totals, schema, Arc::new(memory.new_empty())))
        } else if let Some(tiles @ 1..) = ntile.and_then(|function| whole_number(function.args().first()?)) {
            let rows = self.rows as u64;
            Ok(self.by_position(schema, move |own| {
                Arc::new(UInt64Array::from_iter_values(
                    own.map(|row| tile_of(row as u64, rows, tiles as u64)),
                ))
            }))
        } else if let Some(extreme) = function_of(&**call).and_then(|function| Sliding::of(function.fun())) {
            self.by_stretches(call, BestRow { call: call.clone(), extreme }, schema, memory).await
        } else if let Some(parts) = Parts::of(&**call)
            && let Some(states) = parts.states(&self.schema, call.field()?.data_type())?
        {
            self.by_stretches(call, states, schema, memory).await
        } else if !call.uses_bounded_memory() {
            let all = call.evaluate(&self.needed_by(&**call, memory).await?)?;
            Ok(self.by_position(schema, move |own| all.slice(own.start, own.len())))
        } else if ends_too_soon(&**call) {
            Self::of(schema, self.streamed(call, task)?).await?.with_null_keys_mended(call).await
        } else {
            self.streamed(call, task)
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

    async fn by_stretches<S: Summarising>(
        &self,
        call: &Arc<dyn WindowExpr>,
        way: S,
        schema: SchemaRef,
        memory: &MemoryReservation,
    ) -> Result<Batches> {
        let narrow = self.schema_for(&**call);
        let stretches =
            Stretches::new(call.clone(), way, narrow.clone(), || self.narrowed(&narrow), memory.new_empty())
                .await?;
        Ok(self.beside_values(stretches, schema))
    }

    fn beside_values<V: NextValues>(&self, values: V, schema: SchemaRef) -> Batches {
        let step = |(mut batches, mut values, schema): (Batches, V, SchemaRef)| async move {
            let Some(batch) = batches.try_next().await? else { return Ok(None) };
            let own = values.take(&batch).await?;
            Ok(Some((beside(batch, own, &schema)?, (batches, values, schema))))
        };
        stream::try_unfold((self.batches(), values, schema), step).boxed()
    }

    /// The rows whose key is NULL have one frame, and only the last of them has been given all of it.
    async fn with_null_keys_mended(self, call: &Arc<dyn WindowExpr>) -> Result<Batches> {
        let (key, last) = (call.order_by()[0].expr.clone(), self.schema.fields().len() - 1);
        let mut right = ScalarValue::try_new_null(self.schema.field(last).data_type())?;
        let mut batches = self.batches();
        while let Some(batch) = batches.try_next().await? {
            if let Some(row) = is_null(&values(&key, &batch)?)?.values().set_indices().last() {
                right = ScalarValue::try_from_array(batch.column(last), row)?;
            }
        }
        let right = right.to_scalar()?;
        let mend = move |batch: RecordBatch| {
            let mended = zip(&is_null(&values(&key, &batch)?)?, &right, batch.column(last))?;
            beside(batch.project(&Vec::from_iter(0..last))?, mended, batch.schema_ref())
        };
        Ok(self.batches().map_ok(mend).map(Result::flatten).boxed())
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

    /// DataFusion's operator keeps only the rows that a frame can still reach.
    fn streamed(mut self, call: &Arc<dyn WindowExpr>, task: &Arc<TaskContext>) -> Result<Batches> {
        let mut call = call.clone();
        // It would keep the buffers of all text views that it has seen.
        if let Some(parts) = Parts::of(&*call) {
            let parts = parts.making_views(&self.schema)?;
            let plain = |field: &FieldRef| match field.data_type() {
                DataType::Utf8View => Arc::new(Field::clone(field).with_data_type(DataType::LargeUtf8)),
                _ => field.clone(),
            };
            self.schema = Arc::new(Schema::new(self.schema.fields().iter().map(plain).collect::<Fields>()));
            call = parts.call(&self.schema)?;
        }
        let keys = call.partition_by().iter().cloned().map(PhysicalSortExpr::new_default);
        let order = LexOrdering::new(keys.chain(call.order_by().iter().cloned()));
        let input =
            StreamingTableExec::try_new(self.schema.clone(), vec![Arc::new(self)], None, order, false, None)?;
        let window =
            BoundedWindowAggExec::try_new(vec![call], Arc::new(input), InputOrderMode::Sorted, false)?;
        Ok(window.execute(0, task.clone())?.boxed())
    }

    async fn needed_by(&self, call: &dyn WindowExpr, memory: &MemoryReservation) -> Result<RecordBatch> {
        let schema = self.schema_for(call);
        let (mut batches, mut all) = (self.narrowed(&schema), Vec::new());
        while let Some(batch) = batches.try_next().await? {
            memory.try_grow(bytes_of(batch.columns()) + RESULT_BYTES * batch.num_rows())?;
            all.push(batch);
        }
        concat_by_column(schema, all)
    }

    /// The columns that the call does not read get a type that takes no memory.
    fn schema_for(&self, call: &dyn WindowExpr) -> SchemaRef {
        let mut is_needed = vec![has_filter(call); self.schema.fields().len()];
        let read = call.all_expressions();
        let columns = read.args.iter().chain(&read.order_by_exprs).flat_map(collect_columns);
        columns.for_each(|column| is_needed[column.index()] = true);
        let field = |(field, &is_needed): (&FieldRef, &bool)| match is_needed {
            true => field.clone(),
            false => Arc::new(Field::new(field.name(), DataType::Null, true)),
        };
        Arc::new(Schema::new(self.schema.fields().iter().zip(&is_needed).map(field).collect::<Fields>()))
    }

    fn narrowed(&self, schema: &SchemaRef) -> Batches {
        let schema = schema.clone();
        let narrow = move |batch: RecordBatch| {
            // A column that was read from the file shares its buffer with all others, so it is copied.
            let column = |(values, field): (&ArrayRef, &FieldRef)| match field.data_type() {
                DataType::Null => Arc::new(NullArray::new(values.len())) as _,
                _ => copied(values),
            };
            with_columns(
                schema.clone(),
                batch.columns().iter().zip(schema.fields()).map(column).collect(),
                batch.num_rows(),
            )
        };
        self.batches().map_ok(narrow).map(Result::flatten).boxed()
    }
}

/// The first tiles get one row more than the others.
fn tile_of(row: u64, rows: u64, tiles: u64) -> u64 {
    let (size, larger) = (rows / tiles, rows % tiles);
    1 + row.checked_sub(larger * (size + 1)).map_or(row / (size + 1), |later| larger + later / size)
}

fn beside(batch: RecordBatch, values: ArrayRef, schema: &SchemaRef) -> Result<RecordBatch> {
    let (_, mut columns, rows) = batch.into_parts();
    columns.push(values);
    with_columns(schema.clone(), columns, rows)
}

fn copied(values: &ArrayRef) -> ArrayRef {
    make_array(copy_array_data(&values.to_data()))
}
