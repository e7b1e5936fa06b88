//! The values of placeholders, from the plain forms that `_values.py` has given them.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString};
use tpcdi_engine::arrow::datatypes::{DataType, Field};
use tpcdi_engine::datafusion::common::scalar::ScalarStructBuilder;
use tpcdi_engine::datafusion::logical_expr::type_coercion::binary::type_union_resolution;
use tpcdi_engine::{Params, ScalarValue, type_name};

use crate::errors::exception;

/// Takes a list, or a dict by name.
pub fn params(values: &Bound<'_, PyAny>) -> PyResult<Params> {
    match values.cast::<PyDict>() {
        Ok(named) => named.iter().try_fold(Params::new(), |params, (name, value)| {
            Ok(params.with(name.extract()?, scalar(&value)?))
        }),
        Err(_) => Ok(Params::by_position(scalars(values)?)),
    }
}

fn scalars(values: &Bound<'_, PyAny>) -> PyResult<Vec<ScalarValue>> {
    values.try_iter()?.map(|value| scalar(&value?)).collect()
}

fn scalar(value: &Bound<'_, PyAny>) -> PyResult<ScalarValue> {
    Ok(if value.is_none() {
        ScalarValue::Null
    } else if value.is_instance_of::<PyBool>() {
        value.extract::<bool>()?.into()
    } else if value.is_instance_of::<PyInt>() {
        value.extract::<i64>()?.into()
    } else if value.is_instance_of::<PyFloat>() {
        value.extract::<f64>()?.into()
    } else if let Ok(text) = value.cast::<PyString>() {
        text.to_str().map_err(|cause| exception("DataError", cause))?.into()
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        ScalarValue::Binary(Some(bytes.as_bytes().into()))
    } else if value.is_instance_of::<PyList>() {
        list(scalars(value)?)?
    } else if let Ok(fields) = value.cast::<PyDict>() {
        let add = |record: ScalarStructBuilder, (name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
            let value = scalar(&value)?;
            PyResult::Ok(
                record.with_scalar(Field::new(name.extract::<String>()?, value.data_type(), true), value),
            )
        };
        fields
            .iter()
            .try_fold(ScalarStructBuilder::new(), add)?
            .build()
            .map_err(|cause| exception("DataError", cause))?
    } else {
        tagged(value)?
    })
}

/// A tuple of a kind and its numbers.
fn tagged(value: &Bound<'_, PyAny>) -> PyResult<ScalarValue> {
    let (first, part) = (value.get_item(1)?, |at: usize| value.get_item(at));
    Ok(match value.get_item(0)?.extract::<&str>()? {
        "date" => ScalarValue::Date32(Some(first.extract()?)),
        "time" => ScalarValue::Time64Microsecond(Some(first.extract()?)),
        "timestamp" => ScalarValue::TimestampMicrosecond(Some(first.extract()?), None),
        "instant" => ScalarValue::TimestampMicrosecond(Some(first.extract()?), Some("+00:00".into())),
        "interval" => {
            ScalarValue::new_interval_mdn(first.extract()?, part(2)?.extract()?, part(3)?.extract()?)
        }
        _ => ScalarValue::Decimal128(Some(first.extract()?), part(2)?.extract()?, part(3)?.extract()?),
    })
}

fn list(values: Vec<ScalarValue>) -> PyResult<ScalarValue> {
    let mut kinds: Vec<_> =
        values.iter().map(ScalarValue::data_type).filter(|kind| !kind.is_null()).collect();
    kinds.dedup();
    let leaves = || kinds.iter().map(innermost).filter(|kind| !kind.is_null());
    let is_mixed = leaves().any(DataType::is_string) && !leaves().all(DataType::is_string);
    let common = if kinds.is_empty() {
        Some(DataType::Null)
    } else {
        type_union_resolution(&kinds).filter(|_| !is_mixed)
    };
    let mixed = || {
        let names: Vec<_> = kinds.iter().take(2).map(type_name).collect();
        exception("DataError", format!("a list has values of several types, such as {}", names.join(" and ")))
    };
    let common = common.ok_or_else(mixed)?;
    let values = values
        .iter()
        .map(|value| value.cast_to(&common).map_err(|_| mixed()))
        .collect::<PyResult<Vec<_>>>()?;
    Ok(ScalarValue::List(ScalarValue::new_list_nullable(&values, &common)))
}

fn innermost(kind: &DataType) -> &DataType {
    if let DataType::List(element) = kind { innermost(element.data_type()) } else { kind }
}
