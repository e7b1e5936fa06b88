//! Keywords and quoting, for programs that write or highlight SQL.

use datafusion::sql::sqlparser::keywords::{Keyword, RESERVED_FOR_COLUMN_ALIAS, RESERVED_FOR_TABLE_ALIAS};
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::Token;

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "ADD", "ALL", "ALTER", "ANALYZE", "AND", "ANY", "AS", "ASC", "BEGIN", "BETWEEN", "BIGINT", "BLOB", "BOOLEAN",
    "BY", "CASE", "CAST", "COLUMN", "COMMIT", "COPY", "CREATE", "CROSS", "CURRENT", "CURRENT_DATE",
    "CURRENT_TIME", "CURRENT_TIMESTAMP", "DATE", "DECIMAL", "DEFAULT", "DELETE", "DESC", "DESCRIBE", "DISTINCT",
    "DOUBLE", "DROP", "ELSE", "END", "EXCEPT", "EXCLUDE", "EXISTS", "EXPLAIN", "EXTRACT", "FALSE", "FILTER",
    "FIRST", "FOLLOWING", "FROM", "FULL", "GROUP", "HAVING", "IF", "IGNORE", "ILIKE", "IN", "INNER", "INSERT",
    "INT", "INTEGER", "INTERSECT", "INTERVAL", "INTO", "IS", "JOIN", "KEY", "LAST", "LATERAL", "LEFT", "LIKE",
    "LIMIT", "MACRO", "MATCHED", "MERGE", "NATURAL", "NOT", "NULL", "NULLS", "OF", "OFFSET", "ON", "OR", "ORDER",
    "OUTER", "OVER", "PARTITION", "PRECEDING", "PRIMARY", "QUALIFY", "RANGE", "REAL", "RECURSIVE", "RENAME",
    "REPLACE", "RIGHT", "ROLLBACK", "ROW", "ROWS", "SELECT", "SET", "SHOW", "SMALLINT", "TABLE", "TABLES",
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
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_reserved = matches!(Token::make_word(name, None), Token::Word(word)
        if RESERVED_FOR_TABLE_ALIAS.contains(&word.keyword) || RESERVED_FOR_COLUMN_ALIAS.contains(&word.keyword));
    let upper = name.to_ascii_uppercase();
    let starts_constraint =
        ["CHECK", "CONSTRAINT", "FOREIGN", "FULLTEXT", "INDEX", "SPATIAL"].contains(&&*upper);
    if is_word && !is_reserved && !starts_constraint && !KEYWORDS.contains(&&*upper) {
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

/// Passes over these words if they come next. Few of ours are keywords to the parser.
pub(super) fn take_words(parser: &mut Parser, words: &str) -> bool {
    let is_next = |(ahead, word): (usize, &str)| parser.peek_nth_token_ref(ahead).token.to_string() == word;
    let found = words.split(' ').enumerate().all(is_next);
    if found {
        words.split(' ').for_each(|_| parser.advance_token());
    }
    found
}
