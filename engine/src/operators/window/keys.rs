//! Where sorted rows change their keys.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::compute::{concat, partition};
use datafusion::error::Result;
use datafusion::physical_expr::PhysicalExpr;

pub(super) fn values(expr: &Arc<dyn PhysicalExpr>, batch: &RecordBatch) -> Result<ArrayRef> {
    expr.evaluate(batch)?.into_array(batch.num_rows())
}

/// Those of equal keys.
pub(super) fn ranges(keys: &[ArrayRef], rows: usize) -> Result<Vec<Range<usize>>> {
    Ok(if keys.is_empty() { std::iter::once(0..rows).collect() } else { partition(keys)?.ranges() })
}

/// Whether the first of these rows has the keys of the `last` before them.
pub(super) fn goes_on(last: Option<&[ArrayRef]>, keys: &[ArrayRef]) -> Result<bool> {
    let Some(last) = last else { return Ok(false) };
    let pairs = last.iter().zip(keys).map(|(last, next)| concat(&[last, &next.slice(0, 1)]));
    Ok(keys.is_empty() || partition(&pairs.collect::<Result<Vec<_>, _>>()?)?.len() == 1)
}
