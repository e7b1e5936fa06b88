//! Which rows of two bags have no twin in the other. It sorts their hashes, so it spills as any sort does.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, Decimal128Array};
use datafusion::arrow::datatypes::{DataType, Decimal128Type, UInt64Type};
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::logical_expr::{
    ColumnarValue, LogicalPlanBuilder as Plan, ScalarUDF, Volatility, create_udf, lit,
};
use futures::TryStreamExt;
use twox_hash::XxHash3_64;

use crate::bind::numbered;
use crate::catalog::{Table, unique_id};
use crate::common::{MAX_PRECISION, Result};
use crate::execute::context::Context;
use crate::execute::plans::{column, scan, start};
use crate::storage::{Difference, RowIds};

/// A table, and which of its rows count. With `None` all do.
pub(super) type Bag<'a> = (&'a Arc<Table>, Option<&'a RowIds>);

/// Compares the first `width` columns, bit for bit.
pub(super) async fn difference(
    context: &Context,
    old: Bag<'_>,
    new: Bag<'_>,
    width: usize,
) -> Result<Difference> {
    let hash = row_hash(old.0.columns[..width].iter().map(|it| it.data_type.to_arrow()).collect())?;
    let hashed = |(table, only): Bag, is_new: bool| -> Result<Plan> {
        let values = [hash.call((0..width).map(column).collect()), column(table.columns.len()), lit(is_new)];
        Ok(scan(context, table, only)?.project(numbered(values))?)
    };
    let both = hashed(old, false)?.union(hashed(new, true)?.build()?)?;
    let mut batches = start(context, both.sort([column(0).sort(true, false)])?).await?.stream()?;

    let mut lonely = [RowIds::new(), RowIds::new()];
    // Rows with the hash in hand that have no twin so far, all from one side.
    let (mut waiting, mut waiting_side, mut in_hand) = (Vec::new(), false, 0);
    while let Some(batch) = batches.try_next().await? {
        let hashes = batch.column(0).as_primitive::<Decimal128Type>().values();
        let ids = batch.column(1).as_primitive::<UInt64Type>().values();
        for ((&hash, &id), side) in hashes.iter().zip(ids).zip(batch.column(2).as_boolean().values()) {
            if hash != in_hand {
                lonely[usize::from(waiting_side)].extend(waiting.drain(..));
                in_hand = hash;
            }
            if side == waiting_side || waiting.pop().is_none() {
                waiting.push(id);
                waiting_side = side;
            }
        }
    }
    lonely[usize::from(waiting_side)].extend(waiting);
    let [deleted, inserted] = lonely;
    Ok(Difference { deleted, inserted })
}

/// 126 bits under seeds of its own, so that among a trillion rows two differ and hash alike less than once in 10^14 refreshes.
fn row_hash(types: Vec<DataType>) -> Result<ScalarUDF> {
    let seeds = [unique_id()?, unique_id()?];
    let converter = RowConverter::new(types.iter().cloned().map(SortField::new).collect())?;
    let kind = DataType::Decimal128(MAX_PRECISION, 0);
    let result = kind.clone();
    let compute = move |arguments: &[ColumnarValue]| {
        let rows = converter.convert_columns(&ColumnarValue::values_to_arrays(arguments)?)?;
        let hashes = rows.iter().map(|row| {
            let [high, low] = seeds.map(|seed| XxHash3_64::oneshot_with_seed(seed, row.data()));
            i128::from(high >> 2) << 64 | i128::from(low)
        });
        Ok(ColumnarValue::Array(Arc::new(
            Decimal128Array::from_iter_values(hashes).with_data_type(kind.clone()),
        )))
    };
    Ok(create_udf("row_hash", types, result, Volatility::Immutable, Arc::new(compute)))
}
