//! An aggregate from the start of a partition to each row's last peer. It reads ahead, and so holds no rows.

use std::collections::VecDeque;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use datafusion::arrow::compute::take;
use datafusion::common::{ScalarValue, internal_datafusion_err};
use datafusion::error::Result;
use datafusion::logical_expr::{Accumulator, WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::window::{PlainAggregateWindowExpr, WindowExpr};

use super::keys::{goes_on, ranges, values};
use super::quirks::has_filter;
use crate::common::BATCH_ROWS;
use crate::operators::batches::concat_arrays;

pub(super) struct PeerTotals {
    call: Arc<dyn WindowExpr>,
    total: Box<dyn Accumulator>,
    /// The keys of the peers that may go on, and how many there have been.
    last_keys: Option<Vec<ArrayRef>>,
    open_rows: usize,
    /// Each total, and how many rows are still to get it.
    ready: VecDeque<(ScalarValue, usize)>,
    ready_rows: usize,
}

impl PeerTotals {
    pub fn of(call: &Arc<dyn WindowExpr>) -> Result<Option<Self>> {
        let frame = call.get_window_frame();
        let ends_with_peers = frame.end_bound.is_unbounded()
            || frame.end_bound == WindowFrameBound::CurrentRow && frame.units != WindowFrameUnits::Rows;
        let aggregate = call.as_any().downcast_ref::<PlainAggregateWindowExpr>();
        let Some(aggregate) = aggregate.filter(|_| ends_with_peers && !has_filter(&**call)) else {
            return Ok(None);
        };
        Ok(Some(Self {
            call: call.clone(),
            total: aggregate.get_aggregate_expr().create_accumulator()?,
            last_keys: None,
            open_rows: 0,
            ready: VecDeque::new(),
            ready_rows: 0,
        }))
    }

    pub fn of_all(mut self, partition: &RecordBatch) -> Result<ArrayRef> {
        let (rows, mut pieces) = (partition.num_rows(), Vec::new());
        let batches =
            (0..rows).step_by(BATCH_ROWS).map(|start| partition.slice(start, BATCH_ROWS.min(rows - start)));
        for batch in batches.map(Some).chain([None]) {
            self.add(batch)?;
            if self.ready_rows > 0 {
                pieces.push(self.take(self.ready_rows)?);
            }
        }
        concat_arrays(&pieces)
    }

    pub fn bytes(&self) -> usize {
        self.total.size()
    }

    pub fn has(&self, rows: usize) -> bool {
        self.ready_rows >= rows
    }

    /// There is no batch at the end.
    pub fn add(&mut self, batch: Option<RecordBatch>) -> Result<()> {
        let Some(batch) = batch else { return self.close() };
        let is_whole = self.call.get_window_frame().end_bound.is_unbounded();
        let order = self.call.order_by().iter().filter(|_| !is_whole);
        let keys = order.map(|key| values(&key.expr, &batch)).collect::<Result<Vec<_>>>()?;
        let arguments = self.call.evaluate_args(&batch)?;
        for peers in ranges(&keys, batch.num_rows())? {
            if peers.start > 0 || !goes_on(self.last_keys.as_deref(), &keys)? {
                self.close()?;
            }
            let own: Vec<_> = arguments.iter().map(|it| it.slice(peers.start, peers.len())).collect();
            self.total.update_batch(&own)?;
            self.open_rows += peers.len();
        }
        self.last_keys = Some(keys.iter().map(|key| key.slice(batch.num_rows() - 1, 1)).collect());
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        if let rows @ 1.. = std::mem::take(&mut self.open_rows) {
            self.ready.push_back((self.total.evaluate()?, rows));
            self.ready_rows += rows;
        }
        Ok(())
    }

    /// The values of the next rows, which it must have.
    pub fn take(&mut self, rows: usize) -> Result<ArrayRef> {
        let (mut totals, mut picks) = (Vec::new(), Vec::new());
        while picks.len() < rows {
            let (total, left) = self
                .ready
                .pop_front()
                .ok_or_else(|| internal_datafusion_err!("a window has too few totals"))?;
            let taken = left.min(rows - picks.len());
            picks.resize(picks.len() + taken, totals.len() as u32);
            if taken < left {
                self.ready.push_front((total.clone(), left - taken));
            }
            totals.push(total);
        }
        self.ready_rows -= rows;
        Ok(take(&ScalarValue::iter_to_array(totals)?, &UInt32Array::from(picks), None)?)
    }
}
