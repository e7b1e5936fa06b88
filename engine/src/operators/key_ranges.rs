//! Notes the keys on the held side of a join, so that scans on the other side can skip row groups by their range, and rows
//! by a sieve.

use std::sync::Arc;
use std::{fmt, mem};

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch};
use datafusion::arrow::datatypes::Schema;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::functions_aggregate::min_max::{MaxAccumulator, MinAccumulator};
use datafusion::logical_expr::{Accumulator, Operator};
use datafusion::physical_expr::expressions::{BinaryExpr, DynamicFilterPhysicalExpr, lit};
use datafusion::physical_expr::{PhysicalExpr, conjunction};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{TryStreamExt, stream};

use super::Plan;
use super::relay::Relay;
use crate::common::{MOST_KEYS, Sieve};

/// One key of a join.
#[derive(Debug, Clone)]
pub(crate) struct KeyRange {
    held: Arc<dyn PhysicalExpr>,
    streamed: Arc<dyn PhysicalExpr>,
    /// Holds for each streamed row that can have a partner. It is plain `true` until the held side has been read.
    pub filter: Arc<DynamicFilterPhysicalExpr>,
    /// From the scans on, the streamed key serves only to count its partners.
    pub only_counts: bool,
}

impl KeyRange {
    pub fn new(held: Arc<dyn PhysicalExpr>, streamed: Arc<dyn PhysicalExpr>) -> Self {
        let filter = Arc::new(DynamicFilterPhysicalExpr::new(vec![streamed.clone()], lit(true)));
        Self { held, streamed, filter, only_counts: false }
    }
}

/// Its input has one partition.
#[derive(Debug)]
pub(crate) struct KeyRanges {
    pub keys: Vec<KeyRange>,
    pub nulls_match: bool,
}

impl fmt::Display for KeyRanges {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let shown =
            |key: &KeyRange| format!("{}{}", key.held, if key.only_counts { " only counted" } else { "" });
        let keys: Vec<_> = self.keys.iter().map(shown).collect();
        write!(f, "KeyRanges: [{}]", keys.join(", "))
    }
}

impl Relay for KeyRanges {
    fn execute(
        self: Arc<Self>,
        input: &Plan,
        partition: usize,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let schema = input.schema();
        let nulls_match = self.nulls_match;
        let bounds = self.keys.iter().map(|key| Bounds::new(key, &schema)).collect::<Result<Vec<_>>>()?;
        let start = (input.execute(partition, task)?, bounds);
        let batches = stream::try_unfold(start, move |(mut input, mut bounds)| async move {
            let Some(batch) = input.try_next().await? else {
                bounds.retain(|bounds| !(nulls_match && bounds.has_nulls));
                return bounds.iter_mut().try_for_each(Bounds::publish).map(|()| None);
            };
            bounds.iter_mut().try_for_each(|bounds| bounds.widen(&batch))?;
            Ok(Some((batch, (input, bounds))))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, futures::StreamExt::fuse(batches))))
    }
}

struct Bounds {
    key: KeyRange,
    lowest: MinAccumulator,
    highest: MaxAccumulator,
    has_nulls: bool,
    /// Empty once they are too many for a sieve.
    all: Vec<ArrayRef>,
    count: usize,
}

impl Bounds {
    fn new(key: &KeyRange, schema: &Schema) -> Result<Self> {
        let data_type = key.held.data_type(schema)?;
        Ok(Self {
            key: key.clone(),
            lowest: MinAccumulator::try_new(&data_type)?,
            highest: MaxAccumulator::try_new(&data_type)?,
            has_nulls: false,
            all: Vec::new(),
            count: 0,
        })
    }

    fn widen(&mut self, batch: &RecordBatch) -> Result<()> {
        let values = [self.key.held.evaluate(batch)?.into_array(batch.num_rows())?];
        self.has_nulls |= values[0].null_count() > 0;
        self.count += batch.num_rows();
        self.all.push(values[0].clone());
        if self.count > MOST_KEYS {
            self.all.clear();
        }
        self.lowest.update_batch(&values)?;
        self.highest.update_batch(&values)
    }

    fn publish(&mut self) -> Result<()> {
        let lowest = self.lowest.evaluate()?;
        let highest = self.highest.evaluate()?;
        if lowest.is_null() {
            return self.key.filter.update(lit(false));
        }
        let compare = |op, bound| Arc::new(BinaryExpr::new(self.key.streamed.clone(), op, lit(bound))) as _;
        let mut conditions = vec![compare(Operator::GtEq, lowest), compare(Operator::LtEq, highest)];
        if !self.all.is_empty() {
            let KeyRange { streamed, only_counts, .. } = &self.key;
            conditions
                .push(Arc::new(Sieve::new(streamed.clone(), mem::take(&mut self.all), *only_counts)) as _);
        }
        self.key.filter.update(conjunction(conditions))
    }
}
