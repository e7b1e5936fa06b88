//! The grammar of `WITHDRAW`, `RESTORE` and `ERASE`. Each function starts after the verb.

use datafusion::sql::sqlparser::parser::Parser;

use super::errors::Parse;
use super::statement::Statement;
use super::time::parse_moment;
use super::words::{expect_one_of, parse_name, take_words};
use super::writes::parse_target;

pub(super) fn parse_withdraw(parser: &mut Parser) -> Parse<Statement> {
    expect_one_of(parser, &["from"])?;
    let table = parse_name(parser)?;
    expect_one_of(parser, &["as of"])?;
    Ok(Statement::Withdraw { table, moment: Box::new(parse_moment(parser)?) })
}

pub(super) fn parse_restore(parser: &mut Parser) -> Parse<Statement> {
    take_words(parser, "table");
    let table = parse_name(parser)?;
    take_words(parser, "to");
    expect_one_of(parser, &["version as of"])?;
    Ok(Statement::Restore { table, version: Box::new(parser.parse_expr()?) })
}

pub(super) fn parse_erase(parser: &mut Parser) -> Parse<Statement> {
    expect_one_of(parser, &["from"])?;
    let table = parse_target(parser)?;
    expect_one_of(parser, &["where"])?;
    Ok(Statement::Erase { table, condition: Box::new(parser.parse_expr()?) })
}
