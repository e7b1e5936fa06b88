//! `generate_series` and `range` over dates and timestamps, in microseconds.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayBuilder, ArrayRef, AsArray, ListBuilder, TimestampMicrosecondArray,
    TimestampMicrosecondBuilder,
};
use datafusion::arrow::datatypes::{
    DataType, Field, IntervalMonthDayNano, IntervalMonthDayNanoType, Schema, SchemaRef,
    TimestampMicrosecondType,
};
use datafusion::catalog::{TableFunction, TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::{Result as PlanResult, ScalarValue, exec_err, plan_err};
use datafusion::logical_expr::{ColumnarValue, Expr, ScalarFunctionArgs};
use serde::{Deserialize, Serialize};

use super::common_type::merged_type;
use super::moments::{add_months, fixed_length};
use crate::common::portable;
use crate::common::{
    BATCH_ROWS, Batches, INTERVAL, OnFailure, Piece, Request, Result, Source, SourceTable, TIMESTAMP, cast,
};

pub(super) fn extend_to_all_dates(functions: &mut HashMap<String, Arc<TableFunction>>) {
    for (name, includes_end) in [("generate_series", true), ("range", false)] {
        if let Some(function) = functions.get_mut(name) {
            let extended = Arc::new(SeriesFunction { stock: function.clone(), includes_end });
            *function = Arc::new(TableFunction::new(name.into(), extended));
        }
    }
}

#[derive(Debug)]
struct SeriesFunction {
    stock: Arc<TableFunction>,
    includes_end: bool,
}

impl TableFunctionImpl for SeriesFunction {
    fn call_with_args(&self, args: TableFunctionArgs) -> PlanResult<Arc<dyn TableProvider>> {
        let [Expr::Literal(start, _), Expr::Literal(end, _), Expr::Literal(step, _)] = args.exprs() else {
            return self.stock.create_table_provider_with_args(args);
        };
        let kind = merged_type(&[start.data_type(), end.data_type(), TIMESTAMP]);
        let Some(kind) = kind.filter(|_| !step.data_type().is_numeric()) else {
            return self.stock.create_table_provider_with_args(args);
        };
        let micros = |bound: &ScalarValue| -> PlanResult<Option<i64>> {
            let bound = cast(&bound.to_array()?, &kind, OnFailure::Error)?;
            Ok(bound.as_primitive::<TimestampMicrosecondType>().iter().flatten().next())
        };
        let steps = match (micros(start)?, micros(end)?, step.cast_to(&INTERVAL)?) {
            (Some(start), Some(end), ScalarValue::IntervalMonthDayNano(Some(step))) => {
                Some(Steps::new(start, end, step, self.includes_end)?)
            }
            _ => None,
        };
        Ok(Arc::new(SourceTable(Arc::new(Series { name: self.stock.name().into(), kind, steps }))))
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Steps {
    start: i64,
    /// Inclusive.
    last: i64,
    months: i64,
    micros: i64,
}

impl Steps {
    fn new(start: i64, end: i64, step: IntervalMonthDayNano, includes_end: bool) -> PlanResult<Self> {
        let months = i64::from(step.months);
        let direction = |micros: i64| (months.signum() + micros.signum()).signum();
        let Some(micros) = fixed_length(step).filter(|&micros| direction(micros) != 0) else {
            return plan_err!(
                "the step of a series must go either forwards or backwards, within the calendar"
            );
        };
        let last = if includes_end { end } else { end.saturating_sub(direction(micros)) };
        Ok(Self { start, last, months, micros })
    }

    /// Counted from the start, so that a short month does not pull the later ones back.
    fn nth(self, n: i64) -> Option<i64> {
        let at =
            add_months(self.start, self.months.checked_mul(n)?)?.checked_add(self.micros.checked_mul(n)?)?;
        let forwards = self.months > 0 || self.micros > 0;
        (if forwards { at <= self.last } else { at >= self.last }).then_some(at)
    }
}

/// The form that gives a list for each row.
pub(super) fn lists(args: &ScalarFunctionArgs, includes_end: bool) -> PlanResult<ColumnarValue> {
    const MAX_ELEMENTS: usize = 100_000_000;
    let columns = ColumnarValue::values_to_arrays(&args.args)?;
    let [starts, ends] = [0, 1].map(|bound| columns[bound].as_primitive::<TimestampMicrosecondType>());
    let moments = TimestampMicrosecondBuilder::new().with_data_type(starts.data_type().clone());
    let mut lists = ListBuilder::new(moments);
    for ((start, end), step) in
        starts.iter().zip(ends).zip(columns[2].as_primitive::<IntervalMonthDayNanoType>())
    {
        let steps =
            start.zip(end).zip(step).map(|((start, end), step)| Steps::new(start, end, step, includes_end));
        let steps = steps.transpose()?;
        if steps.is_some_and(|steps| steps.nth((MAX_ELEMENTS - lists.values().len()) as i64).is_some()) {
            return exec_err!("the series have more than {MAX_ELEMENTS} elements");
        }
        lists.append_option(steps.map(|steps| (0..).map_while(move |n| steps.nth(n)).map(Some)));
    }
    Ok(ColumnarValue::Array(Arc::new(lists.finish())))
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Series {
    name: String,
    #[serde(with = "portable::as_text")]
    kind: DataType,
    /// `None` if an argument is NULL.
    steps: Option<Steps>,
}

impl Source for Series {
    fn recipe(&self) -> Option<portable::Recipe> {
        portable::pack(self).map(portable::Recipe::Series)
    }

    fn name(&self) -> String {
        self.name.clone()
    }

    fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(vec![Field::new("value", self.kind.clone(), false)]))
    }

    fn rows(&self) -> Precision<usize> {
        Precision::Absent
    }

    fn part_sizes(&self) -> Vec<u64> {
        vec![1]
    }

    fn least_share(&self) -> u64 {
        1
    }

    fn read(self: Arc<Self>, _: Piece, request: Arc<Request>) -> Result<Batches> {
        let steps = self.steps;
        let mut moments = (0..).map_while(move |n| steps?.nth(n)).fuse();
        Ok(Box::new(std::iter::from_fn(move || {
            let batch: Vec<_> = moments.by_ref().take(BATCH_ROWS).collect();
            let rows = batch.len();
            let column: ArrayRef =
                Arc::new(TimestampMicrosecondArray::from(batch).with_data_type(self.kind.clone()));
            (rows > 0).then(|| request.batch(vec![column; request.columns.len()], rows))
        })))
    }
}
