//! `LIKE`, `ILIKE` and `~` with a constant pattern, as a function that tests each value of a batch once.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, Operator, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility,
};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{BinaryExpr, Column, Literal};
use serde::{Deserialize, Serialize};

use super::once_per_value::once_per_value;
use crate::common::{Sameness, portable};

const OPERATORS: [(Operator, &str); 8] = [
    (Operator::LikeMatch, "like"),
    (Operator::NotLikeMatch, "not_like"),
    (Operator::ILikeMatch, "ilike"),
    (Operator::NotILikeMatch, "not_ilike"),
    (Operator::RegexMatch, "matches"),
    (Operator::RegexNotMatch, "not_matches"),
    (Operator::RegexIMatch, "imatches"),
    (Operator::RegexNotIMatch, "not_imatches"),
];

/// The function for `expr`, if that is such a test.
pub(crate) fn as_pattern_test(expr: &Expr) -> Option<Expr> {
    let (text, operator, pattern) = match expr {
        Expr::Like(like) if like.escape_char.is_none_or(|escape| escape == '\\') => {
            let operator = match (like.case_insensitive, like.negated) {
                (false, false) => Operator::LikeMatch,
                (false, true) => Operator::NotLikeMatch,
                (true, false) => Operator::ILikeMatch,
                (true, true) => Operator::NotILikeMatch,
            };
            (&like.expr, operator, &like.pattern)
        }
        Expr::BinaryExpr(test) => (&test.left, test.op, &test.right),
        _ => return None,
    };
    let operator = OPERATORS.iter().position(|known| known.0 == operator)?;
    // A scan skips row groups by a fixed start, which is quick to test too.
    let has_fixed_start = !pattern.as_literal()?.try_as_str()??.starts_with(['%', '_']);
    if has_fixed_start && is_plain_like(operator) {
        return None;
    }
    let (column_name, signature) = (expr.schema_name().to_string(), Signature::any(2, Volatility::Immutable));
    let test = ScalarUDF::from(PatternTest { operator, column_name, signature });
    Some(test.call(vec![Expr::clone(text), Expr::clone(pattern)]))
}

fn is_plain_like(operator: usize) -> bool {
    matches!(OPERATORS[operator].0, Operator::LikeMatch | Operator::NotLikeMatch)
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct PatternTest {
    /// Its position in [`OPERATORS`].
    operator: usize,
    /// Operators above know the result by it.
    column_name: String,
    #[serde(with = "portable::signature")]
    signature: Signature,
}

impl ScalarUDFImpl for PatternTest {
    fn name(&self) -> &str {
        OPERATORS[self.operator].1
    }

    fn schema_name(&self, _: &[Expr]) -> Result<String> {
        Ok(self.column_name.clone())
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        Ok(Arc::new(Field::new(self.name(), DataType::Boolean, args.arg_fields[0].is_nullable())))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let sameness = if is_plain_like(self.operator) { Sameness::View } else { Sameness::Text };
        once_per_value(call, sameness, |call| {
            let [texts, ColumnarValue::Scalar(pattern)] = &call.args[..] else {
                return internal_err!("the pattern of {} is no constant", self.name());
            };
            let texts = RecordBatch::try_from_iter([("text", texts.to_array(call.number_rows)?)])?;
            let (text, pattern) = (Column::new("text", 0), Literal::new(pattern.clone()));
            BinaryExpr::new(Arc::new(text), OPERATORS[self.operator].0, Arc::new(pattern)).evaluate(&texts)
        })
    }
}
