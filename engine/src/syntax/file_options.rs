//! The options of `COPY` and of an external table.

use datafusion::sql::sqlparser::ast::{Expr, Ident, Value};
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::build::joined_name;

/// An option without a value is true, and a bare word is text. PostgreSQL's and DataFusion's names become ours.
pub(super) fn parse_options(parser: &mut Parser) -> Result<Vec<(Ident, Expr)>, ParserError> {
    parser.expect_token(&Token::LParen)?;
    let options = parser.parse_comma_separated(|parser| {
        let mut name = parser.parse_identifier()?;
        name.value = match name.value.to_lowercase().trim_start_matches("format.") {
            "delimiter" | "sep" => "delim",
            "null" | "null_value" => "nullstr",
            "has_header" => "header",
            "truncated_rows" => "null_padding",
            other => other,
        }
        .into();
        let _ = parser.consume_token(&Token::Eq) || parser.consume_token(&Token::RArrow);
        let value = match parser.peek_token_ref().token {
            Token::Comma | Token::RParen => Expr::value(Value::Boolean(true)),
            _ => match parser.parse_expr()? {
                Expr::Identifier(word) => {
                    Expr::Value(Value::SingleQuotedString(word.value).with_span(word.span))
                }
                Expr::CompoundIdentifier(parts) => {
                    let name =
                        joined_name(&parts).map_err(|error| ParserError::ParserError(error.to_string()))?;
                    Expr::Value(Value::SingleQuotedString(name.value).with_span(name.span))
                }
                other => other,
            },
        };
        Ok((name, value))
    })?;
    parser.expect_token(&Token::RParen)?;
    Ok(options)
}
