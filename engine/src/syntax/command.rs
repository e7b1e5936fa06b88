//! The statements that sqlparser does not know, or not in our form.

use std::time::Duration;

use datafusion::sql::sqlparser::ast::{
    AlterColumnOperation, AlterTableOperation, Expr, Ident, ObjectName, Query, SetExpr, Statement,
};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{IsOptional, Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::apply::{Apply, parse_apply};
use super::build::{self, select};
use super::caps::Cap;
use super::external_table::parse_external_table;
use super::file_options::{parse_options, parse_path};
use super::screening::Screening;
use super::words::take_words;
use crate::common::Result;

const HOUR: u64 = 3600;
const DEFAULT_RETENTION: Duration = Duration::from_secs(24 * HOUR);

pub(crate) enum Command {
    Sql(Box<Statement>),
    Apply(Box<Apply>),
    CopyFrom { table: ObjectName, columns: Vec<Ident>, file: CopyFile, screening: Screening },
    CopyTo { query: Box<Query>, file: CopyFile },
    DropMacro { name: ObjectName, if_exists: bool },
    Show(Show),
    Vacuum { retention: Duration },
}

pub(crate) enum Show {
    Tables,
    Versions,
    Functions,
    Columns(ObjectName),
    Create(ObjectName),
}

pub(crate) struct CopyFile {
    pub path: Box<Expr>,
    pub options: Vec<(Ident, Expr)>,
}

pub(super) fn parse_command(parser: &mut Parser) -> Result<Command, ParserError> {
    if let Some(apply) = parse_apply(parser)? {
        return Ok(Command::Apply(Box::new(apply)));
    }
    if let Some(view) = parse_external_table(parser)? {
        return Ok(Command::Sql(Box::new(Statement::CreateView(view))));
    }
    if parser.parse_keyword(Keyword::COPY) {
        return parse_copy(parser);
    }
    if take_words(parser, "vacuum") {
        let retention =
            if take_words(parser, "retain") { parse_retention(parser)? } else { DEFAULT_RETENTION };
        return Ok(Command::Vacuum { retention });
    }
    if parser.parse_keyword(Keyword::SHOW) {
        return parse_show(parser).map(Command::Show);
    }
    if parser.parse_keywords(&[Keyword::DROP, Keyword::MACRO]) {
        let if_exists = parser.parse_keywords(&[Keyword::IF, Keyword::EXISTS]);
        return Ok(Command::DropMacro { name: parser.parse_object_name(false)?, if_exists });
    }
    let mut statement = move_with_into_insert(parser.parse_statement()?);
    // The generic dialect stops before `USING`.
    if let Statement::AlterTable(alter) = &mut statement
        && let Some(AlterTableOperation::AlterColumn { op, .. }) = alter.operations.last_mut()
        && let AlterColumnOperation::SetDataType { using, .. } = op
        && parser.parse_keyword(Keyword::USING)
    {
        *using = Some(parser.parse_expr()?);
    }
    Ok(Command::Sql(Box::new(statement)))
}

fn parse_retention(parser: &mut Parser) -> Result<Duration, ParserError> {
    let (number, unit) = (parser.next_token(), parser.next_token());
    let seconds = match unit.to_string().trim_end_matches('s') {
        "second" => 1,
        "minute" => 60,
        "hour" => HOUR,
        "day" => 24 * HOUR,
        _ => return parser.expected("a number, and then SECONDS, MINUTES, HOURS or DAYS", unit),
    };
    let retention = number
        .to_string()
        .parse()
        .ok()
        .and_then(|count: f64| Duration::try_from_secs_f64(count * seconds as f64).ok());
    retention.map_or_else(|| parser.expected("a number", number), Ok)
}

fn parse_show(parser: &mut Parser) -> Result<Show, ParserError> {
    let word = parser.next_token();
    match &*word.to_string() {
        "tables" => Ok(Show::Tables),
        "versions" => Ok(Show::Versions),
        "functions" => Ok(Show::Functions),
        "columns" => {
            parser.expect_one_of_keywords(&[Keyword::FROM, Keyword::IN])?;
            parser.parse_object_name(false).map(Show::Columns)
        }
        "create" => {
            parser.expect_one_of_keywords(&[Keyword::TABLE, Keyword::VIEW])?;
            parser.parse_object_name(false).map(Show::Create)
        }
        _ => parser.expected("TABLES, COLUMNS, CREATE, VERSIONS or FUNCTIONS", word),
    }
}

fn parse_copy(parser: &mut Parser) -> Result<Command, ParserError> {
    if parser.consume_token(&Token::LParen) {
        let query = parser.parse_query()?;
        parser.expect_token(&Token::RParen)?;
        parser.expect_keyword_is(Keyword::TO)?;
        return Ok(Command::CopyTo { query, file: parse_file(parser)? });
    }
    let table = parser.parse_object_name(false)?;
    let columns = parser.parse_parenthesized_column_list(IsOptional::Optional, false)?;
    if parser.expect_one_of_keywords(&[Keyword::FROM, Keyword::TO])? == Keyword::FROM {
        let mut file = parse_file(parser)?;
        let (rules, rejects) = (file.take_name("validate_with"), file.take_name("rejects_table"));
        let screening = Screening { rules, rejects, max_rejects: file.take_cap("max_rejects")? };
        return Ok(Command::CopyFrom { table, columns, file, screening });
    }
    let query =
        select(columns.into_iter().map(Expr::Identifier).collect(), build::table(table), Vec::new(), None);
    Ok(Command::CopyTo { query: Box::new(query), file: parse_file(parser)? })
}

impl CopyFile {
    /// Removes an option whose value is a number, or a text such as '5 percent'.
    fn take_cap(&mut self, option: &str) -> Result<Option<Cap>, ParserError> {
        let Some(position) = self.options.iter().position(|(name, _)| name.value == option) else {
            return Ok(None);
        };
        let written = self.options.remove(position).1.to_string().to_lowercase();
        let mut parser = Parser::new(&GenericDialect).try_with_sql(written.trim_matches('\''))?;
        let cap = Cap::parse(&mut parser)?;
        parser.expect_token(&Token::EOF).map(|_| Some(cap))
    }

    /// Removes an option whose value is a table's name.
    fn take_name(&mut self, option: &str) -> Option<Ident> {
        let position = self.options.iter().position(|(name, _)| name.value == option)?;
        let Expr::Value(name) = &self.options[position].1 else { return None };
        let name = Ident::with_span(name.span, name.value.clone().into_string()?);
        self.options.remove(position);
        Some(name)
    }
}

/// `path [WITH] [(name [value], ...)]`.
fn parse_file(parser: &mut Parser) -> Result<CopyFile, ParserError> {
    let path = Box::new(parse_path(parser)?);
    let has_options = parser.parse_keyword(Keyword::WITH) || parser.peek_token_ref().token == Token::LParen;
    Ok(CopyFile { path, options: if has_options { parse_options(parser)? } else { Vec::new() } })
}

/// `WITH ... INSERT INTO t query` becomes `INSERT INTO t WITH ... query`.
pub(super) fn move_with_into_insert(statement: Statement) -> Statement {
    let Statement::Query(mut query) = statement else { return statement };
    if let SetExpr::Insert(Statement::Insert(insert)) = &mut *query.body
        && let Some(source) = insert.source.as_mut().filter(|source| source.with.is_none())
    {
        source.with = query.with.take();
        return Statement::Insert(insert.clone());
    }
    Statement::Query(query)
}
