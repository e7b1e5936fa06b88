//! The type of `avg`: a double, as a quotient is. Directly inside `round` or a cast, that of decimals is a decimal.
//!
//! The planner needs the type at once. What computes the average is chosen later, in `sum`.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{Result, internal_err};
use datafusion::functions_aggregate::average::avg_udaf;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::type_coercion::functions::fields_with_udf;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Documentation, Expr, Signature, Volatility,
    WindowFunctionDefinition,
};
use serde::{Deserialize, Serialize};

use super::quotients::MAX_DIGITS;
use crate::common::DURATION;
use crate::common::portable;

pub(super) fn average() -> Arc<AggregateUDF> {
    Average::named("avg", None)
}

pub(crate) fn is_average(function: &AggregateUDF) -> bool {
    function.inner().is::<Average>()
}

/// If the value is an average, tells it to how many places the expression around it rounds it. In a plan the two are in
/// different operators.
pub(crate) fn round_average_once(value: &mut Expr, places: i64) {
    let function = match value {
        Expr::AggregateFunction(call) => &mut call.func,
        Expr::WindowFunction(call) => match &mut call.fun {
            WindowFunctionDefinition::AggregateUDF(function) => function,
            WindowFunctionDefinition::WindowUDF(_) => return,
        },
        _ => return,
    };
    if function.name() == "avg" && is_average(function) && (0..=MAX_DIGITS.into()).contains(&places) {
        *function = Average::named(&format!("avg to {places}"), Some(places as i8));
    }
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Average {
    name: String,
    places: Option<i8>,
    #[serde(skip, default = "avg_udaf")]
    stock: Arc<AggregateUDF>,
    #[serde(with = "portable::signature")]
    signature: Signature,
}

impl Average {
    fn named(name: &str, places: Option<i8>) -> Arc<AggregateUDF> {
        let signature = Signature::user_defined(Volatility::Immutable);
        Arc::new(Self { name: name.into(), places, stock: avg_udaf(), signature }.into())
    }
}

impl AggregateUDFImpl for Average {
    fn name(&self) -> &str {
        &self.name
    }

    fn aliases(&self) -> &[String] {
        self.stock.aliases()
    }

    fn documentation(&self) -> Option<&Documentation> {
        self.stock.documentation()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        match types {
            [kind] if kind.is_signed_integer() => Ok(vec![DataType::Int64]),
            [kind] if kind.is_unsigned_integer() => Ok(vec![DataType::UInt64]),
            [DataType::Interval(_)] => Ok(vec![DURATION]),
            _ => {
                let fields: Vec<_> =
                    types.iter().map(|kind| Arc::new(Field::new("", kind.clone(), true))).collect();
                Ok(fields_with_udf(&fields, &*self.stock)?
                    .iter()
                    .map(|field| field.data_type().clone())
                    .collect())
            }
        }
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        match (types, self.places) {
            ([DataType::Decimal128(..)], Some(places)) => Ok(DataType::Decimal128(MAX_DIGITS, places)),
            ([DataType::Decimal128(..)], None) => Ok(DataType::Float64),
            _ => self.stock.return_type(types),
        }
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        internal_err!("an average is replaced when its plan is resolved")
    }
}
