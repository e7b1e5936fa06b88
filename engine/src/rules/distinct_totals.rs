//! Computes `count`, `sum` and `avg` with `DISTINCT` by grouping twice, first by the value too. A grouping spills, and all
//! threads share it, where an accumulator holds all values of its group.
//!
//! If the calls differ, each row is copied for each value and for the other calls, and a copy has NULL for all but its own.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::common::tree_node::Transformed;
use datafusion::common::{Column, DFSchema, JoinType, Result};
use datafusion::datasource::source_as_provider;
use datafusion::functions_aggregate::first_last::first_value_udaf;
use datafusion::functions_table::generate_series::GenerateSeriesTable;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{
    Aggregate, Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, Projection, TableScan, lit,
};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use super::decorrelate::{case, or_empty_result};
use crate::common::{BATCH_ROWS, SourceTable, Tuning};
use crate::operators::length_of_series;

/// These pass over NULL, and keep nothing of their values.
const TOTALS: [&str; 5] = ["avg", "checked_sum", "count", "exact_avg", "sum"];
/// What an accumulator takes for a value, beside its text.
const ENTRY_BYTES: usize = 48;
/// Capitals keep our names apart from users'.
const COPY: &str = "COPY";

#[derive(Debug)]
pub(super) struct GroupTwice(pub Tuning);

impl OptimizerRule for GroupTwice {
    fn name(&self) -> &str {
        "group_twice"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Aggregate(aggregate) = &plan else { return Ok(Transformed::no(plan)) };
        match Calls::of(aggregate).filter(|calls| self.pays(aggregate, calls)) {
            Some(calls) => group_twice(aggregate, &calls).map(Transformed::yes),
            None => Ok(Transformed::no(plan)),
        }
    }
}

impl GroupTwice {
    /// Accumulators are faster while they fit, but for one alone, whose parts a single thread would merge.
    fn pays(&self, aggregate: &Aggregate, calls: &Calls) -> bool {
        let mut room = self.0.anywhere(self.0.threads).planned_memory() / 4;
        if aggregate.group_expr.is_empty() && calls.copies() == 1 {
            room = room.min(BATCH_ROWS * ENTRY_BYTES / self.0.magnification());
        }
        most_bytes(&aggregate.input) * calls.values.len() as f64 > room as f64
    }
}

/// What it would take to hold a value of each row, though no filter ruled out any.
fn most_bytes(plan: &LogicalPlan) -> f64 {
    let inputs = || plan.inputs().into_iter().map(most_bytes);
    match plan {
        LogicalPlan::TableScan(scan) => scanned_bytes(scan).unwrap_or(f64::INFINITY),
        LogicalPlan::Values(rows) => (rows.values.len() * ENTRY_BYTES) as f64,
        LogicalPlan::EmptyRelation(_) => ENTRY_BYTES as f64,
        LogicalPlan::Aggregate(totals) if totals.group_expr.is_empty() => ENTRY_BYTES as f64,
        LogicalPlan::Unnest(_) | LogicalPlan::RecursiveQuery(_) => f64::INFINITY,
        LogicalPlan::Join(join)
            if join.on.is_empty() && (join.join_type == JoinType::Inner || join.join_type.is_outer()) =>
        {
            inputs().product::<f64>() / ENTRY_BYTES as f64
        }
        _ => inputs().sum(),
    }
}

fn scanned_bytes(scan: &TableScan) -> Option<f64> {
    let provider = source_as_provider(&scan.source).ok()?;
    if let Some(series) = provider.downcast_ref::<GenerateSeriesTable>() {
        return Some(length_of_series(&*series.as_generator(1).ok()?.read())? * ENTRY_BYTES as f64);
    }
    let SourceTable(source) = provider.downcast_ref()?;
    let row_bytes = ENTRY_BYTES + source.row_bytes(scan.projection.as_deref().unwrap_or_default());
    Some((*source.rows().get_value()?).max(1) as f64 * row_bytes as f64)
}

/// An argument under `DISTINCT`, and its call's filter.
type Value<'a> = (&'a Expr, Option<&'a Expr>);

struct Calls<'a> {
    /// Each with the position of its value, if it is a distinct total.
    all: Vec<(&'a AggregateFunction, Option<usize>)>,
    values: Vec<Value<'a>>,
}

impl<'a> Calls<'a> {
    fn of(aggregate: &'a Aggregate) -> Option<Self> {
        let mut calls = Self { all: Vec::new(), values: Vec::new() };
        for mut call in &aggregate.aggr_expr {
            while let Expr::Alias(alias) = call {
                call = &alias.expr;
            }
            let Expr::AggregateFunction(call) = call else { return None };
            let position = value_of(call, aggregate.input.schema()).map(|value| {
                calls.values.iter().position(|known| *known == value).unwrap_or_else(|| {
                    calls.values.push(value);
                    calls.values.len() - 1
                })
            });
            calls.all.push((call, position));
        }
        // The copies of a row would draw different keys.
        let is_plain =
            |key: &Expr| !matches!(key, Expr::GroupingSet(_)) && (calls.copies() == 1 || !key.is_volatile());
        let has_each = aggregate.schema.fields().len() == aggregate.group_expr.len() + calls.all.len();
        (!calls.values.is_empty() && has_each && aggregate.group_expr.iter().all(is_plain)).then_some(calls)
    }

