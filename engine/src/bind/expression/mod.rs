//! Expressions, from `sqlparser`'s tree to DataFusion's, with each name looked up in a `Scope`.
//!
//! Their types are settled later, with the operator that computes them, since only then are its input's types final.
//! A form that has no arm here is refused, and never dropped.

mod call_clauses;
mod calls;
mod casts;
mod literals;
mod macros;
mod month_frames;
mod named_windows;
mod nested;
mod operators;
mod rows;
mod shorthands;
mod subqueries;
mod time_offsets;

use std::slice;

use datafusion::logical_expr::expr::{Between, Case, InList, SetQuantifier};
use datafusion::logical_expr::{Expr, Like, Operator, binary_expr, lit};
use datafusion::sql::sqlparser::ast::{self, BinaryOperator, CeilFloorKind, DateTimeField, TrimWhereField};

pub(super) use calls::sorted;
pub(crate) use macros::{MACRO_ARGUMENT, MACRO_CALL};
pub(super) use named_windows::named_windows;
pub(crate) use shorthands::{AGGREGATE_SHORTHANDS, SCALAR_SHORTHANDS, name_in};

use super::binder::Binder;
use super::scope::Scope;
use super::trees::{forbid, is_computed_over_rows};
use crate::common::{Error, Result};

impl Binder<'_> {
    /// For a `place` where no aggregate, window or `unnest` can be computed.
    pub(super) fn row_value(&self, expr: &ast::Expr, scope: &Scope, place: &str) -> Result<Expr> {
        let value = self.expression(expr, scope)?;
        forbid(&value, is_computed_over_rows, place).map(|()| value)
    }

    pub(super) fn expression(&self, expr: &ast::Expr, scope: &Scope) -> Result<Expr> {
        use ast::Expr as Sql;
        if !scope.sees_all_columns && scope.earlier.contains(&expr) {
            return self.expression(expr, &Scope { sees_all_columns: true, ..*scope });
        } else if let Some(test) = self.row_comparison(expr, scope)? {
            return Ok(test);
        }
        let bind = |part: &Sql| self.expression(part, scope);
        let boxed = |part: &Sql| bind(part).map(Box::new);
        let call = |name: &str, parts: &[Option<&Sql>]| {
            self.builtin(name, parts.iter().flatten().map(|part| bind(part)).collect::<Result<_>>()?)
        };
        Ok(match expr {
            Sql::Identifier(name) => self.name(slice::from_ref(name), scope)?,
            Sql::CompoundIdentifier(path) => self.name(path, scope)?,
            Sql::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain, scope)?,
            Sql::Nested(inner) => bind(inner)?,
            Sql::Value(value) => self.literal(value)?,
            Sql::Interval(interval) => self.interval(interval, scope)?,
            Sql::TypedString(literal) => self.typed_literal(literal)?,
            Sql::Cast { kind, expr, data_type, array: false, format: None } => {
                self.cast(bind(expr)?, kind, data_type)?
            }
            Sql::Function(function) => self.call(function, scope)?,

            Sql::UnaryOp { op, expr: operand } => self.unary(*op, operand, scope)?,
            Sql::BinaryOp { left, op: op @ (BinaryOperator::Eq | BinaryOperator::NotEq), right } => {
                let [left, right] = self.comparable([bind(left)?, bind(right)?], scope)?;
                self.binary(left, op, right, scope.schema)?
            }
            Sql::BinaryOp { left, op: op @ (BinaryOperator::Arrow | BinaryOperator::LongArrow), right } => {
                let name = if *op == BinaryOperator::Arrow { "json_extract" } else { "json_extract_string" };
                bind(&crate::syntax::call(name, vec![Sql::clone(left), Sql::clone(right)]))?
            }
            Sql::BinaryOp { left, op, right } => self.binary(bind(left)?, op, bind(right)?, scope.schema)?,
            Sql::IsNotDistinctFrom(left, right) => {
                let [left, right] = self.comparable([bind(left)?, bind(right)?], scope)?;
                binary_expr(left, Operator::IsNotDistinctFrom, right)
            }
            Sql::IsDistinctFrom(left, right) => {
                let [left, right] = self.comparable([bind(left)?, bind(right)?], scope)?;
                binary_expr(left, Operator::IsDistinctFrom, right)
            }
            Sql::IsNull(value) => bind(value)?.is_null(),
            Sql::IsNotNull(value) => bind(value)?.is_not_null(),
            Sql::IsTrue(value) => bind(value)?.is_true(),
            Sql::IsNotTrue(value) => bind(value)?.is_not_true(),
            Sql::IsFalse(value) => bind(value)?.is_false(),
            Sql::IsNotFalse(value) => bind(value)?.is_not_false(),
            Sql::IsUnknown(value) => bind(value)?.is_unknown(),
            Sql::IsNotUnknown(value) => bind(value)?.is_not_unknown(),
            Sql::Between { expr, negated, low, high } => {
                Expr::Between(Between::new(boxed(expr)?, *negated, boxed(low)?, boxed(high)?))
            }
            Sql::InList { expr, list, negated } => Expr::InList(InList::new(
                boxed(expr)?,
                list.iter().map(bind).collect::<Result<_>>()?,
                *negated,
            )),
            Sql::Like { negated, any: false, expr: text, pattern, escape_char }
            | Sql::ILike { negated, any: false, expr: text, pattern, escape_char } => {
                let pattern = operators::with_backslashes(bind(pattern)?, escape_char.as_ref())?;
                Expr::Like(Like::new(
                    *negated,
                    boxed(text)?,
                    Box::new(pattern),
                    None,
                    matches!(expr, Sql::ILike { .. }),
                ))
            }
            Sql::SimilarTo { negated, expr: text, pattern, escape_char } => {
                let escape = escape_char.clone().map(Sql::Value);
                let test = call("similar_to", &[Some(text), Some(pattern), escape.as_ref()])?;
                if *negated { Expr::Not(Box::new(test)) } else { test }
            }
            Sql::Case { operand, conditions, else_result, .. } => {
                let branches = conditions.iter().map(|it| Ok((boxed(&it.condition)?, boxed(&it.result)?)));
                let subject = operand.as_deref().map(boxed);
                let otherwise = else_result.as_deref().map(boxed);
                Expr::Case(Case::new(
                    subject.transpose()?,
                    branches.collect::<Result<_>>()?,
                    otherwise.transpose()?,
                ))
            }

            Sql::Subquery(query) => Expr::ScalarSubquery(self.one_column(query, scope)?.0),
            Sql::Exists { subquery, negated } => self.exists(subquery, *negated, scope)?,
            Sql::InSubquery { expr, subquery, negated } => {
                self.in_subquery(expr, subquery, *negated, scope)?
            }
            Sql::AnyOp { left, compare_op, right, .. } => {
                self.quantified(left, compare_op, SetQuantifier::Any, right, scope)?
            }
            Sql::AllOp { left, compare_op, right } => {
                self.quantified(left, compare_op, SetQuantifier::All, right, scope)?
            }

            Sql::Array(list) => {
                self.builtin("make_array", list.elem.iter().map(bind).collect::<Result<_>>()?)?
            }
            Sql::Tuple(values) => self.structure(values, scope)?,
            Sql::Struct { values, fields } if fields.is_empty() => self.structure(values, scope)?,
            Sql::Dictionary(fields) => {
                let members = fields.iter().map(|field| Ok([lit(&field.key.value), bind(&field.value)?]));
                self.builtin("named_struct", members.collect::<Result<Vec<_>>>()?.concat())?
            }
            Sql::Map(map) => self.make_map(
                map.entries.iter().flat_map(|it| [&*it.key, &*it.value]).map(bind).collect::<Result<_>>()?,
            )?,

            Sql::Extract { field, expr, .. } => self.date_part(lit(field.to_string()), bind(expr)?, scope)?,
            Sql::AtTimeZone { timestamp, time_zone } => {
                call("timezone", &[Some(time_zone), Some(timestamp)])?
            }
            Sql::Floor { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) } => {
                call("floor", &[Some(expr)])?
            }
            Sql::Ceil { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) } => {
                call("ceil", &[Some(expr)])?
            }
            Sql::Position { expr, r#in } => call("strpos", &[Some(r#in), Some(expr)])?,
            Sql::Overlay { expr, overlay_what, overlay_from, overlay_for } => call(
                "overlay",
                &[Some(expr), Some(overlay_what), Some(overlay_from), overlay_for.as_deref()],
            )?,
            Sql::Substring { expr, substring_from, substring_for, .. } => {
                self.substring(bind(expr)?, substring_from.as_deref(), substring_for.as_deref(), scope)?
            }
            Sql::Trim { trim_characters: Some(lists), .. } if lists.len() > 1 => {
                return Err(Error::sql("trim takes its characters as one text"));
            }
            Sql::Trim { expr, trim_where, trim_what, trim_characters } => {
                let name = match trim_where {
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                    Some(TrimWhereField::Both) | None => "btrim",
                };
                call(name, &[Some(expr), trim_what.as_deref(), trim_characters.iter().flatten().next()])?
            }
            other => return Err(Error::unsupported(other)),
        })
    }

    fn name(&self, path: &[ast::Ident], scope: &Scope) -> Result<Expr> {
        let found = scope.resolve(path)?;
        self.fields_of(found.value, found.fields, scope)
    }

    fn substring(
        &self,
        text: Expr,
        start: Option<&ast::Expr>,
        length: Option<&ast::Expr>,
        scope: &Scope,
    ) -> Result<Expr> {
        if start.is_none() && length.is_none() {
            return Err(Error::sql("substring needs a start or a length"));
        }
        // `substr` takes no narrow integer, and adding 0 widens one.
        let widened = |number: &ast::Expr| match self.expression(number, scope)? {
            literal @ Expr::Literal(..) => Ok(literal),
            other => self.binary(other, &BinaryOperator::Plus, lit(0_i64), scope.schema),
        };
        let start = start.map_or(Ok(lit(1_i64)), widened)?;
        self.builtin("substr", [text, start].into_iter().chain(length.map(widened).transpose()?).collect())
    }
}
