//! `list_first_difference`.

use std::ops::Range;
use std::sync::LazyLock;

use datafusion::arrow::array::{Array, ArrayRef, ListArray, UInt32Array, make_comparator};
use datafusion::arrow::compute::{SortOptions, take};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::cast::as_list_array;
use datafusion::common::utils::{normalize_float_zero, take_function_args};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::scalar_doc_sections::DOC_SECTION_ARRAY;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility,
};

use super::element_type::{common_type, element_type};
use crate::manual::Manual;

static MANUAL: LazyLock<Documentation> = LazyLock::new(|| {
    Documentation::from(Manual {
        section: DOC_SECTION_ARRAY,
        syntax: "list_first_difference(a, b)",
        description: "Returns the first element of `a` that `b` does not have at the same position, or NULL \
            if there is none. Two NULL elements are equal, and a NULL list counts as empty.",
        arguments: &[("a", "The list that the result comes from."), ("b", "A list of the same type family.")],
        example: "SELECT list_first_difference(list(4, 8), list(4, 6))",
        result: "8",
    })
});

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct ListFirstDifference {
    signature: Signature,
}

impl ListFirstDifference {
    pub fn new() -> Self {
        Self { signature: Signature::user_defined(Volatility::Immutable) }
    }
}

impl ScalarUDFImpl for ListFirstDifference {
    fn name(&self) -> &str {
        "list_first_difference"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, arg_types: &[DataType]) -> Result<Vec<DataType>> {
        Ok(vec![DataType::new_list(self.return_type(arg_types)?, true); 2])
    }

    fn return_type(&self, arg_types: &[DataType]) -> Result<DataType> {
        let [a, b] = take_function_args(self.name(), arg_types)?;
        let a = element_type(self.name(), a)?;
        let b = element_type(self.name(), b)?;
        common_type([a, b]).map_or_else(|| plan_err!("{} cannot compare {a} with {b}", self.name()), Ok)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let [a, b] = take_function_args(self.name(), ColumnarValue::values_to_arrays(&args.args)?)?;
        first_differences(as_list_array(&a)?, as_list_array(&b)?).map(ColumnarValue::Array)
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&MANUAL)
    }
}

fn first_differences(a: &ListArray, b: &ListArray) -> Result<ArrayRef> {
    let a_values = normalize_float_zero(a.values());
    let b_values = normalize_float_zero(b.values());
    let compare = make_comparator(&a_values, &b_values, SortOptions::default())?;
    let first_difference = |row| {
        let mut others = elements(b, row);
        let found =
            elements(a, row).find(|&own| others.next().is_none_or(|other| compare(own, other).is_ne()));
        found.map(|index| index as u32)
    };
    Ok(take(a.values(), &(0..a.len()).map(first_difference).collect::<UInt32Array>(), None)?)
}

/// Where a row's elements are in the list's values. A NULL row may cover values, but has no elements.
fn elements(lists: &ListArray, row: usize) -> Range<usize> {
    let offsets = lists.value_offsets();
    if lists.is_null(row) { 0..0 } else { offsets[row] as usize..offsets[row + 1] as usize }
}
