//! Tells a statement by its first words, and hands it to its grammar.

use std::time::Duration;

use datafusion::sql::sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, SetExpr};
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::Token;

use super::apply::parse_apply;
use super::build::{query_of, select_all, select_from, table_call};
use super::copy::parse_copy;
use super::definitions::{parse_alter_table, parse_create, parse_drop, parse_schema_name};
use super::dialect::OurDialect;
use super::errors::{Parse, fault, syntax_error};
use super::lexer::{Spellings, tokenize};
use super::limits::MAX_NESTING;
use super::mending::{parse_erase, parse_restore, parse_withdraw};
use super::queries::{parse_query, parse_query_after, parse_with, starts_query};
use super::reshaping::SUMMARIZE;
use super::statement::{Control, Show, Statement};
use super::words::{after_words, expect_one_of, parse_name, peek_words, take_words};
use super::writes::{parse_delete, parse_insert, parse_merge, parse_update};
use crate::common::Result;

const HOUR: u64 = 3600;
const DEFAULT_RETENTION: Duration = Duration::from_secs(24 * HOUR);

pub(crate) fn parse(sql: &str) -> Result<(Statement, Spellings)> {
    parse_all(sql, parse_statement)
}

pub(crate) fn parse_expression(sql: &str) -> Result<Expr> {
    Ok(parse_all(sql, |parser| parser.parse_expr())?.0)
}

/// Whether a view's definition is a `CREATE EXTERNAL TABLE`.
pub(crate) fn is_external_table(sql: &str) -> bool {
    matches!(parse(sql), Ok((Statement::CreateView(view), _)) if view.is_external)
}

fn parse_all<T>(sql: &str, rule: fn(&mut Parser) -> Parse<T>) -> Result<(T, Spellings)> {
    let (tokens, spellings) = tokenize(sql)?;
    let dialect = OurDialect::for_tokens(&tokens);
    // The parser counts a pair of brackets as several levels.
    let mut parser =
        Parser::new(&dialect).with_recursion_limit(3 * MAX_NESTING).with_tokens_with_locations(tokens);
    let parsed = rule(&mut parser).and_then(|parsed| match parser.peek_token() {
        next if next.token == Token::EOF => Ok(parsed),
        next => parser.expected("end of statement", next),
    });
    Ok((parsed.map_err(|cause| syntax_error(cause, &parser.into_tokens()))?, spellings))
}

fn parse_statement(parser: &mut Parser) -> Parse<Statement> {
    if starts_query(parser) || peek_words(parser, SUMMARIZE) {
        let with = parse_with(parser)?;
        return match with {
            Some(with)
                if ["insert", "update", "delete", "merge"].iter().any(|verb| peek_words(parser, verb)) =>
            {
                let mut head = query_of(SetExpr::Select(Box::new(select_from(Vec::new()))));
                head.with = Some(with);
                Ok(Statement::With(Box::new(head), Box::new(parse_statement(parser)?)))
            }
            with => parse_query_after(parser, with).map(Statement::Query),
        };
    }
    let start = parser.index();
    let known = match &*parser.next_token().to_string() {
        "insert" => Some(Statement::Insert(Box::new(parse_insert(parser)?))),
        "update" => Some(Statement::Update(Box::new(parse_update(parser)?))),
        "delete" => Some(Statement::Delete(Box::new(parse_delete(parser)?))),
        "merge" => Some(Statement::Merge(Box::new(parse_merge(parser)?))),
        "apply" => Some(Statement::Apply(Box::new(parse_apply(parser, false)?))),
        "withdraw" => Some(parse_withdraw(parser)?),
        "restore" => Some(parse_restore(parser)?),
        "erase" => Some(parse_erase(parser)?),
        "refresh" => Some(parse_refresh(parser)?),
        "copy" => Some(parse_copy(parser)?),
        "truncate" => {
            take_words(parser, "table");
            Some(Statement::Truncate(parse_name(parser)?))
        }
        "create" => parse_create(parser)?,
        "alter" => after_words(parser, "table", parse_alter_table)?,
        "drop" => parse_drop(parser)?,
        "explain" => Some(parse_explain(parser)?),
        "describe" | "desc" => Some(parse_describe(parser)?),
        "show" if take_words(parser, "loads") => {
            expect_one_of(parser, &["from"])?;
            let table = FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Identifier(parse_name(parser)?)));
            Some(Statement::Query(Box::new(select_all(table_call("table_loads", vec![table])))))
        }
        "show" => Some(Statement::Show(parse_show(parser)?)),
        "vacuum" => {
            let retention = after_words(parser, "retain", parse_retention)?.unwrap_or(DEFAULT_RETENTION);
            Some(Statement::Vacuum { retention })
        }
        "begin" | "start" => Some(parse_control(parser, Control::Begin)),
        "commit" | "end" => Some(parse_control(parser, Control::Commit)),
        "rollback" | "abort" => Some(parse_control(parser, Control::Rollback)),
        _ => None,
    };
    let statement = known.map_or_else(|| refuse_statement(parser, start), Ok)?;
    let changes_rows = matches!(
        statement,
        Statement::Insert(_) | Statement::Update(_) | Statement::Delete(_) | Statement::Merge(_)
    );
    Ok(match changes_rows && take_words(parser, "returning") {
        true => {
            let mut select = select_from(Vec::new());
            select.projection = parser.parse_projection()?;
            Statement::Returning(Box::new(statement), Box::new(select))
        }
        false => statement,
    })
}

