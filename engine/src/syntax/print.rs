//! An expression as text: to name a result by, or for the catalog, where it must parse to the same again.

use datafusion::sql::sqlparser::ast::{Expr, Function, Ident, TableFactor, Value, WindowType};

use super::build::take;
use super::parse::parse_expression;
use super::walk::{Node, walk, walk_expressions};
use super::windows::Exclusion;
use crate::common::{Error, Result};

/// As it would be written.
pub(crate) fn shown(expr: &Expr) -> String {
    let text = expr.to_string();
    if !text.contains("EXCLUDE") {
        return text;
    }
    let mut expr = expr.clone();
    _ = walk_expressions(&mut expr, &mut |part| {
        if let Expr::Function(Function { over: Some(WindowType::WindowSpec(window)), .. }) = part
            && let Some(exclusion) = Exclusion::take(window)
        {
            let mut text = part.to_string();
            text.insert_str(text.len() - ")".len(), &format!(" {}", exclusion.clause()));
            *part = Expr::Identifier(Ident::new(text));
        }
        Ok(())
    });
    expr.to_string()
}

pub(crate) fn to_sql(expr: &Expr) -> Result<String> {
    let mut expr = expr.clone();
    walk(&mut expr, &mut |node| {
        match node {
            // `sqlparser` takes such quotes for escaped already.
            Node::Value(literal) => match &mut literal.value {
                Value::SingleQuotedString(text) if text.contains("''") || text.contains("\\'") => {
                    literal.value = Value::EscapedStringLiteral(std::mem::take(text))
                }
                _ => {}
            },
            // Two minus signs would start a comment.
            Node::Expr(Expr::UnaryOp { expr: operand, .. }) if matches!(**operand, Expr::UnaryOp { .. }) => {
                **operand = Expr::Nested(Box::new(take(operand)))
            }
            Node::Table(TableFactor::Pivot { .. }) => return Err(Error::unsupported("PIVOT in a macro")),
            _ => {}
        }
        Ok(())
    })?;
    let text = shown(&expr);
    parse_expression(&text)
        .map_err(|error| error.without_position().context("the expression cannot be stored"))?;
    Ok(text)
}
