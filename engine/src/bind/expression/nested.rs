//! Structs, lists and maps: building them, and taking values out.

use datafusion::common::ScalarValue;
use datafusion::functions_nested::expr_fn::array_element;
use datafusion::logical_expr::planner::{PlannerResult, RawFieldAccessExpr};
use datafusion::logical_expr::{Expr, GetFieldAccess, lit};
use datafusion::sql::sqlparser::ast::{self, AccessExpr, Ident, Subscript};

use crate::bind::binder::Binder;
use crate::bind::scope::Scope;
use crate::common::{Error, Result};

impl Binder<'_> {
    /// A field without a name is called `c0`, `c1`, and so on.
    pub(super) fn structure(&self, values: &[ast::Expr], scope: &Scope) -> Result<Expr> {
        let member = |(position, value): (usize, &ast::Expr)| match value {
            ast::Expr::Named { expr, name } => Ok([lit(&name.value), self.expression(expr, scope)?]),
            _ => Ok([lit(format!("c{position}")), self.expression(value, scope)?]),
        };
        self.builtin(
            "named_struct",
            values.iter().enumerate().map(member).collect::<Result<Vec<_>>>()?.concat(),
        )
    }

    /// Takes keys and values in turn.
    pub(super) fn make_map(&self, entries: Vec<Expr>) -> Result<Expr> {
        if entries.len() % 2 == 1 {
            return Err(Error::sql("a map needs a value for each key"));
        }
        let list =
            |first| self.builtin("make_array", entries.iter().skip(first).step_by(2).cloned().collect());
        self.builtin("map", vec![list(0)?, list(1)?])
    }

    pub(in crate::bind) fn fields_of(&self, value: Expr, fields: &[Ident], scope: &Scope) -> Result<Expr> {
        fields.iter().try_fold(value, |value, field| self.part_of(value, field_named(&field.value), scope))
    }

    /// A path with subscripts in it.
    pub(super) fn access(&self, root: &ast::Expr, chain: &[AccessExpr], scope: &Scope) -> Result<Expr> {
        let (mut value, rest) = match root {
            ast::Expr::Identifier(first) => {
                let names = chain.iter().map_while(|step| {
                    if let AccessExpr::Dot(ast::Expr::Identifier(name)) = step { Some(name) } else { None }
                });
                let path: Vec<_> = [first].into_iter().chain(names).cloned().collect();
                (self.name(&path, scope)?, &chain[path.len() - 1..])
            }
            other => (self.expression(other, scope)?, chain),
        };
        let boxed = |expr: &ast::Expr| self.expression(expr, scope).map(Box::new);
        for step in rest {
            let access = match step {
                AccessExpr::Dot(ast::Expr::Identifier(name)) => field_named(&name.value),
                AccessExpr::Subscript(Subscript::Index { index }) => match self.expression(index, scope)? {
                    Expr::Literal(ScalarValue::Utf8(Some(name)), _) => field_named(&name),
                    key => GetFieldAccess::ListIndex { key: Box::new(key) },
                },
                AccessExpr::Subscript(Subscript::Slice {
                    lower_bound: Some(start),
                    upper_bound: Some(stop),
                    stride,
                }) => {
                    let stride = stride.as_ref().map_or(Ok(Box::new(lit(1_i64))), boxed)?;
                    GetFieldAccess::ListRange { start: boxed(start)?, stop: boxed(stop)?, stride }
                }
                other => return Err(Error::unsupported(format!("{other} after a value"))),
            };
            value = self.part_of(value, access, scope)?;
        }
        Ok(value)
    }

    fn part_of(&self, expr: Expr, field_access: GetFieldAccess, scope: &Scope) -> Result<Expr> {
        // DataFusion would make `nth_value` of it, which heeds neither `DISTINCT` nor `IGNORE NULLS`.
        if matches!(&expr, Expr::AggregateFunction(call) if call.func.name() == "array_agg")
            && let GetFieldAccess::ListIndex { key } = field_access
        {
            return Ok(array_element(expr, *key));
        }
        let mut raw = RawFieldAccessExpr { expr, field_access };
        for planner in self.session.expr_planners() {
            raw = match planner.plan_field_access(raw, scope.schema)? {
                PlannerResult::Planned(planned) => return Ok(planned.unalias()),
                PlannerResult::Original(raw) => raw,
            };
        }
        Err(Error::unsupported("a subscript of this value"))
    }
}

fn field_named(name: &str) -> GetFieldAccess {
    GetFieldAccess::NamedStructField { name: name.into() }
}
