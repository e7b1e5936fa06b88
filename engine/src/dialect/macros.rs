//! Expanding calls of macros.

use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, VisitMut,
};

use super::parse::simple_name;
use super::walk::walk_expressions;
use crate::error::{Error, Result};
use crate::storage::{Entry, Macro, Scope, Snapshot};

/// A macro's body is expanded when it is created, so one pass is enough and none can call itself.
pub(crate) fn expand_macros(node: &mut impl VisitMut, snapshot: &Snapshot) -> Result<()> {
    walk_expressions(node, &mut |expr| expand_call(expr, snapshot))
}

fn expand_call(expr: &mut Expr, snapshot: &Snapshot) -> Result<()> {
    let Expr::Function(call) = expr else { return Ok(()) };
    let found = simple_name(&call.name).ok().and_then(|name| snapshot.find_in(Scope::Temporary, &name.value));
    let Some(Entry::Macro(definition)) = found else { return Ok(()) };
    let arguments = arguments(call, definition)?;
    let mut body = definition.body.clone();
    walk_expressions(&mut body, &mut |inner| {
        if let Expr::Identifier(name) = inner
            && let Some(position) =
                definition.parameters.iter().position(|parameter| *parameter == name.value)
        {
            *inner = Expr::Nested(Box::new(arguments[position].clone()));
        }
        Ok(())
    })?;
    *expr = Expr::Nested(Box::new(body));
    Ok(())
}

fn arguments<'a>(call: &'a Function, definition: &Macro) -> Result<Vec<&'a Expr>> {
    let plain = |argument: &'a FunctionArg| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    };
    let undecorated = call.over.is_none() && call.filter.is_none() && call.null_treatment.is_none();
    let arguments: Option<Vec<_>> = match &call.args {
        FunctionArguments::List(list)
            if undecorated && list.duplicate_treatment.is_none() && list.clauses.is_empty() =>
        {
            list.args.iter().map(plain).collect()
        }
        _ => None,
    };
    arguments.filter(|arguments| arguments.len() == definition.parameters.len()).ok_or_else(|| {
        Error::sql(format!(
            "macro {} is called as {0}({})",
            definition.name,
            definition.parameters.join(", ")
        ))
    })
}
