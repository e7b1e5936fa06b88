//! Tells apart expressions to which DataFusion would give one name.
//!
//! It finds a computed column by a name that leaves out casts, brackets and subqueries, so that `sum(a - (b - c))` is
//! `sum(a - b - c)`. Such an expression is wrapped in a call whose name has a label, until its column has been named.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::{Result as PlanResult, internal_err};
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::planner::ContextProvider;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion::sql::sqlparser::ast::{
    self, CastKind, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments, Value,
    WindowType,
};

use crate::common::Result;
use crate::syntax::{Node, call, simple_name, take, walk};

pub(crate) const LABELLED: &str = "LABELLED";

fn label(expr: &mut ast::Expr, text: String) {
    *expr = call(LABELLED, vec![take(expr), ast::Expr::value(Value::SingleQuotedString(text))]);
}

/// By its type alone, since `GROUP BY` may spell the columns in it otherwise.
pub(crate) fn label_cast(expr: &mut ast::Expr) {
    if let ast::Expr::Cast { kind, data_type, .. } = expr {
        let may_give_null = matches!(kind, CastKind::TryCast | CastKind::SafeCast);
        let text = format!("::{data_type}{}", if may_give_null { "?" } else { "" });
        label(expr, text);
    }
}

/// Those of an aggregate or a window function, each of which becomes a column.
pub(crate) fn label_arguments(functions: &dyn ContextProvider, expr: &mut ast::Expr) -> Result<()> {
    let ast::Expr::Function(ast::Function {
        name, args: FunctionArguments::List(list), filter, over, ..
    }) = expr
    else {
        return Ok(());
    };
    // The arguments of `grouping` must be the keys themselves.
    let is_aggregate =
        |name: &ast::Ident| name.value != "grouping" && functions.get_aggregate_meta(&name.value).is_some();
    if over.is_none() && !simple_name(name).is_ok_and(is_aggregate) {
        return Ok(());
    }
    let mut parts: Vec<&mut ast::Expr> = filter.as_deref_mut().into_iter().collect();
    for argument in &mut list.args {
        if let FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) = argument {
            parts.push(value);
        }
    }
    for clause in &mut list.clauses {
        if let FunctionArgumentClause::OrderBy(keys) = clause {
            parts.extend(keys.iter_mut().map(|key| &mut key.expr));
        }
    }
    if let Some(WindowType::WindowSpec(window)) = over {
        parts.extend(
            window.partition_by.iter_mut().chain(window.order_by.iter_mut().map(|key| &mut key.expr)),
        );
    }
    for part in parts {
        let mut is_unclear = false;
        walk(part, &mut |node| {
            is_unclear |= matches!(node, Node::Query(_) | Node::Expr(ast::Expr::Nested(_)));
            Ok(())
        })?;
        if is_unclear {
            label(part, part.to_string());
        }
    }
    Ok(())
}

pub(crate) fn is_labelled(call: &ScalarFunction) -> bool {
    call.func.inner().is::<Labelled>()
}

pub(crate) fn labelled() -> Arc<ScalarUDF> {
    Arc::new(Labelled(Signature::any(2, Volatility::Immutable)).into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Labelled(Signature);

impl ScalarUDFImpl for Labelled {
    fn name(&self) -> &str {
        LABELLED
    }

    fn schema_name(&self, args: &[Expr]) -> PlanResult<String> {
        let label = args[1].as_literal().and_then(|label| label.try_as_str().flatten()).unwrap_or_default();
        Ok(if label.starts_with("::") { format!("{}{label}", args[0].schema_name()) } else { label.into() })
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, types: &[DataType]) -> PlanResult<DataType> {
        Ok(types[0].clone())
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> PlanResult<FieldRef> {
        Ok(args.arg_fields[0].clone())
    }

    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> PlanResult<ColumnarValue> {
        internal_err!("a label is removed when its plan is resolved")
    }
}
