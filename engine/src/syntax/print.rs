//! An expression as text that parses to the same again, for what the catalog stores.

use datafusion::sql::sqlparser::ast::{Expr, TableFactor, Value};

use super::build::take;
use super::parse::parse_expression;
use super::walk::{Node, walk};
use crate::common::{Error, Result};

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
    let text = expr.to_string();
    parse_expression(&text)
        .map_err(|error| error.without_position().context("the expression cannot be stored"))?;
    Ok(text)
}
