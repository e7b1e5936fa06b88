//! Guesses the size of a plan's result from row counts alone, and so always has an answer.
//!
//! It takes no filter for strict, which suits the choices that must keep to the memory limit.

use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::datasource::source::DataSourceExec;
use datafusion::functions_table::generate_series::GenericSeriesState;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::memory::{LazyBatchGenerator, LazyMemoryExec};
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::scalar_subquery::ScalarSubqueryExec;
use datafusion::physical_plan::unnest::UnnestExec;
use datafusion::physical_plan::work_table::WorkTableExec;

use super::relay::RelayExec;
use super::short_batches::ShortBatches;
use super::substitute::original;
use crate::common::{is_wide, may_be_wide, scanned_row_bytes};

const UNKNOWN_ROWS: f64 = 50_000.0;
/// Of a list that is unnested.
pub(crate) const UNKNOWN_ITEMS: f64 = 10.0;
/// For text, and other values of no fixed width.
pub(crate) const VARIABLE_BYTES: usize = 24;
/// What an index takes for each row.
pub(super) const INDEX_BYTES: usize = 16;

/// The memory that the rows take when they are held with an index.
pub(crate) fn estimate_bytes(node: &Arc<dyn ExecutionPlan>) -> f64 {
    estimate_rows(node) * row_bytes(node)
}

pub(crate) fn row_bytes(node: &Arc<dyn ExecutionPlan>) -> f64 {
    let schema = node.schema();
    let widths =
        schema.fields().iter().map(|field| field.data_type().primitive_width().unwrap_or(VARIABLE_BYTES));
    (widths.sum::<usize>() + wide_row_bytes(node) + INDEX_BYTES) as f64
}

/// What a row of the node may take if long values arise in it or below it, and otherwise 0.
pub(crate) fn wide_row_bytes(node: &Arc<dyn ExecutionPlan>) -> usize {
    let own = own_row_bytes(node);
    if own == 0 && !may_be_wide(&node.schema()) || ends_wide_rows(node) {
        return 0;
    }
    own + node.children().into_iter().map(wide_row_bytes).max().unwrap_or(0)
}

/// The widest rows of the operators that run with the node's batch size.
pub(crate) fn widest_row_bytes(node: &Arc<dyn ExecutionPlan>) -> usize {
    let inputs = node.children().into_iter().filter(|_| !ends_wide_rows(node));
    inputs.map(widest_row_bytes).fold(own_row_bytes(node), usize::max)
}

fn ends_wide_rows(node: &Arc<dyn ExecutionPlan>) -> bool {
    RelayExec::of::<ShortBatches>(&**node).is_some_and(|short| short.row_bytes == 0)
}

/// What a row of the node may take if long values arise in it, and otherwise 0.
pub(crate) fn own_row_bytes(node: &Arc<dyn ExecutionPlan>) -> usize {
    let announced = RelayExec::of::<ShortBatches>(&**node).map(|short| short.row_bytes);
    announced.or(node.downcast_ref().map(scanned_row_bytes)).filter(|&bytes| is_wide(bytes)).unwrap_or(0)
}

pub(crate) fn estimate_rows(node: &Arc<dyn ExecutionPlan>) -> f64 {
    let node = original(&**node);
    if let Some(scan) = node.downcast_ref::<DataSourceExec>() {
        let statistics = scan.data_source().partition_statistics(None).ok();
        return statistics
            .and_then(|known| known.num_rows.get_value().copied())
            .map_or(UNKNOWN_ROWS, |rows| rows as f64);
    }
    if node.is::<ScalarSubqueryExec>() {
        return estimate_rows(node.children()[0]);
    }
    let inputs: Vec<f64> = node.children().into_iter().map(estimate_rows).collect();
    let hash_join = node.downcast_ref::<HashJoinExec>().map(HashJoinExec::join_type);
    let join_type =
        hash_join.or(node.downcast_ref::<NestedLoopJoinExec>().map(NestedLoopJoinExec::join_type));
    let rows = match (&inputs[..], join_type, node.downcast_ref::<AggregateExec>()) {
        ([], ..)
            if node.is::<PlaceholderRowExec>() || node.is::<EmptyExec>() || node.is::<WorkTableExec>() =>
        {
            1.0
        }
        ([], ..) => length_of_range(node).unwrap_or(UNKNOWN_ROWS),
        (&[left, right], Some(join_type), _) => join_rows(*join_type, left, right),
        (&[left, right], ..) if node.is::<CrossJoinExec>() => left * right,
        (_, _, Some(aggregate)) if aggregate.group_expr().is_empty() => 1.0,
        (&[input], _, Some(aggregate)) if *aggregate.mode() != AggregateMode::Partial => input / 2.0,
        (&[input], ..) if node.is::<FilterExec>() => input / 2.0,
        (&[input], ..) if node.is::<UnnestExec>() => input * UNKNOWN_ITEMS,
        _ => inputs.iter().sum(),
    };
    node.fetch().map_or(rows, |fetch| rows.min(fetch as f64))
}

fn length_of_range(node: &dyn ExecutionPlan) -> Option<f64> {
    length_of_series(&*node.downcast_ref::<LazyMemoryExec>()?.generators().first()?.read())
}

pub(crate) fn length_of_series(generator: &dyn LazyBatchGenerator) -> Option<f64> {
    let range = generator.as_any().downcast_ref::<GenericSeriesState<i64>>()?;
    Some(((*range.end() as f64 - *range.start() as f64) / *range.step() as f64).max(1.0))
}

/// Takes a join for a lookup, in which each row of the larger side finds one partner.
fn join_rows(join_type: JoinType, left: f64, right: f64) -> f64 {
    match join_type {
        JoinType::Inner | JoinType::Full => left.max(right),
        JoinType::Left | JoinType::LeftAnti | JoinType::LeftMark => left,
        JoinType::Right | JoinType::RightAnti | JoinType::RightMark => right,
        JoinType::LeftSemi | JoinType::RightSemi => left.min(right),
    }
}
