//! What the user is told when a statement does not parse.

use datafusion::sql::sqlparser::parser::ParserError;
use datafusion::sql::sqlparser::tokenizer::{Location, Span, TokenWithSpan};

use super::words::{is_word, near_keyword};
use crate::common::Error;

pub(super) type Parse<T> = Result<T, ParserError>;

/// Clauses of other dialects. Where the parser stops at one, the statement is no slip of the pen.
#[rustfmt::skip]
const FOREIGN_CLAUSES: &[&str] = &[
    "array join", "asof join", "cluster by", "connect by", "cross apply", "distribute by",
    "for share", "for system_time", "for update", "format", "global", "interpolate",
    "lateral view", "match_recognize", "on duplicate key", "outer apply", "output", "overwrite", "partition",
    "prewhere", "sample", "settings", "sort by", "start with", "using sample", "with cube", "with fill", "with offset",
    "with ordinality", "with rollup", "with totals",
];

/// For a fault that is more than an unexpected token.
pub(super) fn fault<T>(message: impl std::fmt::Display, at: Span) -> Parse<T> {
    Err(ParserError::ParserError(format!("{message}{}", at.start)))
}

/// The parser gives its position only as the end of its message, and none if the text ends too soon.
pub(super) fn syntax_error(cause: ParserError, tokens: &[TokenWithSpan]) -> Error {
    let (ParserError::TokenizerError(message) | ParserError::ParserError(message)) = cause else {
        return Error::sql("the statement is nested too deeply to parse");
    };
    let (message, place) = message.rsplit_once(" at Line: ").unwrap_or((&message, ""));
    let start = place
        .split_once(", Column: ")
        .and_then(|(line, column)| Some(Location::new(line.parse().ok()?, column.parse().ok()?)));
    let start = start.or(tokens.last().map(|last| last.span.end)).unwrap_or(Location::empty());
    let (before, rest) = tokens.split_at(tokens.partition_point(|token| token.span.start < start));
    let token = rest.first().filter(|token| token.span.start == start);
    let span =
        token.map_or(Span::new(start, Location::new(start.line, start.column + 1)), |token| token.span);

    let comes_next = |clause: &&&str| {
        clause
            .split(' ')
            .enumerate()
            .all(|(at, word)| rest.get(at).is_some_and(|it| is_word(&it.token, word)))
    };
    if let Some(clause) = FOREIGN_CLAUSES.iter().find(comes_next) {
        return Error::unsupported(clause.to_uppercase()).at(span);
    } else if message.ends_with("is not supported") {
        return Error::sql(message).at(span);
    }
    let message = match token {
        Some(token) if message.starts_with("No infix parser") => {
            return Error::unsupported(format!("the operator {}", token.token)).at(span);
        }
        _ if message.starts_with("No infix parser") => "unknown operator",
        _ => message,
    };
    let message = message
        .replace("Expected: ", "expected ")
        .replace("found: EOF", "found the end")
        .replace("found: ", "found ");
    // A misspelt keyword is taken for a name, so the parser stops at it or just after it.
    let hint =
        token.into_iter().chain(before.iter().rev()).take(2).find_map(|token| near_keyword(&token.token));
    let hint = hint.map_or(String::new(), |keyword| format!("; did you mean {keyword}?"));
    Error::sql(format!("syntax error: {message}{hint}")).at(span)
}