/// What `sqlparser` can parse is some other dialect's statement. The rest is a syntax error.
fn refuse_statement(parser: &mut Parser, start: usize) -> Parse<Statement> {
    while parser.index() > start {
        parser.prev_token();
    }
    let first = parser.peek_token_ref().span;
    if let Some(words) = ["alter view", "alter materialized view", "comment on"]
        .into_iter()
        .find(|words| peek_words(parser, words))
    {
        return fault(format!("{} is not supported", words.to_uppercase()), first);
    }
    let text: String = parser.parse_statement()?.to_string().chars().take(60).collect();
    fault(format!("the statement {text} is not supported"), first)
}

fn parse_refresh(parser: &mut Parser) -> Parse<Statement> {
    expect_one_of(parser, &["materialized"])?;
    let view =
        (expect_one_of(parser, &["view", "views"])? == "view").then(|| parse_name(parser)).transpose()?;
    Ok(Statement::Refresh { view, is_full: take_words(parser, "full") })
}

fn parse_control(parser: &mut Parser, control: Control) -> Statement {
    _ = take_words(parser, "transaction") || take_words(parser, "work");
    Statement::Control(control)
}

fn parse_explain(parser: &mut Parser) -> Parse<Statement> {
    if take_words(parser, "apply") {
        return Ok(Statement::Apply(Box::new(parse_apply(parser, true)?)));
    }
    let analyze = take_words(parser, "analyze");
    let verbose = take_words(parser, "verbose");
    if peek_words(parser, "explain") {
        return parser.expected("a query, or a statement that writes", parser.peek_token());
    }
    Ok(Statement::Explain { statement: Box::new(parse_statement(parser)?), analyze, verbose })
}

fn parse_describe(parser: &mut Parser) -> Parse<Statement> {
    if starts_query(parser) {
        return parse_query(parser).map(Statement::Describe);
    }
    take_words(parser, "table");
    Ok(Statement::Show(Show::Columns(parse_name(parser)?)))
}

fn parse_show(parser: &mut Parser) -> Parse<Show> {
    let subjects = ["tables", "schemas", "columns", "create", "versions", "functions", "materialized"];
    match expect_one_of(parser, &subjects)? {
        "materialized" => expect_one_of(parser, &["views"]).map(|_| Show::MaterializedViews),
        "tables" => after_words(parser, "from", parse_schema_name).map(Show::Tables),
        "schemas" => Ok(Show::Schemas),
        "versions" => Ok(Show::Versions),
        "functions" => Ok(Show::Functions),
        "columns" => {
            expect_one_of(parser, &["from", "in"]).and_then(|_| parse_name(parser)).map(Show::Columns)
        }
        _ => {
            take_words(parser, "materialized");
            expect_one_of(parser, &["table", "view"]).and_then(|_| parse_name(parser)).map(Show::Create)
        }
    }
}

fn parse_retention(parser: &mut Parser) -> Parse<Duration> {
    let number = parser.next_token();
    let unit = parser.next_token();
    let seconds = match unit.to_string().trim_end_matches('s') {
        "second" => 1,
        "minute" => 60,
        "hour" => HOUR,
        "day" => 24 * HOUR,
        _ => return parser.expected("a number, and then SECONDS, MINUTES, HOURS or DAYS", unit),
    };
    let count = number.to_string().parse::<f64>().ok();
    let retention = count.and_then(|count| Duration::try_from_secs_f64(count * seconds as f64).ok());
    retention.map_or_else(|| parser.expected("a number", number), Ok)
}
