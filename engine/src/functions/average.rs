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
    Accumulator, AggregateUDF, AggregateUDFImpl, Documentation, Signature, Volatility,
};
use datafusion::sql::sqlparser::ast::{CastKind, Expr, FunctionArg, FunctionArgExpr, FunctionArguments};

use super::quotients::MAX_DIGITS;
use crate::common::ColumnType;
use crate::syntax::{quoted, simple_name};

/// With a number of places after it, the name of an average that is rounded to them.
const ROUNDED: &str = "AVG TO ";

pub(super) fn average() -> Arc<AggregateUDF> {
    Average::named("avg", None)
}

pub(crate) fn rounded_average(name: &str) -> Option<Arc<AggregateUDF>> {
    Some(Average::named(name, Some(name.strip_prefix(ROUNDED)?.parse().ok()?)))
}

pub(crate) fn is_average(function: &AggregateUDF) -> bool {
    function.inner().is::<Average>()
}

/// Tells an average how the expression around it rounds it. In a plan the two are in different operators.
pub(crate) fn round_average_once(expr: &mut Expr) {
    let (mut value, places) = match expr {
        Expr::Cast { kind: CastKind::Cast | CastKind::DoubleColon, expr, data_type, .. } => {
            match ColumnType::from_sql(data_type).map(|kind| kind.to_arrow()) {
                Ok(DataType::Decimal128(_, places)) => (&mut **expr, places.try_into().ok()),
                Ok(kind) if kind.is_integer() => (&mut **expr, Some(0)),
                _ => return,
            }
        }
        Expr::Function(call) if simple_name(&call.name).is_ok_and(|name| name.value == "round") => {
            let FunctionArguments::List(list) = &mut call.args else { return };
            let [FunctionArg::Unnamed(FunctionArgExpr::Expr(value)), places @ ..] = &mut list.args[..] else {
                return;
            };
            (value, places.first().map_or(Some(0), |places| places.to_string().parse::<u8>().ok()))
        }
        _ => return,
    };
    while let Expr::Nested(inner) = value {
        value = inner;
    }
    if let (Expr::Function(call), Some(places @ ..=MAX_DIGITS)) = (value, places)
        && simple_name(&call.name).is_ok_and(|name| ["avg", "mean"].contains(&&*name.value))
    {
        call.name = quoted(&format!("{ROUNDED}{places}")).into();
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Average {
    name: String,
    places: Option<i8>,
    stock: Arc<AggregateUDF>,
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
