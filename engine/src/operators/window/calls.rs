//! The calls of one window, computed over rows that are in memory.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array};
use datafusion::arrow::compute::take_arrays;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::physical_expr::expressions::Literal;
use datafusion::physical_expr::window::WindowExpr;
use datafusion::physical_plan::metrics::Time;
use futures::{StreamExt, TryStreamExt, stream};

use super::function::Function;
use super::keys::{ranges, values};
use super::peer_totals::PeerTotals;
use crate::common::{bytes_of, slices, without_unused_text};
use crate::operators::batches::{concat_by_column, with_columns};
use crate::operators::operator::Batches;

const SAMPLED_ROWS: usize = 64;
/// DataFusion lists a scalar for each row, in a vector that doubles.
const SCALAR_BYTES: usize = 2 * size_of::<ScalarValue>();

#[derive(Debug)]
pub(super) struct Calls {
    /// There is at least one, and all have the same keys.
    pub written: Vec<Arc<dyn WindowExpr>>,
    functions: Vec<Function>,
    pub input: SchemaRef,
    pub schema: SchemaRef,
}

/// What the next batch needs of those before it.
#[derive(Default)]
struct Carried {
    rows: Option<RecordBatch>,
    /// So many of them have been given already.
    done: usize,
}

impl Calls {
    pub fn new(written: &[Arc<dyn WindowExpr>], input: SchemaRef, schema: SchemaRef) -> Self {
        Self { written: written.into(), functions: written.iter().map(Function::of).collect(), input, schema }
    }

    pub fn keys_of(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        self.written[0].partition_by().iter().map(|key| values(key, batch)).collect()
    }

    /// What computing takes for these rows of a large partition, beside the rows themselves. The first few stand for all.
    pub fn work_bytes(&self, rows: &RecordBatch) -> Result<usize> {
        let sample = rows.slice(0, rows.num_rows().min(SAMPLED_ROWS));
        let mut bytes = 0;
        for (call, function) in self.written.iter().zip(&self.functions) {
            let arguments = call.expressions().into_iter().filter(|argument| !argument.is::<Literal>());
            let arguments = bytes_of(&arguments.map(|it| values(&it, &sample)).collect::<Result<Vec<_>>>()?);
            let has_scalars = matches!(function, Function::Other(_)) && PeerTotals::of(call, 1)?.is_none();
            // The arguments, and results that are much like them.
            bytes +=
                if has_scalars { 3 * arguments + SCALAR_BYTES * sample.num_rows() } else { 2 * arguments };
        }
        Ok(bytes * rows.num_rows() / sample.num_rows().max(1))
    }

    pub fn compute(&self, whole: Vec<RecordBatch>, batch_rows: usize) -> Result<Vec<Result<RecordBatch>>> {
        let batch = concat_by_column(self.input.clone(), whole)?;
        let rows = batch.num_rows();
        if rows == 0 {
            return Ok(Vec::new());
        }
        let (result, _) = self.with_values(&batch)?;
        let size = rows.div_ceil((rows / batch_rows).max(1));
        Ok(slices(result, size).map(Ok).collect())
    }

    fn with_values(&self, batch: &RecordBatch) -> Result<(RecordBatch, Vec<UInt32Array>)> {
        let partitions = ranges(&self.keys_of(batch)?, batch.num_rows())?;
        let mut slices = Vec::new();
        let mut columns = batch.columns().to_vec();
        let mut picks = Vec::new();
        for function in &self.functions {
            let (values, picked) = function.compute(batch, &partitions, &mut slices)?;
            columns.push(values);
            picks.extend(picked);
        }
        Ok((with_columns(self.schema.clone(), columns, batch.num_rows())?, picks))
    }

    /// How many neighbours before and after a row they need, if they need no others but those that they pick.
    pub fn reach(&self) -> Option<[usize; 2]> {
        self.functions.iter().try_fold([0, 0], |[before, after], function| {
            function.reach().map(|own| [before.max(own[0]), after.max(own[1])])
        })
    }

    pub fn stream(self: Arc<Self>, input: Batches, reach: [usize; 2], busy: Time) -> Batches {
        let mut carried = Carried::default();
        let advance = move |batch: Result<_>| {
            let _timing = busy.timer();
            self.advance(&mut carried, batch?, reach)
        };
        input.map_ok(Some).chain(stream::iter([Ok(None)])).map(advance).boxed()
    }

    /// Gives the rows whose neighbours have all come. There is no batch at the end.
    fn advance(
        &self,
        carried: &mut Carried,
        next: Option<RecordBatch>,
        [before, after]: [usize; 2],
    ) -> Result<RecordBatch> {
        let waiting = if next.is_some() { after } else { 0 };
        let batch =
            concat_by_column(self.input.clone(), carried.rows.take().into_iter().chain(next).collect())?;
        let end = batch.num_rows().saturating_sub(waiting).max(carried.done);
        if end == carried.done {
            carried.rows = Some(batch);
            return Ok(RecordBatch::new_empty(self.schema.clone()));
        }
        let (result, picks) = self.with_values(&batch)?;
        let result = result.slice(carried.done, end - carried.done);
        let picked = picks.iter().filter(|rows| rows.is_valid(end - 1)).map(|rows| rows.value(end - 1));
        let mut kept: Vec<_> =
            picked.chain(end.saturating_sub(before) as u32..batch.num_rows() as u32).collect();
        kept.sort_unstable();
        kept.dedup();
        carried.done = kept.len() - (batch.num_rows() - end);
        let kept = UInt32Array::from(kept);
        // Or each batch would keep the text of all before it.
        let columns = take_arrays(batch.columns(), &kept, None)?.iter().map(without_unused_text).collect();
        carried.rows = Some(with_columns(batch.schema(), columns, kept.len())?);
        Ok(result)
    }
}
