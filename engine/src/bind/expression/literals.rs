//! Literals and parameters.

use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, lit};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator, ExprWithAlias, Interval, Value, ValueWithSpan};

use crate::bind::binder::Binder;
use crate::bind::scope::Scope;
use crate::common::{Error, INTERVAL, OnFailure, Result, cast};
use crate::rules::parameter;

impl Binder<'_> {
    pub(super) fn literal(&self, written: &ValueWithSpan) -> Result<Expr> {
        Ok(match &written.value {
            Value::Null => lit(ScalarValue::Null),
            Value::Boolean(flag) => lit(*flag),
            Value::SingleQuotedString(text) | Value::EscapedStringLiteral(text) => lit(text),
            Value::DollarQuotedString(text) => lit(&text.value),
            Value::Number(digits, _) => self.number(digits, ast::Expr::Value(written.clone()))?,
            Value::HexStringLiteral(_) => self.stock_literal(ast::Expr::Value(written.clone()))?,
            Value::Placeholder(name) => {
                let value = self.params.get(name.strip_prefix('$').unwrap_or(name));
                let why = if self.is_in_view { "; a stored view has no parameters" } else { "" };
                let unbound = || Error::sql(format!("no value is bound to {name}{why}")).at(written.span);
                parameter(value.ok_or_else(unbound)?.clone())
            }
            other => return Err(Error::unsupported(format!("the literal {other}")).at(written.span)),
        })
    }

    /// An integer or a decimal, unless its exponent is beyond any decimal's. `digits` has the sign that is `written`.
    pub(super) fn number(&self, digits: &str, written: ast::Expr) -> Result<Expr> {
        let is_extreme = |number: &f64| number.is_normal() && !(1e-60..1e76).contains(&number.abs());
        if let Ok(integer) = digits.parse::<i64>() {
            Ok(lit(integer))
        } else if let Some(float) =
            digits.parse().ok().filter(|it| digits.contains(['e', 'E']) && is_extreme(it))
        {
            Ok(lit(float))
        } else {
            self.stock_literal(written)
        }
    }

    pub(super) fn interval(&self, interval: &Interval, scope: &Scope) -> Result<Expr> {
        if let (ast::Expr::Value(text), None) = (&*interval.value, &interval.leading_field)
            && let Value::SingleQuotedString(text) = &text.value
            && text.contains(':')
        {
            return Ok(lit(ScalarValue::try_from_array(
                &cast(&ScalarValue::from(&**text).to_array()?, &INTERVAL, OnFailure::Error)?,
                0,
            )?));
        } else if is_spelt_out(&interval.value) {
            return self.stock_literal(ast::Expr::Interval(interval.clone()));
        } else if interval.leading_field.is_none() {
            return Err(Error::sql(format!("{interval} needs a unit")));
        }
        let one = Interval {
            value: Box::new(ast::Expr::value(Value::Number("1".into(), false))),
            ..interval.clone()
        };
        let unit = self.interval(&one, scope)?;
        let count = self.expression(&interval.value, scope)?;
        self.binary(unit, &BinaryOperator::Multiply, count, scope.schema)
    }

    /// Has DataFusion read an expression that has no names in it.
    pub(super) fn stock_literal(&self, expr: ast::Expr) -> Result<Expr> {
        Ok(self
            .session
            .create_logical_expr_from_sql_expr(ExprWithAlias { expr, alias: None }, &DFSchema::empty())?)
    }
}

fn is_spelt_out(length: &ast::Expr) -> bool {
    match length {
        ast::Expr::UnaryOp { expr, .. } => is_spelt_out(expr),
        ast::Expr::Value(literal) => {
            matches!(literal.value, Value::Number(..) | Value::SingleQuotedString(_))
        }
        _ => false,
    }
}
