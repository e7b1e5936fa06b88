//! The first pass over a statement: it names the results that have no alias, and then expands the calls of macros.

use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, SelectItem,
};
use datafusion::sql::sqlparser::tokenizer::Span;

use crate::bind::{MACRO_ARGUMENT, MACRO_CALL};
use crate::catalog::{Entry, Macro, Persistence, Snapshot};
use crate::common::{Error, Result};
use crate::syntax::{
    MAX_EXPANDED, Node, column_named, exceeded, full_name, is_number, parse_expression, quoted, shown, take,
    walk, walk_expressions,
};

/// To be given to `walk`.
pub(super) fn expansion(snapshot: &Snapshot) -> impl FnMut(Node) -> Result<()> {
    let mut added = 0;
    move |node| match node {
        Node::Select(select) => {
            select.projection.iter_mut().for_each(name_by_text);
            Ok(())
        }
        Node::Expr(expr) => expand_call(expr, snapshot, &mut added),
        _ => Ok(()),
    }
}

fn name_by_text(item: &mut SelectItem) {
    if let SelectItem::UnnamedExpr(expr) = item
        && column_named(expr).is_none()
    {
        *item = SelectItem::ExprWithAlias { alias: quoted(&shown(expr)), expr: take(expr) };
    }
}

/// Those of a macro's body mean nothing in the statement that calls it.
fn forget_positions(body: &mut Expr) -> Result<()> {
    walk_expressions(body, &mut |expr| {
        match expr {
            Expr::Identifier(name) => name.span = Span::empty(),
            Expr::CompoundIdentifier(names) => names.iter_mut().for_each(|name| name.span = Span::empty()),
            Expr::Value(value) => value.span = Span::empty(),
            Expr::Function(call) => {
                call.name = Ident { span: Span::empty(), ..full_name(&call.name)? }.into()
            }
            _ => {}
        }
        Ok(())
    })
}

fn body_of(definition: &Macro) -> Result<Expr> {
    if let Some(body) = definition.parsed.get() {
        return Ok(body.clone());
    }
    let mut body = parse_expression(&definition.body)?;
    forget_positions(&mut body)?;
    Ok(definition.parsed.get_or_init(|| body).clone())
}

fn expand_call(expr: &mut Expr, snapshot: &Snapshot, added: &mut usize) -> Result<()> {
    let Expr::Function(call) = expr else { return Ok(()) };
    let found = full_name(&call.name).ok().and_then(|name| find_macro(snapshot, &name.value));
    let Some(definition) = found else { return Ok(()) };
    let arguments = arguments(call, definition)?;
    let mut body = body_of(definition)?;
    let mut has_query = false;
    walk(&mut body, &mut |node| {
        has_query |= matches!(node, Node::Query(_));
        Ok(())
    })?;
    let marked = |mark: &str, part: Expr| {
        if has_query { crate::syntax::call(mark, vec![part]) } else { Expr::Nested(Box::new(part)) }
    };
    walk_expressions(&mut body, &mut |inner| {
        let mut is_argument = false;
        if let Expr::Identifier(name) = inner
            && let Some(position) =
                definition.parameters.iter().position(|parameter| *parameter == name.value)
        {
            *inner = marked(MACRO_ARGUMENT, arguments[position].clone());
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
    // In `ORDER BY`, a bare number would be a position.
    *expr =
        if is_number(&body) { crate::syntax::call(MACRO_CALL, vec![body]) } else { marked(MACRO_CALL, body) };
    Ok(())
}

/// A temporary table does not hide a stored macro.
fn find_macro<'a>(snapshot: &'a Snapshot, name: &str) -> Option<&'a Macro> {
    [Persistence::Temporary, Persistence::Stored].into_iter().find_map(|persistence| {
        match snapshot.find_in(persistence, name)? {
            Entry::Macro(definition) => Some(&**definition),
            _ => None,
        }
    })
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
