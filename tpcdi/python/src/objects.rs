//! From Arrow's values to Python's.

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use tpcdi_engine::arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, RecordBatch};
use tpcdi_engine::arrow::compute::{CastOptions, cast_with_options};
use tpcdi_engine::arrow::datatypes::{self as types, DataType, IntervalMonthDayNano, IntervalUnit, TimeUnit};

use crate::errors::exception;

type Objects<'py> = PyResult<Vec<Bound<'py, PyAny>>>;

pub fn tuples<'py>(py: Python<'py>, batch: &RecordBatch) -> PyResult<Vec<Bound<'py, PyTuple>>> {
    let mut columns = Vec::new();
    for (values, field) in batch.columns().iter().zip(batch.schema_ref().fields()) {
        let named = |cause: PyErr| match cause.is_instance_of::<pyo3::exceptions::PyException>(py) {
            true => exception(
                "DataError",
                format!("column {} has a value that Python cannot hold: {}", field.name(), cause.value(py)),
            ),
            false => cause,
        };
        columns.push(objects(py, values).map_err(named)?);
    }
    (0..batch.num_rows()).map(|row| PyTuple::new(py, columns.iter().map(|column| &column[row]))).collect()
}

fn cast(values: &dyn Array, kind: DataType) -> PyResult<ArrayRef> {
    let options = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(values, &kind, &options).map_err(|cause| PyValueError::new_err(cause.to_string()))
}

fn each<'py, T: IntoPyObject<'py>>(
    py: Python<'py>,
    values: impl IntoIterator<Item = Option<T>>,
) -> Objects<'py> {
    values.into_iter().map(|value| value.into_bound_py_any(py)).collect()
}

/// `convert` gives `None` for a value that is out of range.
fn primitives<'py, T: ArrowPrimitiveType, V: IntoPyObject<'py>>(
    py: Python<'py>,
    values: &dyn Array,
    convert: impl Fn(T::Native) -> Option<V>,
) -> Objects<'py> {
    let values = if *values.data_type() == T::DATA_TYPE {
        values.slice(0, values.len())
    } else {
        cast(values, T::DATA_TYPE)?
    };
    let checked = |value| convert(value).ok_or_else(|| PyValueError::new_err("it is out of range"));
    values
        .as_primitive::<T>()
        .iter()
        .map(|value| value.map(checked).transpose()?.into_bound_py_any(py))
        .collect()
}

fn objects<'py>(py: Python<'py>, values: &dyn Array) -> Objects<'py> {
    use DataType as T;
    let or_none = |row: usize, object: &dyn Fn() -> PyResult<Bound<'py, PyAny>>| match values.is_valid(row) {
        true => object(),
        false => Ok(py.None().into_bound(py)),
    };
    match values.data_type() {
        T::Null => Ok(vec![py.None().into_bound(py); values.len()]),
        T::Boolean => each(py, values.as_boolean()),
        T::UInt64 => primitives::<types::UInt64Type, _>(py, values, Some),
        kind if kind.is_integer() => primitives::<types::Int64Type, _>(py, values, Some),
        kind if kind.is_floating() => primitives::<types::Float64Type, _>(py, values, Some),
        kind if kind.is_decimal() => {
            let (decimal, texts) = (py.import("decimal")?.getattr("Decimal")?, cast(values, T::Utf8)?);
            (0..values.len())
                .map(|row| or_none(row, &|| decimal.call1((texts.as_string::<i32>().value(row),))))
                .collect()
        }
        T::Binary | T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => {
            each(py, cast(values, T::LargeBinary)?.as_binary::<i64>())
        }
        T::Date32 | T::Date64 => primitives::<types::Date32Type, _>(py, values, NaiveDate::from_epoch_days),
        T::Time32(_) | T::Time64(_) => primitives::<types::Time64MicrosecondType, _>(py, values, |micros| {
            Some(NaiveTime::MIN + TimeDelta::microseconds(micros))
        }),
        T::Timestamp(_, None) => primitives::<types::TimestampMicrosecondType, _>(py, values, |micros| {
            DateTime::from_timestamp_micros(micros).map(|moment| moment.naive_utc())
        }),
        T::Timestamp(_, zone) => {
            let instants = cast(values, T::Timestamp(TimeUnit::Microsecond, zone.clone()))?;
            primitives::<types::Int64Type, _>(py, &instants, DateTime::from_timestamp_micros)
        }
        T::Duration(_) => primitives::<types::DurationMicrosecondType, _>(py, values, |micros| {
            Some(TimeDelta::microseconds(micros))
        }),
        T::Interval(_) => {
            let spans = cast(values, T::Interval(IntervalUnit::MonthDayNano))?;
            let spans = spans.as_primitive::<types::IntervalMonthDayNanoType>();
            (0..values.len()).map(|row| or_none(row, &|| interval(py, spans.value(row)))).collect()
        }
        T::List(_) => {
            let lists = values.as_list::<i32>();
            (0..values.len())
                .map(|row| or_none(row, &|| Ok(PyList::new(py, objects(py, &lists.value(row))?)?.into_any())))
                .collect()
        }
        T::LargeList(element) | T::FixedSizeList(element, _) => {
            objects(py, &cast(values, T::List(element.clone()))?)
        }
        T::Struct(fields) => {
            let members = values.as_struct().columns().iter().map(|member| objects(py, member));
            let members = members.collect::<PyResult<Vec<_>>>()?;
            let record = |row: usize| {
                dict(py, fields.iter().zip(&members).map(|(field, member)| (field.name(), &member[row])))
            };
            (0..values.len()).map(|row| or_none(row, &|| record(row))).collect()
        }
        T::Map(..) => {
            let entries = |row: usize| {
                let entries = values.as_map().value(row);
                dict(py, objects(py, entries.column(0))?.iter().zip(&objects(py, entries.column(1))?))
            };
            (0..values.len()).map(|row| or_none(row, &|| entries(row))).collect()
        }
        T::Dictionary(_, kind) => objects(py, &cast(values, DataType::clone(kind))?),
        _ => each(py, cast(values, T::Utf8View)?.as_string_view()),
    }
}

fn dict<'a, 'py: 'a, K: IntoPyObject<'py>>(
    py: Python<'py>,
    mut entries: impl Iterator<Item = (K, &'a Bound<'py, PyAny>)>,
) -> PyResult<Bound<'py, PyAny>> {
    let dict = PyDict::new(py);
    entries.try_for_each(|(key, value)| dict.set_item(key, value)).map(|()| dict.into_any())
}

/// A `timedelta` has no months.
fn interval(
    py: Python<'_>,
    IntervalMonthDayNano { months, days, nanoseconds }: IntervalMonthDayNano,
) -> PyResult<Bound<'_, PyAny>> {
    if months == 0 && nanoseconds % 1000 == 0 {
        return (TimeDelta::days(days.into()) + TimeDelta::nanoseconds(nanoseconds)).into_bound_py_any(py);
    }
    py.import("tpcdi._values")?.call_method1("Interval", (months, days, nanoseconds))
}
