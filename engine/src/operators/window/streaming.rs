//! A stored partition passes DataFusion's operator, which keeps only the rows that a frame can still reach.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::is_null;
use datafusion::arrow::compute::kernels::zip::zip;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_expr::window::WindowExpr;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::streaming::StreamingTableExec;
use datafusion::physical_plan::windows::BoundedWindowAggExec;
use datafusion::physical_plan::{ExecutionPlan, InputOrderMode};
use futures::{StreamExt, TryStreamExt};

use super::edges::Edges;
use super::indexed::Indexed;
use super::keys::values;
use super::parts::Parts;
use super::quirks::{ends_too_soon, function_of};
use super::stored::{Stored, beside};
use crate::operators::operator::Batches;

/// What an accumulator may keep for each row of its frame.
const HELD_ROW_BYTES: usize = 256;

/// The most that streaming holds at once.
pub(super) async fn bytes_to_stream(call: &dyn WindowExpr, rows: &mut Indexed) -> Result<usize> {
    // An aggregate from the partition's start forgets the rows that it has added.
    let forgets = function_of(call).is_none() && call.get_window_frame().start_bound.is_unbounded();
    let (mut edges, mut widest) = (Edges::of_frames(call), 0);
    for at in 0..rows.batch_count() {
        for (row, frame) in rows.rows_of(at..at + 1).zip(edges.find(rows, at).await?) {
            widest = widest.max(frame.end.max(row) - row.min(if forgets { frame.end } else { frame.start }));
        }
    }
    Ok(widest * (2 * rows.row_bytes + HELD_ROW_BYTES))
}

impl Stored {
    /// `schema` is that of the result.
    pub async fn streamed(
        self,
        call: &Arc<dyn WindowExpr>,
        schema: SchemaRef,
        task: &Arc<TaskContext>,
    ) -> Result<Batches> {
        let rows = self.through_operator(call, task)?;
        if ends_too_soon(&**call) {
            Self::of(schema, rows).await?.with_null_keys_mended(call).await
        } else {
            Ok(rows)
        }
    }

    fn through_operator(mut self, call: &Arc<dyn WindowExpr>, task: &Arc<TaskContext>) -> Result<Batches> {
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
}
