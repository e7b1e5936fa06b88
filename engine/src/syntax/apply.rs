//! The syntax of `APPLY CHANGES` and `APPLY SNAPSHOT`.

use datafusion::sql::sqlparser::ast::{Expr, Ident};
use datafusion::sql::sqlparser::parser::{IsOptional, Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::caps::Cap;
use super::queries::parse_table;
use super::statement::{Apply, Clauses, Selection};
use super::time::parse_moment;
use super::words::{expect_one_of, parse_name, take_words};
use super::writes::parse_into;

const OF_CHANGES: [&str; 3] = ["ignore null updates", "apply as delete when", "sequence by"];
const OF_SNAPSHOTS: [&str; 4] = ["as of", "scope", "max delete", "allow empty"];
const OF_BOTH: [&str; 8] = [
    "max change",
    "max rejects",
    "columns",
    "stored as scd type",
    "track history on",
    "validate with",
    "rejects into",
    "on conflict replace",
];

/// It starts after the verb.
pub(super) fn parse_apply(parser: &mut Parser, is_preview: bool) -> Result<Apply, ParserError> {
    let is_snapshot = expect_one_of(parser, &["changes", "snapshot"])? == "snapshot";
    let evolves = parse_into(parser)?;
    let table = parse_name(parser)?;
    expect_one_of(parser, &["from"])?;
    let source = parse_table(parser)?;
    expect_one_of(parser, &["keys"])?;
    let keys = parser.parse_parenthesized_column_list(IsOptional::Mandatory, false)?;

    let mut remaining = [if is_snapshot { &OF_SNAPSHOTS[..] } else { &OF_CHANGES }, &OF_BOTH].concat();
    let mut clauses = Clauses::default();
    while parser.peek_token_ref().token != Token::EOF && !remaining.is_empty() {
        let clause = expect_one_of(parser, &remaining)?;
        remaining.retain(|other| *other != clause);
        clauses.parse(parser, clause)?;
    }
    if !is_snapshot && clauses.sequence.is_empty() {
        return parser.expected("SEQUENCE BY", parser.peek_token());
    }
    Ok(Apply { is_preview, is_snapshot, evolves, table, source, keys, clauses })
}

impl Clauses {
    /// Reads what follows a clause's words.
    fn parse(&mut self, parser: &mut Parser, clause: &str) -> Result<(), ParserError> {
        match clause {
            "ignore null updates" => self.ignores_nulls = true,
            "apply as delete when" => self.delete_when = Some(parser.parse_expr()?),
            "sequence by" => {
                self.sequence = parser.parse_comma_separated(parse_moment)?;
                if let [Expr::Tuple(terms)] = &self.sequence[..] {
                    self.sequence = terms.clone();
                }
            }
            "as of" => self.as_of = Some(parse_moment(parser)?),
            "scope" => (self.scope, self.has_scope) = (parse_scope(parser)?, true),
            "max delete" => self.max_delete = Some(Cap::parse(parser)?),
            "max change" => self.max_change = Some(Cap::parse(parser)?),
            "max rejects" => self.screening.max_rejects = Some(Cap::parse(parser)?),
            "on conflict replace" => self.replaces = true,
            "allow empty" => self.allows_empty = true,
            "columns" => self.columns = parse_selection(parser)?,
            "stored as scd type" => match parser.next_token() {
                kind if ["1", "2"].contains(&&*kind.to_string()) => self.is_type_1 = kind.to_string() == "1",
                other => return parser.expected("1 or 2", other),
            },
            "validate with" => self.screening.rules = Some(parse_name(parser)?),
            "rejects into" => self.screening.rejects = Some(parse_name(parser)?),
            _ => self.tracked = Some(parse_selection(parser)?),
        }
        Ok(())
    }
}

/// `SCOPE ()` is the whole table.
fn parse_scope(parser: &mut Parser) -> Result<Vec<Ident>, ParserError> {
    if parser.consume_tokens(&[Token::LParen, Token::RParen]) { Ok(Vec::new()) } else { parse_names(parser) }
}

fn parse_selection(parser: &mut Parser) -> Result<Selection, ParserError> {
    let only_these = !parser.consume_token(&Token::Mul);
    let has_names = only_these || take_words(parser, "except") || take_words(parser, "exclude");
    Ok(Selection { names: if has_names { parse_names(parser)? } else { Vec::new() }, only_these })
}

fn parse_names(parser: &mut Parser) -> Result<Vec<Ident>, ParserError> {
    match parser.peek_token_ref().token {
        Token::LParen => parser.parse_parenthesized_column_list(IsOptional::Mandatory, false),
        _ => parser.parse_comma_separated(Parser::parse_identifier),
    }
}
