//! The grammar of `CREATE`, `ALTER` and `DROP`. Each function starts after the verb.

use datafusion::sql::sqlparser::ast::{AlterColumnOperation, AlterTableOperation, Ident};
use datafusion::sql::sqlparser::parser::{IsOptional, Parser};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::errors::{Parse, fault};
use super::external_table::parse_external_table;
use super::queries::parse_query;
use super::statement::{Create, CreateMacro, CreateTable, CreateView, Statement};
use super::words::{after_words, expect_one_of, in_brackets, parse_name, peek_words, take_words};
use crate::common::DATABASE;

const KINDS: [&str; 5] = ["table", "view", "materialized view", "macro", "external table"];

/// `None` if it creates something that we do not have.
pub(super) fn parse_create(parser: &mut Parser) -> Parse<Option<Statement>> {
    if take_words(parser, "schema") {
        let if_not_exists = take_words(parser, "if not exists");
        return Ok(Some(Statement::CreateSchema { name: parse_schema_name(parser)?, if_not_exists }));
    }
    let or_replace = take_words(parser, "or replace");
    let temporary = take_words(parser, "temporary") || take_words(parser, "temp");
    let Some(kind) = KINDS.into_iter().find(|kind| take_words(parser, kind)) else { return Ok(None) };
    let if_not_exists = take_words(parser, "if not exists");
    let head = Create { name: parse_name(parser)?, temporary, or_replace, if_not_exists };
    Ok(Some(match kind {
        "table" => Statement::CreateTable(parse_table(parser, head)?),
        "materialized view" if temporary => {
            return fault("a materialized view cannot be temporary", head.name.span);
        }
        "view" | "materialized view" => {
            let columns = parser.parse_parenthesized_column_list(IsOptional::Optional, false)?;
            expect_one_of(parser, &["as"])?;
            Statement::CreateView(CreateView {
                head,
                columns,
                query: parse_query(parser)?,
                is_external: false,
                is_materialized: kind != "view",
            })
        }
        "macro" => Statement::CreateMacro(parse_macro(parser, head)?),
        _ => Statement::CreateView(parse_external_table(parser, head)?),
    }))
}

fn parse_table(parser: &mut Parser, head: Create) -> Parse<CreateTable> {
    let mut columns = Vec::new();
    let mut constraints = Vec::new();
    let mut parse_element = |parser: &mut Parser| {
        // The parser would take a column called `key` or `index` for MySQL's index.
        let starts_constraint = ["constraint", "primary key", "unique", "check", "foreign key"]
            .iter()
            .any(|words| peek_words(parser, words));
        match starts_constraint.then(|| parser.parse_optional_table_constraint()).transpose()?.flatten() {
            Some(constraint) => constraints.push(constraint),
            None => columns.push(parser.parse_column_def()?),
        }
        Ok(())
    };
    if parser.peek_token_ref().token == Token::LParen
        && !parser.consume_tokens(&[Token::LParen, Token::RParen])
    {
        in_brackets(parser, |parser| parser.parse_comma_separated(&mut parse_element))?;
    }
    if peek_words(parser, "as") && !(columns.is_empty() && constraints.is_empty()) {
        let message = "CREATE TABLE with both a column list and a query is not supported";
        return fault(message, parser.peek_token_ref().span);
    }
    Ok(CreateTable { head, columns, constraints, query: after_words(parser, "as", parse_query)? })
}

fn parse_macro(parser: &mut Parser, head: Create) -> Parse<CreateMacro> {
    let parameters = parser.parse_parenthesized_column_list(IsOptional::Mandatory, true)?;
    expect_one_of(parser, &["as"])?;
    if peek_words(parser, "table") {
        return fault("a table macro is not supported", parser.peek_token_ref().span);
    }
    Ok(CreateMacro { head, parameters, body: Box::new(parser.parse_expr()?) })
}

pub(super) fn parse_alter_table(parser: &mut Parser) -> Parse<Statement> {
    let parse_operation = |parser: &mut Parser| {
        let mut operation = parser.parse_alter_table_operation()?;
        // The parser stops before `USING`.
        if let AlterTableOperation::AlterColumn {
            op: AlterColumnOperation::SetDataType { using, .. }, ..
        } = &mut operation
        {
            *using = after_words(parser, "using", Parser::parse_expr)?;
        }
        Ok(operation)
    };
    let if_exists = take_words(parser, "if exists");
    let table = parse_name(parser)?;
    Ok(Statement::AlterTable { table, if_exists, operations: parser.parse_comma_separated(parse_operation)? })
}

/// `None` if it drops something that we do not have.
pub(super) fn parse_drop(parser: &mut Parser) -> Parse<Option<Statement>> {
    if take_words(parser, "schema") {
        let if_exists = take_words(parser, "if exists");
        let names = parser.parse_comma_separated(parse_schema_name)?;
        let cascade = !take_words(parser, "restrict") && take_words(parser, "cascade");
        return Ok(Some(Statement::DropSchemas { names, if_exists, cascade }));
    }
    let Some(kind) = KINDS[..4].iter().find(|kind| take_words(parser, kind)) else { return Ok(None) };
    let if_exists = take_words(parser, "if exists");
    let names = parser.parse_comma_separated(parse_name)?;
    let cascade = !take_words(parser, "restrict") && take_words(parser, "cascade");
    Ok(Some(Statement::Drop { kind, names, if_exists, cascade }))
}

/// It may follow the database's.
pub(super) fn parse_schema_name(parser: &mut Parser) -> Parse<Ident> {
    let first = parser.parse_identifier()?;
    if first.value == DATABASE && parser.consume_token(&Token::Period) {
        parser.parse_identifier()
    } else {
        Ok(first)
    }
}
