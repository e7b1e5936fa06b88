//! `list`: a list of its arguments, or a struct if they are of several type families.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{Array, ArrayRef, ListArray, StructArray, new_empty_array};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::compute::interleave;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, exec_err, internal_err};
use datafusion::logical_expr::scalar_doc_sections::DOC_SECTION_ARRAY;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDFImpl, Signature, TypeSignature, Volatility,
};

use super::element_type::common_type;
use crate::manual::Manual;

static MANUAL: LazyLock<Documentation> = LazyLock::new(|| {
    Documentation::from(Manual {
        section: DOC_SECTION_ARRAY,
        syntax: "list(value, ...)",
        description: "Returns its arguments as a list, in order and with their NULLs. Values of one family \
            (integers, decimals, floats, text, dates, or timestamps of one zone) are widened to a common \
            type. Any other mix gives a struct, in which each value keeps its type. On both, `[1]` is the \
            first value and `[-1]` the last; a struct's subscript must be a constant.",
        arguments: &[("value", "Values of any type.")],
        example: "SELECT list(7, NULL, 2), list('007', 1)[1]",
        result: "[7, NULL, 2] | 007",
    })
});

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct List {
    signature: Signature,
}

impl List {
    pub fn new() -> Self {
        let forms = vec![TypeSignature::Nullary, TypeSignature::UserDefined];
        Self { signature: Signature::one_of(forms, Volatility::Immutable) }
    }
}

impl ScalarUDFImpl for List {
    fn name(&self) -> &str {
        "list"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, arg_types: &[DataType]) -> Result<Vec<DataType>> {
        Ok(common_type(arg_types).map_or_else(|| arg_types.to_vec(), |common| vec![common; arg_types.len()]))
    }

    fn return_type(&self, arg_types: &[DataType]) -> Result<DataType> {
        if let Some(common) = common_type(arg_types) {
            return Ok(DataType::new_list(common, true));
        }
        let field = |(data_type, position): (&DataType, usize)| {
            Field::new(position.to_string(), data_type.clone(), true)
        };
        Ok(DataType::Struct(arg_types.iter().zip(1..).map(field).collect()))
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let columns = ColumnarValue::values_to_arrays(&args.args)?;
        let rows = columns.first().map_or(args.number_rows, |column| column.len());
        Ok(ColumnarValue::Array(match args.return_type() {
            DataType::List(element) => Arc::new(zip_into_lists(element, &columns, rows)?),
            DataType::Struct(fields) => Arc::new(StructArray::try_new(fields.clone(), columns, None)?),
            other => return internal_err!("list was planned to return {other}"),
        }))
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&MANUAL)
    }
}

fn zip_into_lists(element: &FieldRef, columns: &[ArrayRef], rows: usize) -> Result<ListArray> {
    let width = columns.len();
    if i32::try_from(rows.saturating_mul(width)).is_err() {
        return exec_err!("{rows} lists of {width} values do not fit one batch");
    }
    let values = if width == 0 {
        new_empty_array(element.data_type())
    } else {
        let cells: Vec<_> = (0..rows).flat_map(|row| (0..width).map(move |column| (column, row))).collect();
        interleave(&columns.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>(), &cells)?
    };
    Ok(ListArray::try_new(
        Arc::clone(element),
        OffsetBuffer::from_repeated_length(width, rows),
        values,
        None,
    )?)
}
