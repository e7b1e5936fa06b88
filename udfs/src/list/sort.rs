//! `list_sort_asc_null_last`.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{Array, ListArray, UInt32Array, make_comparator};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::compute::{SortOptions, take};
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::Result;
use datafusion::common::cast::as_list_array;
use datafusion::common::utils::take_function_args;
use datafusion::logical_expr::scalar_doc_sections::DOC_SECTION_ARRAY;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility,
};

use super::element_type::element_type;
use crate::manual::Manual;

static MANUAL: LazyLock<Documentation> = LazyLock::new(|| {
    Documentation::from(Manual {
        section: DOC_SECTION_ARRAY,
        syntax: "list_sort_asc_null_last(list)",
        description: "Sorts a list in ascending order, with NULLs last and duplicates kept. NULL gives NULL.",
        arguments: &[("list", "The list to sort.")],
        example: "SELECT list_sort_asc_null_last(list(7, NULL, 2, 7))",
        result: "[2, 7, 7, NULL]",
    })
});

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct ListSortAscNullLast {
    signature: Signature,
}

impl ListSortAscNullLast {
    pub fn new() -> Self {
        Self { signature: Signature::user_defined(Volatility::Immutable) }
    }
}

impl ScalarUDFImpl for ListSortAscNullLast {
    fn name(&self) -> &str {
        "list_sort_asc_null_last"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, arg_types: &[DataType]) -> Result<Vec<DataType>> {
        Ok(vec![self.return_type(arg_types)?])
    }

    fn return_type(&self, arg_types: &[DataType]) -> Result<DataType> {
        let [list] = take_function_args(self.name(), arg_types)?;
        Ok(DataType::new_list(element_type(self.name(), list)?.clone(), true))
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let [lists] = take_function_args(self.name(), ColumnarValue::values_to_arrays(&args.args)?)?;
        Ok(ColumnarValue::Array(Arc::new(sort_each(as_list_array(&lists)?)?)))
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&MANUAL)
    }
}

/// Sorts the positions of each row's elements, then moves all values at once.
fn sort_each(lists: &ListArray) -> Result<ListArray> {
    let values = lists.values();
    let compare = make_comparator(values, values, SortOptions { descending: false, nulls_first: false })?;
    let mut order = Vec::new();
    for bounds in lists.value_offsets().windows(2) {
        let start = order.len();
        order.extend(bounds[0] as u32..bounds[1] as u32);
        order[start..].sort_unstable_by(|&a, &b| compare(a as usize, b as usize));
    }
    Ok(ListArray::try_new(
        Arc::new(Field::new_list_field(lists.value_type(), true)),
        OffsetBuffer::from_lengths(lists.offsets().lengths()),
        take(values, &UInt32Array::from(order), None)?,
        lists.nulls().cloned(),
    )?)
}
