//! The operands of binary operators, where DataFusion would refuse them or pick a type that loses something.

use std::mem;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, ScalarValue, plan_err};
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{Expr, ExprSchemable, Operator, cast};
use datafusion::sql::sqlparser::ast::BinaryOperator;

use crate::common::{DURATION, INTERVAL, TIMESTAMP, type_name};
use crate::functions::{convert, make_comparable, merged_type, scale_interval, share_of_interval};

/// Fits operands while the SQL is being planned, since the planner asks for each result's type at once.
#[derive(Debug)]
pub(crate) struct Operands;

impl ExprPlanner for Operands {
    fn plan_binary_op(
        &self,
        mut raw: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        use BinaryOperator as Sql;
        let is_decimal = |side: &Expr| side.get_type(schema).is_ok_and(|kind| kind.is_decimal());
        let is_span = |side: &Expr| matches!(side.get_type(schema), Ok(INTERVAL | DURATION));
        let is_number = |side: &Expr| side.get_type(schema).is_ok_and(|kind| kind.is_numeric());
        let op = match raw.op {
            Sql::Divide if is_span(&raw.left) && is_number(&raw.right) => {
                return Ok(PlannerResult::Planned(share_of_interval(raw.left, Operator::Divide, raw.right)));
            }
            Sql::Multiply => return Ok(plan_product(raw, schema)),
            Sql::Divide if is_decimal(&raw.left) || is_decimal(&raw.right) => {
                // The planner must know that the quotient of decimals is a double.
                return Ok(PlannerResult::Planned(cast(raw.left / raw.right, DataType::Float64)));
            }
            Sql::Divide => Operator::Divide,
            Sql::Plus => Operator::Plus,
            Sql::Minus => Operator::Minus,
            Sql::BitwiseXor => Operator::BitwiseXor,
            Sql::StringConcat => Operator::StringConcat,
            Sql::Eq | Sql::NotEq | Sql::Lt | Sql::LtEq | Sql::Gt | Sql::GtEq | Sql::Spaceship => Operator::Eq,
            _ => return Ok(PlannerResult::Original(raw)),
        };
        // Types are not final yet, as that of a UNION's column: only what the planner needs is done now.
        if let (Ok(left), Ok(right)) = (raw.left.get_type(schema), raw.right.get_type(schema))
            && (op != Operator::Eq
                || [DataType::Boolean, INTERVAL, DURATION].iter().any(|kind| [&left, &right].contains(&kind)))
            && !matches!((&left, &right), (DataType::Null, _) | (_, DataType::Null))
        {
            fit_operands(&mut raw.left, op, &mut raw.right, schema)?;
        }
        Ok(PlannerResult::Original(raw))
    }
}

fn plan_product(
    RawBinaryExpr { op, left, right }: RawBinaryExpr,
    schema: &DFSchema,
) -> PlannerResult<RawBinaryExpr> {
    let scaled = |interval, mut count, kind| {
        convert(&mut count, &kind, &DataType::Int64);
        PlannerResult::Planned(scale_interval(interval, count))
    };
    match (left.get_type(schema), right.get_type(schema)) {
        (Ok(INTERVAL), Ok(kind)) if kind.is_integer() => scaled(left, right, kind),
        (Ok(kind), Ok(INTERVAL)) if kind.is_integer() => scaled(right, left, kind),
        (Ok(INTERVAL | DURATION), Ok(kind)) if kind.is_numeric() => {
            PlannerResult::Planned(share_of_interval(left, Operator::Multiply, right))
        }
        (Ok(kind), Ok(INTERVAL | DURATION)) if kind.is_numeric() => {
            PlannerResult::Planned(share_of_interval(right, Operator::Multiply, left))
        }
        _ => PlannerResult::Original(RawBinaryExpr { op, left, right }),
    }
}

pub(super) fn fit_operands(left: &mut Expr, op: Operator, right: &mut Expr, schema: &DFSchema) -> Result<()> {
    use Operator as O;
    match op {
        O::Eq | O::NotEq | O::Lt | O::LtEq | O::Gt | O::GtEq | O::IsDistinctFrom | O::IsNotDistinctFrom => {
            make_comparable(vec![left, right], schema)
        }
        O::Plus | O::Minus => fit_moments(left, op, right, schema),
        // They would meet as decimals, whose quotient is not truncated.
        O::Divide => {
            let types = [left.get_type(schema)?, right.get_type(schema)?];
            if types.contains(&DataType::UInt64) && types.iter().any(DataType::is_signed_integer) {
                let is_count = matches!(right, Expr::Literal(ScalarValue::Int64(Some(0..)), _));
                let common = if is_count { DataType::UInt64 } else { DataType::Int64 };
                convert(left, &types[0], &common);
                convert(right, &types[1], &common);
            }
            Ok(())
        }
        O::BitwiseAnd | O::BitwiseOr | O::BitwiseXor | O::BitwiseShiftLeft | O::BitwiseShiftRight => {
            let types = [left.get_type(schema)?, right.get_type(schema)?];
            let Some(other) = types.iter().find(|kind| !kind.is_integer() && !kind.is_null()) else {
                return Ok(());
            };
            let (sign, hint) = if op == O::BitwiseXor {
                ("^".into(), "; for a power, write power(x, y)")
            } else {
                (op.to_string(), "")
            };
            plan_err!("{sign} works on the bits of integers, not on {}{hint}", type_name(other))
        }
        O::StringConcat => {
            let left_type = left.get_type(schema)?;
            let right_type = right.get_type(schema)?;
            let prints = |kind: &DataType| kind.is_primitive() || *kind == DataType::Boolean;
            if prints(&left_type) && prints(&right_type) {
                convert(left, &left_type, &DataType::Utf8View);
                convert(right, &right_type, &DataType::Utf8View);
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn fit_moments(left: &mut Expr, op: Operator, right: &mut Expr, schema: &DFSchema) -> Result<()> {
    use DataType as T;
    let mut types = [left.get_type(schema)?, right.get_type(schema)?];
    if op == Operator::Plus && types[1] == T::Date32 && types[0] != T::Date32 {
        mem::swap(left, right);
        types.reverse();
    }
    match &types {
        [T::Date32, T::Interval(_)] if is_whole_days(right) => {}
        // Arrow would drop the hours.
        [T::Date32, T::Interval(_) | T::Duration(_)] => convert(left, &T::Date32, &TIMESTAMP),
        [T::Date32, time @ (T::Time32(_) | T::Time64(_))] => {
            convert(left, &T::Date32, &TIMESTAMP);
            convert(right, time, &DURATION);
        }
        // Counts kept as text, as audit scripts have them. Any other text is an error.
        [left_type, right_type]
            if types.iter().any(T::is_string)
                && types.iter().all(|kind| kind.is_string() || kind.is_integer()) =>
        {
            convert(left, left_type, &T::Int64);
            convert(right, right_type, &T::Int64);
        }
        [left_type, right_type] if op == Operator::Minus && !left_type.is_numeric() => {
            if let Some(common) = merged_type(&types) {
                convert(left, left_type, &common);
                convert(right, right_type, &common);
            }
        }
        _ => {}
    }
    Ok(())
}

fn is_whole_days(interval: &Expr) -> bool {
    match interval {
        Expr::Literal(ScalarValue::IntervalMonthDayNano(span), _) => {
            span.is_none_or(|span| span.nanoseconds == 0)
        }
        Expr::Negative(interval) => is_whole_days(interval),
        Expr::BinaryExpr(sum) => is_whole_days(&sum.left) && is_whole_days(&sum.right),
        _ => false,
    }
}
