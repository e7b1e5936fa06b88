//! Which rows of a stored partition are the first with their value. The values are parted by hash, so that each set fits in memory.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, BooleanBufferBuilder, RecordBatch, UInt32Array, UInt64Array};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::arrow::compute::{nullif, take_record_batch};
use datafusion::arrow::datatypes::{Field, SchemaBuilder, UInt64Type};
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::common::HashSet;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_expr::PhysicalExpr;
use futures::{StreamExt, TryStreamExt};
use twox_hash::XxHash3_64;

use super::keys::values;
use super::stored::{Stored, beside};
use crate::operators::spill::Spill;

/// What a set takes for each value, beside its bytes.
const ENTRY_BYTES: usize = 64;
/// Each batch is cut into so many pieces at most.
const MOST_SECTIONS: usize = 1024;

/// The column that has each value only once. Its capitals keep it apart from users' names.
pub(super) const ONCE: &str = "ONCE";

/// Adds the column [`ONCE`], which has NULL for each repeat. A set should take no more than `set_bytes`.
pub(super) async fn with_first_occurrences(
    stored: &Stored,
    value: &Arc<dyn PhysicalExpr>,
    set_bytes: usize,
    memory: &MemoryReservation,
) -> Result<Stored> {
    let is_repeat = !&first_occurrences(stored, value, set_bytes, &memory.new_empty()).await?;
    let mut schema = SchemaBuilder::from(&*stored.schema);
    schema.push(Field::new(ONCE, value.data_type(&stored.schema)?, true));
    let schema = Arc::new(schema.finish());
    let (value, wider, mut done) = (value.clone(), schema.clone(), 0);
    let widen = move |batch: RecordBatch| {
        let own = is_repeat.slice(done, batch.num_rows());
        done += own.len();
        let once = nullif(&values(&value, &batch)?, &own.into())?;
        beside(batch, once, &wider)
    };
    Stored::of(schema, stored.batches().map_ok(widen).map(Result::flatten).boxed()).await
}

async fn first_occurrences(
    stored: &Stored,
    value: &Arc<dyn PhysicalExpr>,
    set_bytes: usize,
    memory: &MemoryReservation,
) -> Result<BooleanBuffer> {
    let converter = RowConverter::new(vec![SortField::new(value.data_type(&stored.schema)?)])?;
    let encoded = |batch: &RecordBatch| Result::<_>::Ok(converter.convert_columns(&[values(value, batch)?])?);
    let mut bytes = stored.rows * ENTRY_BYTES;
    for at in 0..stored.batch_count() {
        bytes += encoded(&stored.batch(at).await?)?.size();
    }
    let sections = bytes.div_ceil(set_bytes.max(1)).min(MOST_SECTIONS);
    let (mut parted, mut done) = (Spill::default(), 0);
    for at in 0..stored.batch_count() {
        let own = encoded(&stored.batch(at).await?)?;
        let (mut chosen, mut seen) = (vec![Vec::new(); sections], HashSet::new());
        for (value, row) in own.iter().zip(0..).filter(|(value, _)| seen.insert(value.data())) {
            chosen[XxHash3_64::oneshot(value.data()) as usize % sections].push(row);
        }
        let positions = UInt64Array::from_iter_values(done..done + own.num_rows() as u64);
        done += own.num_rows() as u64;
        drop(seen);
        let both = [("value", Arc::new(own.try_into_binary()?) as _), ("row", Arc::new(positions) as _)];
        let both = RecordBatch::try_from_iter(both)?;
        for (section, rows) in chosen.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty()) {
            parted.write(section, &take_record_batch(&both, &UInt32Array::from(rows))?).await?;
        }
    }

    memory.try_grow(stored.rows / 8)?;
    let mut is_first = BooleanBufferBuilder::new(stored.rows);
    is_first.append_n(stored.rows, false);
    for section in 0..sections {
        let (mut seen, held) = (HashSet::<Box<[u8]>>::new(), memory.new_empty());
        for place in parted.places(section) {
            tokio::task::coop::consume_budget().await;
            let (batch, mut added) = (parted.read(place)?, 0);
            let rows = batch.column(1).as_primitive::<UInt64Type>().values();
            for (value, &row) in batch.column(0).as_binary::<i32>().iter().flatten().zip(rows) {
                if seen.insert(value.into()) {
                    is_first.set_bit(row as usize, true);
                    added += value.len() + ENTRY_BYTES;
                }
            }
            held.try_grow(added)?;
        }
    }
    Ok(is_first.finish())
}
