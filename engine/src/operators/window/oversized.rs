//! A partition that does not fit in memory. It waits in a file, and each call makes a pass over it.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, NullArray, RecordBatch, make_array};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use datafusion::common::scalar::copy_array_data;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::window::WindowExpr;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::windows::BoundedWindowAggExec;
use datafusion::physical_plan::{ExecutionPlan, InputOrderMode};
use futures::{StreamExt, TryStreamExt, stream};

use super::peer_totals::PeerTotals;
use super::quirks::{ends_too_soon, has_filter};
use crate::common::bytes_of;
use crate::operators::batches::{concat_by_column, with_columns};
use crate::operators::operator::Batches;
use crate::operators::spill::Spill;

/// What a call may need for each row, beside its arguments.
const RESULT_BYTES: usize = 16;

#[derive(Debug)]
struct Stored {
    schema: SchemaRef,
    rows: Arc<Spill>,
}

impl PartitionStream for Stored {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), self.batches()))
    }
}

/// The rows, each with its value of every call. `schema` is that of the result.
pub(super) async fn with_values(
    rows: Spill,
    calls: &[Arc<dyn WindowExpr>],
    schema: &SchemaRef,
    task: &Arc<TaskContext>,
    memory: &MemoryReservation,
) -> Result<Batches> {
    let first_columns = |count: usize| Arc::new(Schema::new(Fields::from(&schema.fields()[..count])));
    let width = schema.fields().len() - calls.len();
    let mut stored = Stored { schema: first_columns(width), rows: Arc::new(rows) };
    for (call, width) in calls.iter().zip(width + 1..) {
        let (schema, mut rows) = (first_columns(width), Spill::default());
        let mut wider = stored.with_call(call, schema.clone(), task, memory).await?;
        while let Some(batch) = wider.try_next().await? {
            if batch.num_rows() > 0 {
                rows.write(0, &batch).await?;
            }
        }
        memory.free();
        stored = Stored { schema, rows: Arc::new(rows) };
    }
    Ok(stored.batches())
}

impl Stored {
    fn batches(&self) -> Batches {
        let (places, rows): (Vec<_>, _) = (self.rows.places(0).collect(), self.rows.clone());
        let read = move |place| {
            let rows = rows.clone();
            async move {
                tokio::task::coop::consume_budget().await;
                rows.read(place)
            }
        };
        stream::iter(places).then(read).boxed()
    }

    async fn with_call(
        self,
        call: &Arc<dyn WindowExpr>,
        schema: SchemaRef,
        task: &Arc<TaskContext>,
        memory: &MemoryReservation,
    ) -> Result<Batches> {
        if let Some(totals) = PeerTotals::of(call)? {
            Ok(self.with_totals(totals, schema, Arc::new(memory.new_empty())))
        } else if call.uses_bounded_memory() && !ends_too_soon(&**call) {
            self.streamed(call, task)
        } else {
            let all = call.evaluate(&self.needed_by(&**call, memory).await?)?;
            let mut done = 0;
            let widen = move |batch: RecordBatch| {
                let own = all.slice(done, batch.num_rows());
                done += own.len();
                beside(batch, own, &schema)
            };
            Ok(self.batches().map_ok(widen).map(Result::flatten).boxed())
        }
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
                let own = totals.take(batch.num_rows())?;
                Ok(Some((beside(batch, own, &schema)?, (behind, ahead, totals))))
            }
        };
        stream::try_unfold((self.batches(), self.batches(), totals), step).boxed()
    }

    /// DataFusion's operator keeps only the rows that a frame can still reach.
    fn streamed(self, call: &Arc<dyn WindowExpr>, task: &Arc<TaskContext>) -> Result<Batches> {
        let keys = call.partition_by().iter().cloned().map(PhysicalSortExpr::new_default);
        let order = LexOrdering::new(keys.chain(call.order_by().iter().cloned()));
        let input =
            StreamingTableExec::try_new(self.schema.clone(), vec![Arc::new(self)], None, order, false, None)?;
        let window = BoundedWindowAggExec::try_new(
            vec![call.clone()],
            Arc::new(input),
            InputOrderMode::Sorted,
            false,
        )?;
        Ok(window.execute(0, task.clone())?.boxed())
    }

    /// All rows, in which the columns that the call does not read take no memory.
    async fn needed_by(&self, call: &dyn WindowExpr, memory: &MemoryReservation) -> Result<RecordBatch> {
        let mut is_needed = vec![has_filter(call); self.schema.fields().len()];
        let read = call.all_expressions();
        let columns = read.args.iter().chain(&read.order_by_exprs).flat_map(collect_columns);
        columns.for_each(|column| is_needed[column.index()] = true);
        let field = |(field, &is_needed): (&FieldRef, &bool)| match is_needed {
            true => field.clone(),
            false => Arc::new(Field::new(field.name(), DataType::Null, true)),
        };
        let schema =
            Arc::new(Schema::new(self.schema.fields().iter().zip(&is_needed).map(field).collect::<Fields>()));
        let (mut batches, mut narrow) = (self.batches(), Vec::new());
        while let Some(batch) = batches.try_next().await? {
            let rows = batch.num_rows();
            // A column that was read from the file shares its buffer with all others, so it is copied.
            let column = |(values, &is_needed): (&ArrayRef, &bool)| match is_needed {
                true => copied(values),
                false => Arc::new(NullArray::new(rows)),
            };
            let columns: Vec<_> = batch.columns().iter().zip(&is_needed).map(column).collect();
            memory.try_grow(bytes_of(&columns) + RESULT_BYTES * rows)?;
            narrow.push(with_columns(schema.clone(), columns, rows)?);
        }
        concat_by_column(schema, narrow)
    }
}

fn beside(batch: RecordBatch, values: ArrayRef, schema: &SchemaRef) -> Result<RecordBatch> {
    let (_, mut columns, rows) = batch.into_parts();
    columns.push(values);
    with_columns(schema.clone(), columns, rows)
}

fn copied(values: &ArrayRef) -> ArrayRef {
    make_array(copy_array_data(&values.to_data()))
}
