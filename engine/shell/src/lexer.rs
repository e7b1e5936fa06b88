//! A forgiving lexer, for SQL that is still being typed.

use std::iter;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    QuotedName,
    Text,
    Number,
    Comment,
    Space,
    Symbol,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// In bytes.
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_blank(&self) -> bool {
        matches!(self.kind, Kind::Space | Kind::Comment)
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::QuotedName)
    }

    /// The text without its double quotes.
    pub fn name(&self) -> String {
        let Some(inner) = self.text.strip_prefix('"') else { return self.text.into() };
        inner.strip_suffix('"').unwrap_or(inner).replace("\"\"", "\"")
    }
}

/// Every byte is in one token. An unclosed quote or comment runs to the end.
pub fn tokens(sql: &str) -> impl Iterator<Item = Token<'_>> {
    let mut start = 0;
    iter::from_fn(move || {
        let (kind, length) = first_token(&sql[start..])?;
        let token = Token { kind, text: &sql[start..start + length], start };
        start += length;
        Some(token)
    })
}

pub fn words(sql: &str) -> impl Iterator<Item = &str> {
    tokens(sql).filter(|token| token.kind == Kind::Word).map(|token| token.text)
}

fn first_token(rest: &str) -> Option<(Kind, usize)> {
    let run = |belongs: fn(char) -> bool| rest.find(|character| !belongs(character)).unwrap_or(rest.len());
    Some(match rest.chars().next()? {
        '\'' => (Kind::Text, quoted_length(rest, '\'')),
        '"' => (Kind::QuotedName, quoted_length(rest, '"')),
        '-' if rest.starts_with("--") => (Kind::Comment, run(|c| c != '\n')),
        '/' if rest.starts_with("/*") => {
            (Kind::Comment, rest[2..].find("*/").map_or(rest.len(), |at| at + 4))
        }
        '0'..='9' => (Kind::Number, run(|c| c.is_ascii_alphanumeric() || c == '.')),
        first if first.is_whitespace() => (Kind::Space, run(char::is_whitespace)),
        first if is_in_word(first) => (Kind::Word, run(is_in_word)),
        first => (Kind::Symbol, first.len_utf8()),
    })
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// A doubled quote does not end it.
fn quoted_length(rest: &str, quote: char) -> usize {
    let mut length = 0;
    while rest[length..].starts_with(quote) {
        length = rest[length + 1..].find(quote).map_or(rest.len(), |at| length + at + 2);
    }
    length
}
