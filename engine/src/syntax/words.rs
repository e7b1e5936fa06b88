//! Keywords and names: how they are parsed, and how a program writes or highlights them.

use datafusion::sql::sqlparser::ast::Ident;
use datafusion::sql::sqlparser::keywords::{Keyword, RESERVED_FOR_COLUMN_ALIAS, RESERVED_FOR_TABLE_ALIAS};
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::build::full_name;

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "ADD", "ALL", "ALTER", "ANALYZE", "AND", "ANY", "AS", "ASC", "ASOF", "BEGIN", "BETWEEN", "BIGINT", "BLOB", "BOOLEAN",
    "BY", "CASE", "CAST", "COLUMN", "COMMIT", "COPY", "CREATE", "CROSS", "CURRENT", "CURRENT_DATE",
    "CURRENT_TIME", "CURRENT_TIMESTAMP", "DATE", "DECIMAL", "DEFAULT", "DELETE", "DESC", "DESCRIBE", "DISTINCT",
    "DOUBLE", "DROP", "ELSE", "END", "EXCEPT", "EXCLUDE", "EXISTS", "EXPLAIN", "EXTRACT", "FALSE", "FILTER",
    "FIRST", "FOLLOWING", "FROM", "FULL", "GROUP", "HAVING", "IF", "IGNORE", "ILIKE", "IN", "INNER", "INSERT",
    "INT", "INTEGER", "INTERSECT", "INTERVAL", "INTO", "IS", "JOIN", "KEY", "LAST", "LATERAL", "LEFT", "LIKE",
    "LIMIT", "MACRO", "MATCHED", "MERGE", "NATURAL", "NOT", "NULL", "NULLS", "OF", "OFFSET", "ON", "OR", "ORDER",
    "OUTER", "OVER", "PARTITION", "PRECEDING", "PRIMARY", "QUALIFY", "RANGE", "REAL", "RECURSIVE", "RENAME",
    "REPLACE", "RIGHT", "ROLLBACK", "ROW", "ROWS", "SCHEMA", "SELECT", "SET", "SHOW", "SMALLINT", "TABLE", "TABLES",
    "TEMPORARY", "THEN", "TIME", "TIMESTAMP", "TIMESTAMPTZ", "TINYINT", "TO", "TRUE", "TRUNCATE", "TRY_CAST",
    "UNBOUNDED", "UNION", "UNIQUE", "UPDATE", "USING", "VALUES", "VARCHAR", "VERSION", "VERSIONS", "VIEW",
    "WHEN", "WHERE", "WINDOW", "WITH",
];

/// The keywords that are worth completing and highlighting, sorted and in capitals.
pub fn keywords() -> &'static [&'static str] {
    KEYWORDS
}

/// A table's or column's name as SQL: in quotes unless it is a plain word.
///
/// ```
/// assert_eq!(tpcdi_engine::quote_name("Orders"), "Orders");
/// assert_eq!(tpcdi_engine::quote_name("order"), r#""order""#);
/// assert_eq!(tpcdi_engine::quote_name(r#"5" pipe"#), r#""5"" pipe""#);
/// ```
pub fn quote_name(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_reserved = matches!(Token::make_word(name, None), Token::Word(word)
        if RESERVED_FOR_TABLE_ALIAS.contains(&word.keyword) || RESERVED_FOR_COLUMN_ALIAS.contains(&word.keyword));
    let upper = name.to_ascii_uppercase();
    let starts_constraint =
        ["CHECK", "CONSTRAINT", "FOREIGN", "FULLTEXT", "INDEX", "SPATIAL"].contains(&&*upper);
    if is_plain && !is_reserved && !starts_constraint && !KEYWORDS.contains(&&*upper) {
        name.into()
    } else {
        format!("\"{}\"", name.replace('"', "\"\""))
    }
}

/// The keyword that a word is one slip away from.
pub(super) fn near_keyword(token: &Token) -> Option<&'static str> {
    let Token::Word(word) = token else { return None };
    let upper = word.value.to_ascii_uppercase();
    let is_name = word.keyword == Keyword::NoKeyword && word.quote_style.is_none() && upper.len() >= 4;
    KEYWORDS.iter().copied().filter(|_| is_name).find(|keyword| strsim::osa_distance(keyword, &upper) == 1)
}

pub(super) fn is_word(token: &Token, wanted: &str) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none() && word.value == wanted)
}

/// Whether these words come next. Few of ours are keywords to the parser.
pub(super) fn peek_words(parser: &Parser, words: &str) -> bool {
    words.split(' ').enumerate().all(|(ahead, word)| is_word(&parser.peek_nth_token_ref(ahead).token, word))
}

/// Passes over these words if they come next.
pub(super) fn take_words(parser: &mut Parser, words: &str) -> bool {
    let found = peek_words(parser, words);
    if found {
        words.split(' ').for_each(|_| parser.advance_token());
    }
    found
}

/// Parses what follows these words, if they come next.
pub(super) fn after_words<'a, T>(
    parser: &mut Parser<'a>,
    words: &str,
    parse: impl FnOnce(&mut Parser<'a>) -> Result<T, ParserError>,
) -> Result<Option<T>, ParserError> {
    take_words(parser, words).then(|| parse(parser)).transpose()
}

pub(super) fn expect_one_of(
    parser: &mut Parser,
    choices: &[&'static str],
) -> Result<&'static str, ParserError> {
    match choices.iter().find(|words| take_words(parser, words)) {
        Some(words) => Ok(words),
        None => {
            parser.expected(&choices.join(" or ").to_uppercase().replace(" OR ", " or "), parser.peek_token())
        }
    }
}

pub(super) fn in_brackets<'a, T>(
    parser: &mut Parser<'a>,
    parse: impl FnOnce(&mut Parser<'a>) -> Result<T, ParserError>,
) -> Result<T, ParserError> {
    parser.expect_token(&Token::LParen)?;
    let parsed = parse(parser)?;
    parser.expect_token(&Token::RParen).map(|_| parsed)
}

/// The name of a table, a view or a macro, with its schema's if that is written.
pub(super) fn parse_name(parser: &mut Parser) -> Result<Ident, ParserError> {
    let start = parser.peek_token_ref().span;
    let name = parser.parse_object_name(false)?;
    match full_name(&name) {
        Ok(name) => Ok(Ident { span: start.union(&parser.get_current_token().span), ..name }),
        Err(error) => Err(ParserError::ParserError(format!("{error}{}", start.start))),
    }
}
