//! Computes the slow functions of text once for each value that a batch has.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::Result;
use datafusion::config::ConfigOptions;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::{
    ColumnarValue, Documentation, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature,
};

use crate::common::{Repeats, Sameness};

/// Each takes longer than hashing its text, and its result for a row depends on that row alone.
const SLOW_FUNCTIONS: &str = "btrim concat concat_ws decode digest encode initcap json_extract json_extract_string \
    levenshtein lower lpad ltrim md5 overlay regexp_count regexp_extract regexp_instr regexp_like regexp_match \
    regexp_replace replace reverse rpad rtrim sha224 sha256 sha384 sha512 similar_to split_part string_to_array strpos \
    substr_index to_char to_date to_timestamp translate try_to_date try_to_timestamp upper";

/// For a builder that has all its functions.
pub(crate) fn compute_once_per_value(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    for function in builder.scalar_functions().iter_mut().flatten() {
        if SLOW_FUNCTIONS.split(' ').any(|name| name == function.name()) {
            *function = Arc::new(OncePerValue(ScalarUDF::clone(function)).into());
        }
    }
    builder
}

/// The values keep their order, so an error is still that of the first bad row.
pub(super) fn once_per_value(
    mut call: ScalarFunctionArgs,
    sameness: Sameness,
    compute: impl FnOnce(ScalarFunctionArgs) -> Result<ColumnarValue>,
) -> Result<ColumnarValue> {
    let column = |value: &ColumnarValue| match value {
        ColumnarValue::Array(column) => Some(column.clone()),
        ColumnarValue::Scalar(_) => None,
    };
    let columns: Vec<_> = call.args.iter().filter_map(column).collect();
    let Some(repeats) = Repeats::of(&columns, sameness) else { return compute(call) };
    let places = call.args.iter_mut().filter(|value| matches!(value, ColumnarValue::Array(_)));
    places.zip(repeats.distinct(&columns)?).for_each(|(place, values)| *place = values.into());
    call.number_rows = repeats.values();
    Ok(repeats.spread(&compute(call)?.into_array(repeats.values())?)?.into())
}

/// In all else it is the function itself.
#[derive(Debug, PartialEq, Eq, Hash)]
struct OncePerValue(ScalarUDF);

impl ScalarUDFImpl for OncePerValue {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn aliases(&self) -> &[String] {
        self.0.aliases()
    }

    fn documentation(&self) -> Option<&Documentation> {
        self.0.documentation()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        self.0.coerce_types(types)
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        self.0.return_type(types)
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        self.0.return_field_from_args(args)
    }

    fn is_strict(&self) -> bool {
        self.0.is_strict()
    }

    fn with_updated_config(&self, config: &ConfigOptions) -> Option<ScalarUDF> {
        Some(Self(self.0.inner().with_updated_config(config)?).into())
    }

    fn simplify(&self, args: Vec<Expr>, context: &SimplifyContext) -> Result<ExprSimplifyResult> {
        self.0.simplify(args, context)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        once_per_value(call, Sameness::Text, |call| self.0.inner().invoke_with_args(call))
    }
}

#[cfg(test)]
mod tests {
    use datafusion::logical_expr::Volatility;

    use super::*;

    #[test]
    fn each_listed_function_exists_and_leaves_nothing_to_chance() {
        let builder = crate::functions::install(SessionStateBuilder::new().with_default_features());
        let session = compute_once_per_value(builder).build();
        for name in SLOW_FUNCTIONS.split(' ') {
            let function = &session.scalar_functions()[name];
            assert!(function.inner().is::<OncePerValue>(), "{name}");
            assert_ne!(function.signature().volatility, Volatility::Volatile, "{name}");
        }
    }
}
