//! A stored partition passes DataFusion's operator, which keeps only the rows that a frame can still reach.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::window::WindowExpr;
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::windows::BoundedWindowAggExec;
use datafusion::physical_plan::{ExecutionPlan, InputOrderMode};
use futures::{StreamExt, stream};

use super::edges::Edges;
use super::indexed::Indexed;
use super::parts::Parts;
use super::quirks::{ends_too_soon, function_of};
use super::stored::Stored;
use crate::operators::batches::concat_by_column;
use crate::operators::operator::Batches;

/// What an accumulator keeps for each row of its frame. The most counts where there is another way to go.
const USUAL_ACCUMULATOR_BYTES: usize = 64;
const MOST_ACCUMULATOR_BYTES: usize = 256;

/// What a look at all frames has shown.
#[derive(Default)]
pub(super) struct Passage {
    /// The most that are held at once.
    rows: usize,
    bytes_per_row: usize,
    /// The batches that must come together with the next, as a frame would else end too soon.
    unfinished: Vec<usize>,
}

impl Passage {
    pub async fn of(call: &dyn WindowExpr, rows: &mut Indexed) -> Result<Self> {
        Ok(Self::within(usize::MAX, call, rows).await?.unwrap_or_default())
    }

    /// `None` if it may take more bytes.
    pub async fn within(bytes: usize, call: &dyn WindowExpr, rows: &mut Indexed) -> Result<Option<Self>> {
        // An aggregate from the partition's start forgets the rows that it has added.
        let forgets = function_of(call).is_none() && call.get_window_frame().start_bound.is_unbounded();
        // The operator copies the rows that it holds with each new batch.
        let mut passage = Self { bytes_per_row: 2 * rows.row_bytes, ..Self::default() };
        let mut edges = Edges::of_frames(call);
        for at in 0..rows.batch_count() {
            let (own, frames) = (rows.rows_of(at..at + 1), edges.find(rows, at).await?);
            if ends_too_soon(call) && frames.iter().any(|frame| frame.end > own.end) {
                passage.unfinished.push(at);
            }
            for (row, frame) in own.zip(frames) {
                let first = row.min(if forgets { frame.end } else { frame.start });
                passage.rows = passage.rows.max(frame.end.max(row) - first);
            }
            if passage.most_bytes() > bytes {
                return Ok(None);
            }
        }
        Ok(Some(passage))
    }

    pub fn usual_bytes(&self) -> usize {
        self.rows * (self.bytes_per_row + USUAL_ACCUMULATOR_BYTES)
    }

    pub fn most_bytes(&self) -> usize {
        self.rows * (self.bytes_per_row + MOST_ACCUMULATOR_BYTES)
    }

    pub fn stream(
        self,
        stored: Stored,
        call: &Arc<dyn WindowExpr>,
        task: &Arc<TaskContext>,
    ) -> Result<Batches> {
        through_operator(stored, self.unfinished, call, task)
    }
}

pub(super) fn through_operator(
    mut stored: Stored,
    unfinished: Vec<usize>,
    call: &Arc<dyn WindowExpr>,
    task: &Arc<TaskContext>,
) -> Result<Batches> {
    let mut call = call.clone();
    // It would keep the buffers of all text views that it has seen.
    if let Some(parts) = Parts::of(&*call) {
        let parts = parts.making_views(&stored.schema)?;
        let plain = |field: &FieldRef| match field.data_type() {
            DataType::Utf8View => Arc::new(Field::clone(field).with_data_type(DataType::LargeUtf8)),
            _ => field.clone(),
        };
        stored.schema = Arc::new(Schema::new(stored.schema.fields().iter().map(plain).collect::<Fields>()));
        call = parts.call(&stored.schema)?;
    }
    let keys = call.partition_by().iter().cloned().map(PhysicalSortExpr::new_default);
    let order = LexOrdering::new(keys.chain(call.order_by().iter().cloned()));
    let (schema, feed) = (stored.schema.clone(), Arc::new(Feed { stored, unfinished }));
    let input = StreamingTableExec::try_new(schema, vec![feed], None, order, false, None)?;
    let window = BoundedWindowAggExec::try_new(vec![call], Arc::new(input), InputOrderMode::Sorted, false)?;
    Ok(window.execute(0, task.clone())?.boxed())
}

#[derive(Debug, Clone)]
struct Feed {
    stored: Stored,
    unfinished: Vec<usize>,
}

impl PartitionStream for Feed {
    fn schema(&self) -> &SchemaRef {
        &self.stored.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let step = |(feed, mut at): (Self, usize)| async move {
            let mut together = Vec::new();
            while at < feed.stored.batch_count()
                && (together.is_empty() || feed.unfinished.binary_search(&(at - 1)).is_ok())
            {
                together.push(feed.stored.batch(at).await?);
                at += 1;
            }
            let batch = concat_by_column(feed.stored.schema.clone(), together)?;
            Ok((batch.num_rows() > 0).then_some((batch, (feed, at))))
        };
        let batches = stream::try_unfold((self.clone(), 0), step);
        Box::pin(RecordBatchStreamAdapter::new(self.stored.schema.clone(), batches))
    }
}
