//! Stock functions that go through nanoseconds, lose something or waste time, redefined under their own names and manuals.

use std::sync::Arc;

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, ScalarValue, exec_err, plan_err};
use datafusion::config::ConfigOptions;
use datafusion::functions::{core, datetime};
use datafusion::functions_nested::{array_has, array_sum, position, range};
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::type_coercion::functions::fields_with_udf;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, lit,
};

use super::common_type::merged_type;
use super::{date_text, extremes, lists, moments, order_keys, series};
use crate::common::{INTERVAL, OnFailure, TIMESTAMP, cast};

pub(super) fn replacements() -> impl Iterator<Item = ScalarUDF> {
    let options = ConfigOptions::default();
    let replaced = [
        (core::greatest(), Kind::Choice),
        (core::least(), Kind::Choice),
        (core::nullif(), Kind::Choice),
        (datetime::date_bin(), Kind::Bin),
        (datetime::date_trunc(), Kind::Truncate),
        (datetime::now(&options), Kind::Now),
        (datetime::to_char(), Kind::ToChar),
        (datetime::to_date(), Kind::ToDate),
        (datetime::to_timestamp(&options), Kind::ToTimestamp),
        (array_has::array_has_udf(), Kind::Unsimplified),
        (array_has::array_has_all_udf(), Kind::ListTest),
        (array_has::array_has_any_udf(), Kind::ListTest),
        (array_sum::array_sum_udf(), Kind::ListSum),
        (position::array_position_udf(), Kind::Position),
        (range::gen_series_udf(), Kind::Series),
        (range::range_udf(), Kind::Series),
    ];
    replaced.into_iter().map(|(stock, kind)| {
        let volatility = stock.signature().volatility;
        let signature = match kind {
            Kind::Now => Signature::nullary(volatility),
            _ => Signature::user_defined(volatility),
        };
        Redefined { stock, kind, signature }.into()
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    /// Returns one of its arguments.
    Choice,
    Bin,
    Truncate,
    Now,
    ToChar,
    ToDate,
    ToTimestamp,
    /// The simplifier would make an `IN` of it, which differs for NULL.
    Unsimplified,
    ListTest,
    ListSum,
    Position,
    Series,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Redefined {
    stock: Arc<ScalarUDF>,
    kind: Kind,
    signature: Signature,
}

impl Redefined {
    fn stock_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        let fields: Vec<FieldRef> =
            types.iter().map(|kind| Arc::new(Field::new("", kind.clone(), true))).collect();
        Ok(fields_with_udf(&fields, &*self.stock)?.iter().map(|field| field.data_type().clone()).collect())
    }
}

/// The timestamp type in which dates, timestamps and text meet. `None` if there is anything else.
fn timestamp_type(types: &[DataType]) -> Option<DataType> {
    merged_type(&[types, &[TIMESTAMP]].concat())
}

impl ScalarUDFImpl for Redefined {
    fn name(&self) -> &str {
        self.stock.name()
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
        match (self.kind, types) {
            (Kind::Choice, _) => match merged_type(types) {
                Some(common) => self.stock_types(&vec![common; types.len()]),
                None => self.stock_types(types),
            },
            (Kind::Bin, [_, moments @ ..]) if matches!(moments.len(), 1 | 2) => match timestamp_type(moments)
            {
                Some(common) => Ok([vec![INTERVAL], vec![common; moments.len()]].concat()),
                None => self.stock_types(types),
            },
            (Kind::Truncate, [unit, _]) => match timestamp_type(&types[1..]) {
                Some(common) => self.stock_types(&[unit.clone(), common]),
                None => self.stock_types(types),
            },
            (Kind::Series, _) => match types.get(..2).and_then(merged_type) {
                Some(common @ DataType::Timestamp(..)) if types.len() == 3 => {
                    Ok(vec![common.clone(), common, INTERVAL])
                }
                _ => self.stock_types(types),
            },
            (Kind::ToDate | Kind::ToTimestamp, [_]) => Ok(types.to_vec()),
            (Kind::ToDate | Kind::ToTimestamp, [_, _, ..]) => Ok(vec![DataType::Utf8View; types.len()]),
            (Kind::ToChar, [text, _]) if text.is_string() => Ok(vec![TIMESTAMP, DataType::Utf8]),
            (Kind::ToChar, [value, _]) if value.is_numeric() => {
                plan_err!("to_char takes a date or a time, not a number")
            }
            (Kind::ToChar, [value @ (DataType::Date32 | DataType::Timestamp(..)), _]) => {
                Ok(vec![value.clone(), DataType::Utf8])
            }
            (Kind::ListSum, [list]) => match lists::exact_sum_type(list) {
                Some(sum) => Ok(vec![DataType::new_list(sum, true)]),
                None => self.stock_types(types),
            },
            (Kind::ToChar | Kind::ListTest | Kind::Position | Kind::Unsimplified, _) => {
                self.stock_types(types)
            }
            _ => plan_err!("{} does not take {} arguments", self.name(), types.len()),
        }
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        match (self.kind, types) {
            (Kind::Choice, [value, ..]) | (Kind::Bin | Kind::Truncate, [_, value, ..]) => Ok(value.clone()),
            (Kind::Series, [moment @ DataType::Timestamp(..), ..]) => {
                Ok(DataType::new_list(moment.clone(), true))
            }
            (Kind::ListSum, [list]) => Ok(lists::exact_sum_type(list).unwrap_or(DataType::Float64)),
            (
                Kind::Series
                | Kind::ToChar
                | Kind::ToDate
                | Kind::ListTest
                | Kind::Position
                | Kind::Unsimplified,
                _,
            ) => self.stock.return_type(types),
            _ => Ok(TIMESTAMP),
        }
    }

    fn simplify(&self, args: Vec<Expr>, info: &SimplifyContext) -> Result<ExprSimplifyResult> {
        Ok(match (self.kind, info.query_execution_start_time()) {
            (Kind::Now, Some(start)) => {
                let now = ScalarValue::TimestampMicrosecond(Some(start.timestamp_micros()), None);
                ExprSimplifyResult::Simplified(lit(now))
            }
            _ => ExprSimplifyResult::Original(args),
        })
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        match (self.kind, args.return_type()) {
            (Kind::Bin, DataType::Timestamp(..)) => moments::bin(&args),
            (Kind::Truncate, DataType::Timestamp(..)) => moments::truncate(&self.stock, args),
            (Kind::ToDate | Kind::ToTimestamp, _) if args.args.len() > 1 => date_text::read(&args),
            (Kind::ToTimestamp, _) => {
                let values = args.args[0].to_array(args.number_rows)?;
                Ok(ColumnarValue::Array(cast(&values, &TIMESTAMP, OnFailure::Error)?))
            }
            (Kind::ToChar, _) if !matches!(args.args[0].data_type(), DataType::Duration(_)) => {
                date_text::write(&args)
            }
            (Kind::ToChar, _)
                if !args.args[1]
                    .to_array(1)?
                    .as_string::<i32>()
                    .iter()
                    .flatten()
                    .all(|it| it.contains('%')) =>
            {
                exec_err!("to_char takes no pattern such as HH24 for a duration; extract its parts")
            }
            (Kind::Choice, kind) if order_keys::needs_order_key(kind) && self.name() != "nullif" => {
                order_keys::choose(&args, self.name() == "greatest")
            }
            (Kind::Choice, _) if self.name() != "nullif" => {
                match extremes::choose_of_two(&args.args, self.name() == "greatest") {
                    Some(chosen) => Ok(ColumnarValue::Array(chosen)),
                    None => self.stock.inner().invoke_with_args(args),
                }
            }
            (Kind::ListTest, _) => lists::test_unless_null(&self.stock, args),
            (Kind::Position, _) => lists::search_once_for_each_run(&self.stock, args),
            (Kind::ListSum, sum) if !sum.is_floating() => {
                lists::sum(&args.args[0].to_array(args.number_rows)?, sum)
            }
            (Kind::Series, _) if matches!(args.args[0].data_type(), DataType::Timestamp(..)) => {
                series::lists(&args, self.name() == "generate_series")
            }
            _ => self.stock.inner().invoke_with_args(args),
        }
    }
}
