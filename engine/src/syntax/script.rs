//! Cutting a script into statements.

use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Location, Token, Tokenizer};

use crate::common::Placeholders;

/// One statement of a script.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScriptStatement<'a> {
    /// The statement, without its semicolon.
    pub sql: &'a str,
    /// The line of the script on which it starts, counted from 1.
    pub line: u64,
    /// The comments and white space between the previous statement and this one.
    pub preamble: &'a str,
    pub(crate) placeholders: Placeholders,
}

/// Cuts a script at each semicolon outside quotes and comments.
///
/// After an unclosed quote or comment the rest is one statement, and running it reports the fault.
///
/// ```
/// let statements = tpcdi_engine::split_script("SELECT ';';\n-- Next\nSELECT 2");
/// assert_eq!(statements[0].sql, "SELECT ';'");
/// assert_eq!((statements[1].sql, statements[1].line), ("SELECT 2", 3));
/// ```
pub fn split_script(script: &str) -> Vec<ScriptStatement<'_>> {
    if is_one_plain_statement(script) {
        let placeholders = Placeholders::default();
        return vec![ScriptStatement { sql: script.trim_end(), line: 1, preamble: "", placeholders }];
    }
    let mut tokens = Vec::new();
    let failure = Tokenizer::new(&GenericDialect, script).tokenize_with_location_into_buf(&mut tokens).err();
    let mut offsets = Offsets { rest: script.char_indices(), at: Location::new(1, 1) };
    let mut statements = Vec::new();
    let mut previous_end = 0;
    let mut start = None;
    let mut add = |previous_end, (start, line), end, placeholders| {
        statements.push(ScriptStatement {
            sql: script[start..end].trim_end(),
            line,
            preamble: &script[previous_end..start],
            placeholders,
        });
    };
    let mut placeholders = Placeholders::default();
    for token in &tokens {
        if let Token::Placeholder(name) = &token.token {
            placeholders.question_marks += usize::from(name == "?");
            let number = name.strip_prefix('$').and_then(|number| number.parse().ok());
            placeholders.highest_number = placeholders.highest_number.max(number.unwrap_or(0));
        }
        match token.token {
            Token::Whitespace(_) => {}
            Token::SemiColon => {
                let end = offsets.of(token.span.start);
                let own = std::mem::take(&mut placeholders);
                start.take().into_iter().for_each(|start| add(previous_end, start, end, own));
                previous_end = end + 1;
            }
            _ => _ = start.get_or_insert_with(|| (offsets.of(token.span.start), token.span.start.line)),
        }
    }
    if failure.is_some() {
        let unread = tokens.last().map_or(Location::new(1, 1), |token| token.span.end);
        start.get_or_insert_with(|| (offsets.of(unread), unread.line));
    }
    start.into_iter().for_each(|start| add(previous_end, start, script.len(), placeholders));
    statements
}

/// Most texts are, and need not be cut into tokens twice.
fn is_one_plain_statement(script: &str) -> bool {
    script.starts_with(|first: char| first.is_ascii_alphabetic())
        && !script.contains([';', '?'])
        && !script.split('$').any(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
}

/// Whether the text ends with a semicolon outside quotes and comments, so that a shell can run it.
///
/// ```
/// assert!(tpcdi_engine::is_complete("SELECT 1; -- done"));
/// assert!(!tpcdi_engine::is_complete("SELECT ';"));
/// ```
pub fn is_complete(sql: &str) -> bool {
    let tokens = Tokenizer::new(&GenericDialect, sql).tokenize().unwrap_or_default();
    tokens.iter().rfind(|token| !matches!(token, Token::Whitespace(_))) == Some(&Token::SemiColon)
}

/// Turns rising lines and columns into byte offsets.
struct Offsets<'a> {
    rest: std::str::CharIndices<'a>,
    at: Location,
}

impl Offsets<'_> {
    fn of(&mut self, location: Location) -> usize {
        while self.at < location {
            self.at = match self.rest.next() {
                Some((_, '\n')) => Location::new(self.at.line + 1, 1),
                Some(_) => Location::new(self.at.line, self.at.column + 1),
                None => break,
            };
        }
        self.rest.offset()
    }
}
