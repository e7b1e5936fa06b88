//! Converts a file's values as its reader would have, where a query kept the reader from knowing their column.

use std::hash::{Hash, Hasher};

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result as PlanResult;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use serde::{Deserialize, Serialize};

use super::cells::Texts;
use super::columns::FileColumn;
use super::findings::Findings;
use super::notes::errors_by_row;
use super::targets::Target;
use super::values::Settled;
use crate::common::portable;
use crate::common::{Error, OnFailure, cast};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum LateResult {
    ValuesOrFailure,
    /// NULL for one that does not fit.
    Values,
    /// As the note `Errors` has them.
    Errors,
}

/// `field` is the file's name for the values. Unless they are still its text, they are in the plain notation.
pub(crate) fn convert_late(
    value: Expr,
    field: &str,
    is_text: bool,
    target: &Target,
    findings: &Findings,
    result: LateResult,
) -> Expr {
    let column =
        FileColumn { refuses_codes: target.refuses_codes, ..FileColumn::new(field, &target.data_type) };
    let notation = findings.notation(field).filter(|_| is_text).unwrap_or(Settled::PLAIN);
    ScalarUDF::from(LateConversion {
        column,
        notation,
        result,
        signature: Signature::any(1, Volatility::Immutable),
    })
    .call(vec![value])
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LateConversion {
    column: FileColumn,
    notation: Settled,
    result: LateResult,
    #[serde(with = "portable::signature")]
    signature: Signature,
}

impl Eq for LateConversion {}

impl Hash for LateConversion {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.column.name, self.result).hash(state);
    }
}

impl ScalarUDFImpl for LateConversion {
    fn name(&self) -> &str {
        "convert_as_read"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> PlanResult<DataType> {
        Ok(if self.result == LateResult::Errors { DataType::Utf8View } else { self.column.arrow_type() })
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> PlanResult<ColumnarValue> {
        let given = cast(&args.args[0].to_array(args.number_rows)?, &DataType::Utf8View, OnFailure::Error)?;
        let mut texts = Texts::default();
        let mut faults = Vec::new();
        given.as_string_view().iter().enumerate().for_each(|(row, text)| texts.push(text, row));
        let values = texts.convert(&self.column, &self.notation, None, &mut faults);
        faults.sort_by_key(|fault| fault.row);
        Ok(ColumnarValue::Array(match (self.result, faults.first()) {
            (LateResult::ValuesOrFailure, Some(fault)) => {
                return Err(
                    Error::data(format!("the file's field {}: {}", self.column.name, fault.message)).into()
                );
            }
            (LateResult::Errors, _) => errors_by_row(&faults, given.len()),
            _ => values,
        }))
    }
}