    fn copies(&self) -> usize {
        self.values.len() + usize::from(self.all.iter().any(|(_, value)| value.is_none()))
    }
}

fn value_of<'a>(call: &'a AggregateFunction, input: &DFSchema) -> Option<Value<'a>> {
    let [value] = &call.params.args[..] else { return None };
    let can_be_key =
        |kind: DataType| !kind.is_null() && RowConverter::supports_fields(&[SortField::new(kind)]);
    let is_total =
        call.params.distinct && call.params.order_by.is_empty() && TOTALS.contains(&call.func.name());
    (is_total && value.get_type(input).is_ok_and(can_be_key))
        .then_some((value, call.params.filter.as_deref()))
}

fn column(name: impl Into<String>) -> Expr {
    Expr::Column(Column::new_unqualified(name))
}

fn group_twice(aggregate: &Aggregate, calls: &Calls) -> Result<LogicalPlan> {
    let key_name = |position: usize| format!("KEY {position}");
    let value_name = |position: usize| format!("VALUE {position}");
    let has_copies = calls.copies() > 1;
    let only_in = |copy: usize, filter: Option<&Expr>| {
        conjunction(has_copies.then(|| column(COPY).eq(lit(copy as u32))).into_iter().chain(filter.cloned()))
    };

    let keys =
        aggregate.group_expr.iter().zip(0..).map(|(key, at)| key.clone().unalias().alias(key_name(at)));
    let values = calls.values.iter().zip(0..).map(|(&(value, filter), at)| {
        let masked = only_in(at, filter).map(|wanted| case(vec![(wanted, value.clone())], None));
        masked.unwrap_or_else(|| value.clone().unalias()).alias(value_name(at))
    });
    let first_keys = keys.chain(has_copies.then(|| column(COPY))).chain(values).collect();
    let (mut first_calls, mut last_calls) = (Vec::new(), Vec::new());
    for (&(call, value), at) in calls.all.iter().zip(0..) {
        let (function, argument, filter) = match value {
            Some(value) => (call.func.clone(), value_name(value), None),
            None => {
                let (mut early, name) = (call.clone(), format!("EARLY {at}"));
                early.params.filter =
                    only_in(calls.values.len(), call.params.filter.as_deref()).map(Box::new);
                first_calls.push(Expr::AggregateFunction(early).alias(&name));
                (first_value_udaf(), name, only_in(calls.values.len(), None).map(Box::new))
            }
        };
        let last =
            AggregateFunction::new_udf(function, vec![column(argument)], false, filter, Vec::new(), None);
        last_calls.push(Expr::AggregateFunction(last).alias(format!("RESULT {at}")));
    }

    let input = if has_copies { copied(&aggregate.input, calls.copies())? } else { aggregate.input.clone() };
    let first = LogicalPlan::Aggregate(Aggregate::try_new(input, first_keys, first_calls)?);
    let last_keys = (0..aggregate.group_expr.len()).map(key_name).map(column).collect();
    let last = LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(first), last_keys, last_calls)?);
    under_names_of(aggregate, calls, last)
}

fn copied(rows: &Arc<LogicalPlan>, copies: usize) -> Result<Arc<LogicalPlan>> {
    let numbers = LogicalPlanBuilder::values((0..copies as u32).map(|copy| vec![lit(copy)]).collect())?;
    let number = Expr::from(numbers.schema().qualified_field(0)).alias(COPY);
    Ok(Arc::new(numbers.project([number])?.cross_join(LogicalPlan::clone(rows))?.build()?))
}

fn under_names_of(aggregate: &Aggregate, calls: &Calls, results: LogicalPlan) -> Result<LogicalPlan> {
    let named = |(at, result): (usize, Column)| {
        let (table, field) = aggregate.schema.qualified_field(at);
        let mut result = Expr::from(result);
        // If no row comes, the other calls have no copy to take their result from.
        if aggregate.group_expr.is_empty() && calls.all[at].1.is_none() {
            result = or_empty_result(result, &aggregate.aggr_expr[at], field.data_type())?;
        }
        Ok(result.alias_qualified(table.cloned(), field.name()))
    };
    let columns = results.schema().columns().into_iter().enumerate().map(named);
    Projection::try_new(columns.collect::<Result<_>>()?, Arc::new(results)).map(LogicalPlan::Projection)
}
