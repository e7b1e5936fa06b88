//! The functions by which `LEFT TEMPORAL JOIN` finds the gaps between a row's partners. SQL cannot call them.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, LazyLock};

use crate::common::portable;
use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, Int8Array, Int64Array, ListArray, UInt32Array, make_comparator,
};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::compute::{SortOptions, take};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Result;
use datafusion::logical_expr::expr::Unnest;
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{
    ColumnarValue, Expr, PartitionEvaluator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility, WindowUDF, WindowUDFImpl, create_udf,
};
use serde::{Deserialize, Serialize};

/// A number that no other row gets. Unlike `row_number`, it needs no single thread.
pub(crate) fn row_identity() -> Expr {
    ScalarUDF::from(RowIdentity(Signature::nullary(Volatility::Volatile))).call(Vec::new())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct RowIdentity(Signature);

impl ScalarUDFImpl for RowIdentity {
    fn name(&self) -> &str {
        "row_identity"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Int64)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        static NEXT: AtomicI64 = AtomicI64::new(0);
        let rows = call.number_rows as i64;
        let first = NEXT.fetch_add(rows, Ordering::Relaxed);
        Ok(ColumnarValue::Array(Arc::new(Int64Array::from_iter_values(first..first + rows))))
    }
}

/// A row with 0, after one with -1 if `before` is true, and before one with 1 if `after` is.
pub(crate) fn stretches(before: Expr, after: Expr) -> Expr {
    // Made once, since two would differ, and so would the plans that call them.
    static FUNCTION: LazyLock<ScalarUDF> = LazyLock::new(stretches_function);
    Expr::Unnest(Unnest::new(FUNCTION.call(vec![before, after])))
}

fn stretches_function() -> ScalarUDF {
    let element = || Arc::new(Field::new_list_field(DataType::Int8, true));
    let compute = move |arguments: &[ColumnarValue]| {
        let flags = ColumnarValue::values_to_arrays(arguments)?;
        let pairs = flags[0].as_boolean().iter().zip(flags[1].as_boolean());
        let spans =
            pairs.map(|(before, after)| -i8::from(before == Some(true))..1 + i8::from(after == Some(true)));
        let spans: Vec<_> = spans.collect();
        let offsets = OffsetBuffer::from_lengths(spans.iter().map(ExactSizeIterator::len));
        let values = Arc::new(Int8Array::from(spans.into_iter().flatten().collect::<Vec<_>>()));
        Ok(ColumnarValue::Array(Arc::new(ListArray::new(element(), offsets, values, None))))
    };
    let list = DataType::List(element());
    create_udf("stretches", vec![DataType::Boolean; 2], list, Volatility::Immutable, Arc::new(compute))
}

/// As `max` over the rows up to this one. Our window operator knows it, and computes many partitions at once.
pub(crate) fn greatest_so_far() -> Arc<WindowUDF> {
    static FUNCTION: LazyLock<Arc<WindowUDF>> =
        LazyLock::new(|| Arc::new(GreatestSoFar(Signature::any(1, Volatility::Immutable)).into()));
    FUNCTION.clone()
}

/// For each row of the partitions, which one has the greatest value so far.
pub(crate) fn greatest_rows(values: &ArrayRef, partitions: &[std::ops::Range<usize>]) -> Result<UInt32Array> {
    let compare = make_comparator(values, values, SortOptions { descending: false, nulls_first: true })?;
    let mut rows = Vec::with_capacity(values.len());
    for partition in partitions {
        let mut greatest = partition.start;
        for row in partition.clone() {
            if row > greatest && compare(row, greatest).is_gt() {
                greatest = row;
            }
            rows.push(greatest as u32);
        }
    }
    Ok(rows.into())
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct GreatestSoFar(#[serde(with = "portable::signature")] Signature);

impl WindowUDFImpl for GreatestSoFar {
    fn name(&self) -> &str {
        "greatest_so_far"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn partition_evaluator(&self, _: PartitionEvaluatorArgs) -> Result<Box<dyn PartitionEvaluator>> {
        Ok(Box::new(self.clone()))
    }

    fn field(&self, call: WindowUDFFieldArgs) -> Result<FieldRef> {
        Ok(Arc::new(Field::new(call.name(), call.input_fields()[0].data_type().clone(), true)))
    }
}

impl PartitionEvaluator for GreatestSoFar {
    fn evaluate_all(&mut self, values: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        Ok(take(&values[0], &greatest_rows(&values[0], std::slice::from_ref(&(0..rows)))?, None)?)
    }
}
