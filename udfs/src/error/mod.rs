//! `error`: fails the statement from inside an expression.

mod guard;

use std::sync::LazyLock;

use datafusion::arrow::array::new_empty_array;
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::common::{DataFusionError, Result};
use datafusion::logical_expr::scalar_doc_sections::DOC_SECTION_CONDITIONAL;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility,
};

use crate::manual::Manual;
pub(crate) use guard::{GuardErrors, keep_lazy};

static MANUAL: LazyLock<Documentation> = LazyLock::new(|| {
    Documentation::from(Manual {
        section: DOC_SECTION_CONDITIONAL,
        syntax: "error(part, ...)",
        description: "Fails the statement when it is evaluated for a row. It fits wherever NULL does, so it \
            can be a branch of `CASE` or the last argument of `coalesce`.",
        arguments: &[("part", "Values of any type, joined into the message. NULL prints as nothing.")],
        example: "SELECT coalesce(price, error('no price for ', sku))\n  \
            FROM (VALUES ('pen', 3)) AS t (sku, price)",
        result: "3",
    })
});

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Error {
    signature: Signature,
}

impl Error {
    pub fn new() -> Self {
        // Volatile, so that the optimizer neither folds a call nor lifts it out of its branch.
        Self { signature: Signature::variadic_any(Volatility::Volatile) }
    }
}

impl ScalarUDFImpl for Error {
    fn name(&self) -> &str {
        "error"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _arg_types: &[DataType]) -> Result<DataType> {
        Ok(DataType::Null)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        if args.number_rows == 0 {
            return Ok(ColumnarValue::Array(new_empty_array(&DataType::Null)));
        }
        let options = FormatOptions::new().with_null("");
        let mut message = String::new();
        for part in args.args {
            ArrayFormatter::try_new(&part.into_array(1)?, &options)?.value(0).write(&mut message)?;
        }
        Err(DataFusionError::Execution(message))
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&MANUAL)
    }
}
