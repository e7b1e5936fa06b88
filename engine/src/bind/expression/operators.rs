//! Operators.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::logical_expr::planner::{PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{Expr, ExprSchemable, Operator, binary_expr, lit};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator, UnaryOperator, Value, ValueWithSpan};

use crate::bind::binder::Binder;
use crate::bind::scope::Scope;
use crate::common::{Error, Result, type_name};

impl Binder<'_> {
    pub(super) fn unary(&self, op: UnaryOperator, operand: &ast::Expr, scope: &Scope) -> Result<Expr> {
        // The least integer has no positive twin.
        if let (
            UnaryOperator::Minus,
            ast::Expr::Value(ValueWithSpan { value: Value::Number(digits, _), .. }),
        ) = (op, operand)
        {
            return self
                .number(&format!("-{digits}"), ast::Expr::UnaryOp { op, expr: Box::new(operand.clone()) });
        }
        let value = self.expression(operand, scope)?;
        let kind = value.get_type(scope.schema)?;
        let has_sign = kind.is_numeric() || matches!(kind, DataType::Interval(_) | DataType::Null);
        match op {
            UnaryOperator::Not if matches!(kind, DataType::Boolean | DataType::Null) => {
                Ok(Expr::Not(Box::new(value)))
            }
            UnaryOperator::Plus if has_sign => Ok(value),
            UnaryOperator::Minus if has_sign && !kind.is_unsigned_integer() => {
                Ok(Expr::Negative(Box::new(value)))
            }
            UnaryOperator::Not | UnaryOperator::Plus | UnaryOperator::Minus => {
                Err(Error::sql(format!("{op} cannot stand before a value of type {}", type_name(&kind))))
            }
            _ => Err(Error::unsupported(format!("the operator {op}"))),
        }
    }

    /// The session's planners may claim it, as they do `||` between lists.
    pub(in crate::bind) fn binary(
        &self,
        left: Expr,
        op: &BinaryOperator,
        right: Expr,
        schema: &DFSchema,
    ) -> Result<Expr> {
        let mut raw = RawBinaryExpr { op: op.clone(), left, right };
        for planner in self.session.expr_planners() {
            raw = match planner.plan_binary_op(raw, schema)? {
                PlannerResult::Planned(planned) => return Ok(planned),
                PlannerResult::Original(raw) => raw,
            };
        }
        Ok(binary_expr(raw.left, operator(op)?, raw.right))
    }
}

pub(super) fn operator(op: &BinaryOperator) -> Result<Operator> {
    use BinaryOperator as Sql;
    Ok(match op {
        Sql::Eq => Operator::Eq,
        Sql::NotEq => Operator::NotEq,
        Sql::Lt => Operator::Lt,
        Sql::LtEq => Operator::LtEq,
        Sql::Gt => Operator::Gt,
        Sql::GtEq => Operator::GtEq,
        Sql::Spaceship => Operator::IsNotDistinctFrom,
        Sql::And => Operator::And,
        Sql::Or => Operator::Or,
        Sql::Plus => Operator::Plus,
        Sql::Minus => Operator::Minus,
        Sql::Multiply => Operator::Multiply,
        Sql::Divide => Operator::Divide,
        Sql::Modulo => Operator::Modulo,
        Sql::StringConcat => Operator::StringConcat,
        Sql::BitwiseAnd => Operator::BitwiseAnd,
        Sql::BitwiseOr => Operator::BitwiseOr,
        Sql::BitwiseXor | Sql::Xor => Operator::BitwiseXor,
        Sql::PGBitwiseShiftLeft => Operator::BitwiseShiftLeft,
        Sql::PGBitwiseShiftRight => Operator::BitwiseShiftRight,
        Sql::PGRegexMatch => Operator::RegexMatch,
        Sql::PGRegexIMatch => Operator::RegexIMatch,
        Sql::PGRegexNotMatch => Operator::RegexNotMatch,
        Sql::PGRegexNotIMatch => Operator::RegexNotIMatch,
        Sql::PGLikeMatch => Operator::LikeMatch,
        Sql::PGILikeMatch => Operator::ILikeMatch,
        Sql::PGNotLikeMatch => Operator::NotLikeMatch,
        Sql::PGNotILikeMatch => Operator::NotILikeMatch,
        other => return Err(Error::unsupported(format!("the operator {other}"))),
    })
}

/// The backslash is the only escape character that DataFusion's `LIKE` has.
pub(super) fn with_backslashes(pattern: Expr, escape: Option<&ValueWithSpan>) -> Result<Expr> {
    let Some(escape) = escape else { return Ok(pattern) };
    let escape = escape.value.clone().into_string().and_then(|escape| escape.parse::<char>().ok());
    let escape = escape.ok_or_else(|| Error::sql("ESCAPE takes one character"))?;
    if escape == '\\' {
        return Ok(pattern);
    }
    let text = pattern.as_literal().and_then(|literal| literal.try_as_str().flatten());
    let mut characters =
        text.ok_or_else(|| Error::unsupported("ESCAPE with a pattern that is no literal"))?.chars();
    let mut translated = String::new();
    while let Some(character) = characters.next() {
        match character {
            _ if character == escape => {
                let unfinished = || Error::sql("the pattern ends with its escape character");
                translated.extend(['\\', characters.next().ok_or_else(unfinished)?]);
            }
            '\\' => translated.push_str("\\\\"),
            _ => translated.push(character),
        }
    }
    Ok(lit(translated))
}
