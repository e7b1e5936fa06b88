//! The grammar of `COPY`, after that word.

use datafusion::sql::sqlparser::ast::{Expr, Ident};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::{IsOptional, Parser};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::build::{self, select};
use super::caps::Cap;
use super::errors::Parse;
use super::file_options::parse_options;
use super::queries::parse_subquery;
use super::statement::{CopyFile, CopyFrom, Screening, Statement};
use super::words::{expect_one_of, parse_name, take_words};

pub(super) fn parse_copy(parser: &mut Parser) -> Parse<Statement> {
    if parser.peek_token_ref().token == Token::LParen {
        let query = parse_subquery(parser)?;
        expect_one_of(parser, &["to"])?;
        return Ok(Statement::CopyTo { query, file: parse_file(parser)? });
    }
    let table = parse_name(parser)?;
    let columns = parser.parse_parenthesized_column_list(IsOptional::Optional, false)?.into_iter();
    if expect_one_of(parser, &["from", "to"])? == "to" {
        let query = select(columns.map(Expr::Identifier).collect(), build::table(table.into()));
        return Ok(Statement::CopyTo { query: Box::new(query), file: parse_file(parser)? });
    }
    let mut file = parse_file(parser)?;
    let screening = Screening {
        rules: take_name(&mut file, "validate_with"),
        rejects: take_name(&mut file, "rejects_table"),
        max_rejects: take_cap(&mut file, "max_rejects")?,
    };
    let columns = columns.map(Into::into).collect();
    Ok(Statement::CopyFrom(Box::new(CopyFrom { table, columns, file, screening })))
}

/// `path [WITH] [(name [value], ...)]`.
fn parse_file(parser: &mut Parser) -> Parse<CopyFile> {
    let path = Box::new(parser.parse_expr()?);
    let has_options = take_words(parser, "with") || parser.peek_token_ref().token == Token::LParen;
    Ok(CopyFile { path, options: if has_options { parse_options(parser)? } else { Vec::new() } })
}

/// Removes an option whose value is a number, or a text such as '5 percent'.
fn take_cap(file: &mut CopyFile, option: &str) -> Parse<Option<Cap>> {
    let Some(position) = file.options.iter().position(|(name, _)| name.value == option) else {
        return Ok(None);
    };
    let written = file.options.remove(position).1.to_string().to_lowercase();
    let mut parser = Parser::new(&GenericDialect).try_with_sql(written.trim_matches('\''))?;
    let cap = Cap::parse(&mut parser)?;
    parser.expect_token(&Token::EOF).map(|_| Some(cap))
}

/// Removes an option whose value is a table's name.
fn take_name(file: &mut CopyFile, option: &str) -> Option<Ident> {
    let position = file.options.iter().position(|(name, _)| name.value == option)?;
    let Expr::Value(name) = &file.options[position].1 else { return None };
    let name = Ident::with_span(name.span, name.value.clone().into_string()?);
    file.options.remove(position);
    Some(name)
}
