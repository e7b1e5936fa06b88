//! A sort that packs each row's keys into one integer.
//!
//! DataFusion sorts every batch and merges them, comparing column by column. Keys seldom use their types'
//! whole range, so here each is coded by its distance from the lowest value, or text by its rank.

use std::collections::HashMap;
use std::ops::{BitOr, Shl};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, UInt32Array};
use datafusion::arrow::compute::{SortColumn, cast, concat, lexsort_to_indices, take_arrays};
use datafusion::arrow::datatypes::{DataType, Decimal128Type, Int64Type, SchemaRef, UInt64Type};
use datafusion::common::exec_err;
use datafusion::common::hash_utils::RandomState;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::sorts::sort::SortExec;
use futures::{StreamExt, TryStreamExt, stream};

use super::substitute::{Batches, Operator};
use crate::scan::BATCH_ROWS;

#[derive(Debug)]
pub(super) struct Sort {
    input: Arc<dyn ExecutionPlan>,
    keys: LexOrdering,
}

/// Whether a type's values are integers that fit 64 signed bits, and sort as such.
pub(super) fn is_integral(data_type: &DataType) -> bool {
    use DataType as T;
    data_type.is_signed_integer()
        || matches!(data_type, T::UInt32 | T::Date32 | T::Time64(_) | T::Timestamp(..))
}

impl Sort {
    pub fn replacing(node: &dyn ExecutionPlan) -> Option<Arc<dyn Operator>> {
        let sort = node.downcast_ref::<SortExec>().filter(|sort| sort.fetch().is_none())?;
        let can_code = |kind: DataType| {
            is_integral(&kind)
                || matches!(kind, DataType::Utf8View | DataType::Decimal128(..) | DataType::UInt64)
        };
        let codable =
            sort.expr().iter().all(|key| key.expr.data_type(&sort.input().schema()).is_ok_and(can_code));
        codable.then(|| Arc::new(Self { input: sort.input().clone(), keys: sort.expr().clone() }) as _)
    }

    fn order(&self, all: &RecordBatch) -> Result<UInt32Array> {
        let keys =
            self.keys.iter().map(|key| key.evaluate_to_sort_column(all)).collect::<Result<Vec<_>>>()?;
        if u32::try_from(all.num_rows()).is_err() {
            return exec_err!("cannot sort more than {} rows on one thread", u32::MAX);
        }
        let codes: Option<Vec<_>> = keys.iter().map(Codes::of).collect::<Result<_>>()?;
        let row_bits = bits_for(all.num_rows() as u64);
        match codes.map(|codes| (codes.iter().map(|key| key.bits).sum::<u32>() + row_bits, codes)) {
            Some((0..=64, codes)) => Ok(sort_packed::<u64>(codes, row_bits, |packed| packed as u32)),
            Some((0..=128, codes)) => Ok(sort_packed::<u128>(codes, row_bits, |packed| packed as u32)),
            _ => Ok(lexsort_to_indices(&keys, None)?),
        }
    }
}

impl Operator for Sort {
    fn name(&self) -> &'static str {
        "PackedSort"
    }

    fn execute(self: Arc<Self>, partition: usize, task: Arc<TaskContext>, busy: Time) -> Result<Batches> {
        let input = self.input.execute(partition, task)?;
        let sorted = async move {
            let batches: Vec<_> = input.try_collect().await?;
            let (all, order) = {
                let _timing = busy.timer();
                let all = concat_by_column(self.input.schema(), batches)?;
                let order = self.order(&all)?;
                (all, order)
            };
            let starts = (0..order.len()).step_by(BATCH_ROWS);
            let chunk = move |start: usize| {
                let _timing = busy.timer();
                let rows = order.slice(start, BATCH_ROWS.min(order.len() - start));
                with_columns(all.schema(), take_arrays(all.columns(), &rows, None)?, rows.len())
            };
            Result::<_>::Ok(stream::iter(starts.map(chunk)))
        };
        Ok(stream::once(sorted).try_flatten().boxed())
    }
}

pub(super) fn with_columns(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(
        schema,
        columns,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )?)
}

