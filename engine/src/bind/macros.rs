//! Expanding calls of macros.

use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, VisitMut,
};
use datafusion::sql::sqlparser::tokenizer::Span;

use crate::catalog::{Entry, Macro, Scope, Snapshot};
use crate::common::{Error, Result};
use crate::syntax::{MAX_EXPANDED, exceeded, simple_name, walk_expressions};

/// Expands the calls in a new macro's body, so that one pass is enough later and none can call itself.
/// Its names lose their positions, which mean nothing in another statement.
pub(crate) fn prepare_macro(body: &mut Expr, snapshot: &Snapshot) -> Result<()> {
    expand_macros(body, snapshot)?;
    walk_expressions(body, &mut |expr| {
        match expr {
            Expr::Identifier(name) => name.span = Span::empty(),
            Expr::CompoundIdentifier(names) => names.iter_mut().for_each(|name| name.span = Span::empty()),
            Expr::Value(value) => value.span = Span::empty(),
            Expr::Function(call) => {
                call.name = Ident { span: Span::empty(), ..simple_name(&call.name)?.clone() }.into()
            }
            _ => {}
        }
        Ok(())
    })
}

pub(super) fn expand_macros(node: &mut impl VisitMut, snapshot: &Snapshot) -> Result<()> {
    let mut added = 0;
    walk_expressions(node, &mut |expr| expand_call(expr, snapshot, &mut added))
}

fn expand_call(expr: &mut Expr, snapshot: &Snapshot, added: &mut usize) -> Result<()> {
    let Expr::Function(call) = expr else { return Ok(()) };
    let found = simple_name(&call.name).ok().and_then(|name| snapshot.find_in(Scope::Temporary, &name.value));
    let Some(Entry::Macro(definition)) = found else { return Ok(()) };
    let arguments = arguments(call, definition)?;
    let mut body = definition.body.clone();
    walk_expressions(&mut body, &mut |inner| {
        let mut is_argument = false;
        if let Expr::Identifier(name) = inner
            && let Some(position) =
                definition.parameters.iter().position(|parameter| *parameter == name.value)
        {
            *inner = Expr::Nested(Box::new(arguments[position].clone()));
            is_argument = true;
        }
        // The parts of `inner` have been counted, unless it is an argument that was just put in.
        *added += 1;
        if is_argument {
            walk_expressions(inner, &mut |_| {
                *added += 1;
                Ok(())
            })?;
        }
        if *added > MAX_EXPANDED { Err(exceeded("expressions from macros", MAX_EXPANDED)) } else { Ok(()) }
    })?;
    *expr = Expr::Nested(Box::new(body));
    Ok(())
}

fn arguments<'a>(call: &'a Function, definition: &Macro) -> Result<Vec<&'a Expr>> {
    let plain = |argument: &'a FunctionArg| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    };
    let undecorated = call.over.is_none()
        && call.filter.is_none()
        && call.null_treatment.is_none()
        && call.within_group.is_empty()
        && call.parameters == FunctionArguments::None;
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
