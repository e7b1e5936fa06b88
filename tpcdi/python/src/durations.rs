//! pandas and Polars know durations, and no intervals.

use std::sync::Arc;

use tpcdi_engine::arrow::array::{ArrayRef, AsArray, DurationMicrosecondArray, RecordBatch};
use tpcdi_engine::arrow::datatypes::{
    DataType, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit, Schema, SchemaRef, TimeUnit,
};
use tpcdi_engine::arrow::error::ArrowError;

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// A column of intervals becomes one of durations unless a value has months.
pub fn with_durations(
    schema: &SchemaRef,
    batches: Vec<RecordBatch>,
) -> Result<(SchemaRef, Vec<RecordBatch>), ArrowError> {
    let mut fields = schema.fields().to_vec();
    let mut columns: Vec<_> = batches.into_iter().map(|batch| batch.into_parts().1).collect();
    for (at, field) in fields.iter_mut().enumerate() {
        if *field.data_type() == DataType::Interval(IntervalUnit::MonthDayNano)
            && let Some(all) = columns.iter().map(|batch| durations(&batch[at])).collect::<Option<Vec<_>>>()
        {
            columns.iter_mut().zip(all).for_each(|(batch, own)| batch[at] = own);
            *field =
                Arc::new(field.as_ref().clone().with_data_type(DataType::Duration(TimeUnit::Microsecond)));
        }
    }
    let schema = Arc::new(Schema::new(fields));
    let batches = columns.into_iter().map(|batch| RecordBatch::try_new(schema.clone(), batch));
    Ok((schema.clone(), batches.collect::<Result<_, _>>()?))
}

pub fn has_intervals(kind: &DataType) -> bool {
    match kind {
        DataType::List(element) | DataType::LargeList(element) => has_intervals(element.data_type()),
        DataType::Struct(fields) => fields.iter().any(|field| has_intervals(field.data_type())),
        _ => matches!(kind, DataType::Interval(_)),
    }
}

fn durations(intervals: &ArrayRef) -> Option<ArrayRef> {
    let micros = |IntervalMonthDayNano { months, days, nanoseconds }| {
        let micros = i64::from(days).checked_mul(MICROS_PER_DAY)?.checked_add(nanoseconds / 1000)?;
        (months == 0 && nanoseconds % 1000 == 0).then_some(Some(micros))
    };
    let intervals = intervals.as_primitive::<IntervalMonthDayNanoType>().iter();
    let all: Option<DurationMicrosecondArray> = intervals.map(|it| it.map_or(Some(None), micros)).collect();
    Some(Arc::new(all?))
}
