//! A stored partition whose batches can be read in any order, with only the columns that one call reads.

use std::collections::VecDeque;
use std::ops::Range;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_expr::window::WindowExpr;

use super::keys::{goes_on, ranges, values};
use super::stored::{Stored, narrowed};
use crate::common::bytes_of;

/// The current one, and two at each edge of a frame and of the peers.
const RECENT_BATCHES: usize = 9;

pub(super) struct Indexed {
    stored: Stored,
    narrow: SchemaRef,
    order: Vec<PhysicalSortExpr>,
    /// The first row of each batch, and then the number of all rows.
    starts: Vec<usize>,
    /// For each batch: the number, among all groups of peers, of its first one.
    first_groups: Vec<i64>,
    /// Of a whole row, in the batch that has the widest.
    pub row_bytes: usize,
    /// The one that was used last comes first.
    recent: VecDeque<(usize, RecordBatch)>,
}

impl Indexed {
    pub async fn new(stored: Stored, call: &dyn WindowExpr) -> Result<Self> {
        let order = call.order_by().to_vec();
        let (mut starts, mut first_groups, mut row_bytes) = (vec![0], Vec::new(), 0);
        let (mut groups, mut last_keys) = (0, None);
        for at in 0..stored.batch_count() {
            let batch = stored.batch(at).await?;
            let (keys, rows) = (keys_of(&order, &batch)?, batch.num_rows());
            groups -= i64::from(goes_on(last_keys.as_deref(), &keys)?);
            first_groups.push(groups);
            groups += ranges(&keys, rows)?.len() as i64;
            last_keys = Some(keys.iter().map(|key| key.slice(rows - 1, 1)).collect::<Vec<_>>());
            starts.push(starts[at] + rows);
            row_bytes = row_bytes.max(bytes_of(batch.columns()) / rows);
        }
        let narrow = stored.schema_for(call);
        Ok(Self { stored, narrow, order, starts, first_groups, row_bytes, recent: VecDeque::new() })
    }

    pub fn batch_count(&self) -> usize {
        self.first_groups.len()
    }

    pub fn all(&self) -> Range<usize> {
        self.rows_of(0..self.batch_count())
    }

    /// The positions of the rows of these batches.
    pub fn rows_of(&self, batches: Range<usize>) -> Range<usize> {
        self.starts[batches.start]..self.starts[batches.end]
    }

    /// The last batch also has the position after its rows.
    pub fn batch_with(&self, row: usize) -> usize {
        self.starts[1..self.batch_count()].partition_point(|&start| start <= row)
    }

    pub fn bytes(&self) -> usize {
        self.recent.iter().map(|(_, batch)| bytes_of(batch.columns())).sum()
    }

    pub async fn read_once(&self, at: usize) -> Result<RecordBatch> {
        narrowed(&self.stored.batch(at).await?, &self.narrow)
    }

    pub async fn batch(&mut self, at: usize) -> Result<RecordBatch> {
        let known = self.recent.iter().position(|(own, _)| *own == at);
        let batch = match known.and_then(|known| self.recent.remove(known)) {
            Some((_, batch)) => batch,
            None => self.read_once(at).await?,
        };
        self.recent.truncate(RECENT_BATCHES - 1);
        self.recent.push_front((at, batch.clone()));
        Ok(batch)
    }

    pub async fn keys(&mut self, at: usize) -> Result<Vec<ArrayRef>> {
        let batch = self.batch(at).await?;
        keys_of(&self.order, &batch)
    }

    /// For each row of a batch, the number of its group of peers.
    pub async fn groups(&mut self, at: usize) -> Result<Vec<i64>> {
        let groups = ranges(&self.keys(at).await?, self.rows_of(at..at + 1).len())?;
        let numbered = groups.into_iter().zip(self.first_groups[at]..);
        Ok(numbered.flat_map(|(rows, number)| rows.map(move |_| number)).collect())
    }
}

fn keys_of(order: &[PhysicalSortExpr], batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
    order.iter().map(|key| values(&key.expr, batch)).collect()
}
