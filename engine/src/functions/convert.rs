//! Converting a value within a plan. A cast that Arrow gets right stays a plain one, which the optimiser understands.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Result;
use datafusion::common::utils::take_function_args;
use datafusion::logical_expr::{
    Cast, ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    TryCast, Volatility,
};
use serde::{Deserialize, Serialize};

use super::once_per_value::once_per_value;
use crate::common::{OnFailure, Sameness, cast, is_arrow_cast, portable};

/// Casts `expr`, whose type is `from`.
pub(crate) fn convert(expr: &mut Expr, from: &DataType, to: &DataType) {
    if from != to {
        *expr = build(mem::take(expr), from, to.clone(), OnFailure::Error);
    }
}

/// The optimiser moves a plain cast to the other side of a comparison, which is wrong for one that rounds or may fail.
pub(super) fn stays_plain(from: &DataType, to: &DataType) -> bool {
    let narrows = match (range(from), range(to)) {
        (Some(from), Some(to)) => to.0 > from.0 || to.1 < from.1 || to.2 < from.2,
        _ => false,
    };
    !narrows && is_arrow_cast(from, to)
}

/// The least and greatest whole number that an exact type holds, roughly, and its places.
fn range(kind: &DataType) -> Option<(f64, f64, i8)> {
    let values = kind.primitive_width().map(|bytes| 256_f64.powi(bytes as i32));
    match *kind {
        DataType::Decimal128(digits, places) => {
            let bound = 10_f64.powi(i32::from(digits) - i32::from(places));
            Some((-bound, bound, places))
        }
        _ if kind.is_signed_integer() => Some((-values? / 2.0, values? / 2.0, 0)),
        _ if kind.is_unsigned_integer() => Some((0.0, values?, 0)),
        _ => None,
    }
}

pub(super) fn build(value: Expr, from: &DataType, to: DataType, on_failure: OnFailure) -> Expr {
    match (stays_plain(from, &to), on_failure) {
        (true, OnFailure::Error) => Expr::Cast(Cast::new(Box::new(value), to)),
        (true, OnFailure::Null) => Expr::TryCast(TryCast::new(Box::new(value), to)),
        (false, _) => {
            let signature = Signature::any(1, Volatility::Immutable);
            ScalarUDF::from(Convert { to, on_failure, signature }).call(vec![value])
        }
    }
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Convert {
    #[serde(with = "portable::as_text")]
    to: DataType,
    on_failure: OnFailure,
    #[serde(with = "portable::signature")]
    signature: Signature,
}

impl ScalarUDFImpl for Convert {
    fn name(&self) -> &str {
        "convert"
    }

    /// Like a plain cast, it leaves its column's name alone.
    fn schema_name(&self, args: &[Expr]) -> Result<String> {
        let [value] = take_function_args(self.name(), args)?;
        Ok(value.schema_name().to_string())
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.to.clone())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let nullable =
            self.on_failure == OnFailure::Null || args.arg_fields.iter().any(|arg| arg.is_nullable());
        Ok(Arc::new(Field::new(self.name(), self.to.clone(), nullable)))
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let is_slow = self.to.is_string() || args.arg_fields.iter().any(|it| it.data_type().is_string());
        let convert = |args: ScalarFunctionArgs| {
            let [values] = take_function_args(self.name(), args.args)?;
            Ok(ColumnarValue::Array(cast(&values.into_array(args.number_rows)?, &self.to, self.on_failure)?))
        };
        if is_slow { once_per_value(args, Sameness::View, convert) } else { convert(args) }
    }
}
