//! A value of the rows from the start of a partition to each row's last peer. It reads ahead, and so holds no rows.

use std::collections::VecDeque;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use datafusion::arrow::compute::take;
use datafusion::common::{ScalarValue, internal_datafusion_err};
use datafusion::error::Result;
use datafusion::physical_expr::window::WindowExpr;

use super::keys::{goes_on, ranges, values};
use super::total::Total;
use crate::common::{BATCH_ROWS, slices};
use crate::operators::batches::concat_arrays;

pub(super) struct PeerTotals {
    call: Arc<dyn WindowExpr>,
    total: Total,
    is_whole: bool,
    closed_rows: usize,
    /// The keys of the peers that may go on, and how many there have been.
    last_keys: Option<Vec<ArrayRef>>,
    open_rows: usize,
    /// Each total, and how many rows are still to get it.
    ready: VecDeque<(ScalarValue, usize)>,
    ready_rows: usize,
}

impl PeerTotals {
    /// For a partition of so many rows.
    pub fn of(call: &Arc<dyn WindowExpr>, rows: usize) -> Result<Option<Self>> {
        Ok(Total::of(call, rows)?.map(|(total, is_whole)| Self {
            call: call.clone(),
            total,
            is_whole,
            last_keys: None,
            closed_rows: 0,
            open_rows: 0,
            ready: VecDeque::new(),
            ready_rows: 0,
        }))
    }

    pub fn of_all(mut self, partition: &RecordBatch) -> Result<ArrayRef> {
        let mut pieces = Vec::new();
        for batch in slices(partition.clone(), BATCH_ROWS).map(Some).chain([None]) {
            self.add(batch)?;
            if self.ready_rows > 0 {
                pieces.push(self.take(self.ready_rows)?);
            }
        }
        concat_arrays(&pieces)
    }

    pub fn bytes(&self) -> usize {
        self.total.bytes()
    }

    /// What the next rows take if each gets its own copy of a list.
    pub fn copied_bytes(&self, mut rows: usize) -> usize {
        let of_total = |(total, left): &(ScalarValue, usize)| {
            let taken = Some(rows.min(*left)).filter(|&taken| taken > 0)?;
            rows -= taken;
            Some(if total.data_type().is_nested() { total.size().saturating_mul(taken) } else { 0 })
        };
        self.ready.iter().map_while(of_total).fold(0, usize::saturating_add)
    }

    pub fn has(&self, rows: usize) -> bool {
        self.ready_rows >= rows
    }

    /// There is no batch at the end.
    pub fn add(&mut self, batch: Option<RecordBatch>) -> Result<()> {
        let Some(batch) = batch else { return self.close() };
        let order = self.call.order_by().iter().filter(|_| !self.is_whole);
        let keys = order.map(|key| values(&key.expr, &batch)).collect::<Result<Vec<_>>>()?;
        let arguments = self.call.evaluate_args(&batch)?;
        for peers in ranges(&keys, batch.num_rows())? {
            if peers.start > 0 || !goes_on(self.last_keys.as_deref(), &keys)? {
                self.close()?;
            }
            let own: Vec<_> = arguments.iter().map(|it| it.slice(peers.start, peers.len())).collect();
            self.total.add(&own)?;
            self.open_rows += peers.len();
        }
        self.last_keys = Some(keys.iter().map(|key| key.slice(batch.num_rows() - 1, 1)).collect());
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        if let rows @ 1.. = std::mem::take(&mut self.open_rows) {
            self.ready.push_back((self.total.value(self.closed_rows..self.closed_rows + rows)?, rows));
            self.closed_rows += rows;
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
