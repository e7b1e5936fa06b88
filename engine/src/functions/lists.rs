//! Functions of lists, where the stock ones lose a NULL, digits or time.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt64Builder};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::{cast, partition};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF};

use super::outcome::Outcome;
use super::quotients::MAX_DIGITS;
use super::total::{Total, for_each_value};

/// Runs a test of two lists, and makes it NULL where either is.
pub(super) fn test_unless_null(stock: &ScalarUDF, mut args: ScalarFunctionArgs) -> Result<ColumnarValue> {
    let rows = args.number_rows;
    let lists = args.args.iter().map(|list| list.to_array(rows)).collect::<Result<Vec<_>>>()?;
    let nulls = NullBuffer::union(lists[0].logical_nulls().as_ref(), lists[1].logical_nulls().as_ref());
    args.args = lists.into_iter().map(ColumnarValue::Array).collect();
    let verdicts = stock.inner().invoke_with_args(args)?.into_array(rows)?;
    Ok(ColumnarValue::Array(Arc::new(BooleanArray::new(verdicts.as_boolean().values().clone(), nulls))))
}

/// Stock copies a constant list for each row. Text such as a file's name stays the same for many.
pub(super) fn search_once_for_each_run(stock: &ScalarUDF, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
    let (items, texts) = match &args.args[..] {
        [ColumnarValue::Scalar(ScalarValue::List(list)), ColumnarValue::Array(texts)]
            if texts.data_type().is_string() && list.is_valid(0) =>
        {
            (cast(&list.value(0), &DataType::Utf8View)?, cast(texts, &DataType::Utf8View)?)
        }
        _ => return stock.inner().invoke_with_args(args),
    };
    let mut positions = UInt64Builder::with_capacity(texts.len());
    for run in partition(std::slice::from_ref(&texts))?.ranges() {
        let text = texts.is_valid(run.start).then(|| texts.as_string_view().value(run.start));
        match items.as_string_view().iter().position(|item| item == text) {
            Some(position) => positions.append_value_n(position as u64 + 1, run.len()),
            None => positions.append_nulls(run.len()),
        }
    }
    Ok(ColumnarValue::Array(Arc::new(positions.finish())))
}

/// The type of the sum of a list of integers or decimals.
pub(super) fn exact_sum_type(list: &DataType) -> Option<DataType> {
    let DataType::List(element) = list else { return None };
    match element.data_type() {
        DataType::Decimal128(_, places) => Some(DataType::Decimal128(MAX_DIGITS, *places)),
        kind if kind.is_signed_integer() => Some(DataType::Int64),
        kind => kind.is_unsigned_integer().then_some(DataType::UInt64),
    }
}

/// The elements have the type of the sum.
pub(super) fn sum(lists: &ArrayRef, result: &DataType) -> Result<ColumnarValue> {
    let total = |list: Option<ArrayRef>| {
        let mut total = Total::default();
        list.inspect(|list| for_each_value(list, None, |_, value| total.add(value)));
        total
    };
    let totals: Vec<_> = lists.as_list::<i32>().iter().map(total).collect();
    Outcome { result: result.clone(), extra_places: None }.of(&totals).map(ColumnarValue::Array)
}
