//! Parsing. Every name is case-folded before the parser sees it, quoted or not, and its spelling kept aside.

use std::collections::HashMap;

use datafusion::sql::sqlparser::ast::{Expr, Ident};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer};

use super::command::{self, Command};
use super::durations::spell_out_durations;
use super::external_table::parse_external_table;
use super::limits::{MAX_NESTING, check_depth, check_length, exceeded};
use super::markers::{mark_clauses, take_schema_evolution};
use super::words::near_keyword;
use crate::common::{Error, Result, fold_case};

pub(crate) const IS_DISTINCT_FROM: &str = "IS DISTINCT FROM";
pub(crate) const IS_NOT_DISTINCT_FROM: &str = "IS NOT DISTINCT FROM";

/// The text of a statement, and how its names were written.
#[derive(Default)]
pub(crate) struct Parsed {
    pub sql: String,
    /// It says `WITH SCHEMA EVOLUTION`.
    pub evolves_schema: bool,
    spellings: HashMap<Location, String>,
}

impl Parsed {
    /// How the statement first wrote a case-folded name.
    pub fn any_spelling(&self, name: &str) -> String {
        let written = self.spellings.iter().filter(|(_, written)| fold_case(written) == name).min();
        written.map_or(name, |(_, written)| written).into()
    }

    /// The name as it was written.
    pub fn spelling(&self, name: &Ident) -> String {
        let written = self.spellings.get(&name.span.start).filter(|written| fold_case(written) == name.value);
        written.unwrap_or(&name.value).clone()
    }
}

pub(crate) fn parse_command(sql: &str) -> Result<(Command, Parsed)> {
    parse(sql, command::parse_command)
}

/// Whether a view's definition is a `CREATE EXTERNAL TABLE`.
pub(crate) fn is_external_table(sql: &str) -> bool {
    parse(sql, parse_external_table).is_ok_and(|(view, _)| view.is_some())
}

pub(crate) fn parse_expression(sql: &str) -> Result<Expr> {
    Ok(parse(sql, |parser| parser.parse_expr())?.0)
}

fn parse<T>(sql: &str, rule: impl FnOnce(&mut Parser) -> Result<T, ParserError>) -> Result<(T, Parsed)> {
    check_length(sql)?;
    let tokens = Tokenizer::new(&GenericDialect, sql).tokenize_with_location().map_err(ParserError::from);
    let mut tokens = tokens.map_err(|cause| syntax_error(cause, &[]))?;
    check_depth(&tokens)?;
    let mut spellings = HashMap::new();
    for token in &mut tokens {
        if let Token::Word(word) = &mut token.token {
            // A common name for a column, which the parser would take for a function.
            if word.keyword == Keyword::USER {
                word.keyword = Keyword::NoKeyword;
            }
            let folded = fold_case(&word.value);
            if folded != word.value {
                spellings.insert(token.span.start, std::mem::replace(&mut word.value, folded));
            }
        }
    }
    let mut tokens = join_distinct_operators(spell_out_durations(tokens));
    let evolves_schema = take_schema_evolution(&mut tokens);
    let mut parser = Parser::new(&GenericDialect)
        // The parser counts a subquery as several levels.
        .with_recursion_limit(3 * MAX_NESTING)
        .with_tokens_with_locations(mark_clauses(tokens));
    let parsed = rule(&mut parser).and_then(|parsed| match parser.peek_token() {
        next if next.token == Token::EOF => Ok(parsed),
        next => parser.expected("end of statement", next),
    });
    let parsed = parsed.map_err(|cause| syntax_error(cause, &parser.into_tokens()))?;
    Ok((parsed, Parsed { sql: sql.into(), evolves_schema, spellings }))
}

/// The parser gives its position only as the end of its message, and none if the text ends too soon.
fn syntax_error(cause: ParserError, tokens: &[TokenWithSpan]) -> Error {
    let (ParserError::TokenizerError(message) | ParserError::ParserError(message)) = cause else {
        return exceeded("levels of nesting", MAX_NESTING);
    };
    let (message, place) = message.rsplit_once(" at Line: ").unwrap_or((&message, ""));
    let start = place
        .split_once(", Column: ")
        .and_then(|(line, column)| Some(Location::new(line.parse().ok()?, column.parse().ok()?)));
    let start = start.or(tokens.last().map(|last| last.span.end)).unwrap_or(Location::empty());
    let token = tokens.iter().find(|token| token.span.start == start);
    let message = message
        .replace("Expected: ", "expected ")
        .replace("found: EOF", "found the end")
        .replace("found: ", "found ");
    // A misspelt keyword is taken for a name, so the parser stops at it or just after it.
    let near = tokens.iter().take_while(|token| token.span.start <= start).collect::<Vec<_>>();
    let hint = near.iter().rev().take(2).find_map(|token| near_keyword(&token.token));
    let hint = hint.map_or(String::new(), |keyword| format!("; did you mean {keyword}?"));
    let span =
        token.map_or(Span::new(start, Location::new(start.line, start.column + 1)), |token| token.span);
    Error::sql(format!("syntax error: {message}{hint}")).at(span)
}

/// The parser reads `p IS DISTINCT FROM q OR r` as `p IS DISTINCT FROM (q OR r)`.
/// As one operator token, the words bind as they should.
fn join_distinct_operators(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    const OPERATORS: [(&[Keyword], &str); 2] = [
        (&[Keyword::IS, Keyword::DISTINCT, Keyword::FROM], IS_DISTINCT_FROM),
        (&[Keyword::IS, Keyword::NOT, Keyword::DISTINCT, Keyword::FROM], IS_NOT_DISTINCT_FROM),
    ];
    let is = |token: &TokenWithSpan, keyword: &Keyword| matches!(&token.token, Token::Word(word) if word.keyword == *keyword);
    let mut joined: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    for token in tokens {
        let ends_operator = is(&token, &Keyword::FROM);
        joined.push(token);
        for (keywords, operator) in OPERATORS.iter().filter(|_| ends_operator) {
            let words =
                (0..joined.len()).rev().filter(|&index| !matches!(joined[index].token, Token::Whitespace(_)));
            let matched =
                words.zip(keywords.iter().rev()).take_while(|(index, keyword)| is(&joined[*index], keyword));
            if let Some((first, _)) = matched.skip(keywords.len() - 1).last() {
                joined.truncate(first + 1);
                joined[first].token = Token::CustomBinaryOperator((*operator).into());
            }
        }
    }
    joined
}