/// Frees each column's pieces before it copies the next, so that the rows are never in memory twice.
pub(super) fn concat_by_column(schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<RecordBatch> {
    let rows = batches.iter().map(RecordBatch::num_rows).sum();
    if rows == 0 {
        return Ok(RecordBatch::new_empty(schema));
    }
    let mut pieces = vec![Vec::new(); schema.fields().len()];
    for batch in batches {
        pieces.iter_mut().zip(batch.columns()).for_each(|(pieces, piece)| pieces.push(piece.clone()));
    }
    let whole = |pieces: Vec<ArrayRef>| concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>());
    with_columns(schema, pieces.into_iter().map(whole).collect::<Result<_, _>>()?, rows)
}

fn bits_for(highest: u64) -> u32 {
    u64::BITS - highest.leading_zeros()
}

/// The row's number comes last, which makes the sort stable and tells where each key came from.
fn sort_packed<T>(codes: Vec<Codes>, row_bits: u32, low_bits: fn(T) -> u32) -> UInt32Array
where
    T: Copy + Ord + From<u64> + Shl<u32, Output = T> + BitOr<Output = T>,
{
    let mut packed = vec![T::from(0); codes.first().map_or(0, |key| key.values.len())];
    for key in codes {
        packed
            .iter_mut()
            .zip(key.values)
            .for_each(|(packed, code)| *packed = *packed << key.bits | T::from(code));
    }
    packed.iter_mut().zip(0..).for_each(|(packed, row)| *packed = *packed << row_bits | T::from(row));
    packed.sort_unstable();
    let mask = ((1_u64 << row_bits) - 1) as u32;
    UInt32Array::from_iter_values(packed.into_iter().map(|packed| low_bits(packed) & mask))
}

/// One key of every row, as small numbers that sort as the key should.
struct Codes {
    values: Vec<u64>,
    bits: u32,
}

impl Codes {
    /// `None` if the values lie too far apart.
    fn of(key: &SortColumn) -> Result<Option<Self>> {
        Ok(match key.values.data_type() {
            DataType::Utf8View => Self::from_numbers(key, &text_ranks(&key.values)),
            DataType::Decimal128(..) => {
                Self::from_numbers(key, key.values.as_primitive::<Decimal128Type>().values())
            }
            DataType::UInt64 => Self::from_numbers(key, key.values.as_primitive::<UInt64Type>().values()),
            _ => Self::from_numbers(
                key,
                cast(&key.values, &DataType::Int64)?.as_primitive::<Int64Type>().values(),
            ),
        })
    }

    fn from_numbers<N: Copy + Ord + Into<i128>>(key: &SortColumn, numbers: &[N]) -> Option<Self> {
        let (options, nulls) =
            (key.options.unwrap_or_default(), key.values.nulls().filter(|nulls| nulls.null_count() > 0));
        let is_valid = |row: usize| nulls.is_none_or(|nulls| nulls.is_valid(row));
        let valid =
            numbers.iter().enumerate().filter(|(row, _)| is_valid(*row)).map(|(_, &number)| (number, number));
        let Some((low, high)) = valid.reduce(|(low, high), (number, _)| (low.min(number), high.max(number)))
        else {
            return Some(Self { values: vec![0; numbers.len()], bits: 0 });
        };
        let (low, high): (i128, i128) = (low.into(), high.into());
        // Below 2^63, so that a shift by its bits is defined.
        let highest =
            u64::try_from(i64::try_from(high.checked_sub(low)?.checked_add(nulls.is_some().into())?).ok()?)
                .ok()?;
        let first_value = u64::from(nulls.is_some() && options.nulls_first);
        let code = |(row, &number): (usize, &N)| match is_valid(row) {
            true if options.descending => first_value + (high - number.into()) as u64,
            true => first_value + (number.into() - low) as u64,
            false if options.nulls_first => 0,
            false => highest,
        };
        Some(Self { values: numbers.iter().enumerate().map(code).collect(), bits: bits_for(highest) })
    }
}

fn text_ranks(texts: &ArrayRef) -> Vec<u32> {
    let mut ids = HashMap::with_hasher(RandomState::default());
    let id = |text| {
        let next = ids.len() as u32;
        *ids.entry(text).or_insert(next)
    };
    let row_ids: Vec<_> = texts.as_string_view().iter().map(id).collect();
    let mut distinct: Vec<_> = ids.into_iter().collect();
    distinct.sort_unstable();
    let mut ranks = vec![0; distinct.len()];
    distinct.iter().zip(0..).for_each(|(&(_, id), rank)| ranks[id as usize] = rank);
    row_ids.into_iter().map(|id| ranks[id as usize]).collect()
}
