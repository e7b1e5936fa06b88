//! The limit of `MAX DELETE`, `MAX CHANGE` and `MAX REJECTS`.

use std::fmt;

use datafusion::sql::sqlparser::ast::Value;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::words::take_words;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Cap {
    Rows(u64),
    Percent(f64),
}

impl Cap {
    pub(super) fn parse(parser: &mut Parser) -> Result<Self, ParserError> {
        let start = parser.peek_token();
        let number = match parser.parse_value()?.value {
            Value::Number(number, _) => number,
            _ => String::new(),
        };
        let cap = if take_words(parser, "percent") || parser.consume_token(&Token::Mod) {
            number.parse().ok().filter(|percent| *percent <= 100.0).map(Self::Percent)
        } else {
            take_words(parser, "rows");
            number.parse().ok().map(Self::Rows)
        };
        cap.map_or_else(|| parser.expected("a number of rows, or at most 100 PERCENT", start), Ok)
    }

    pub fn is_exceeded(self, count: u64, of: u64) -> bool {
        match self {
            Self::Rows(rows) => count > rows,
            Self::Percent(percent) => 100.0 * count as f64 > percent * of as f64,
        }
    }
}

impl fmt::Display for Cap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Rows(rows) => write!(f, "{rows}"),
            Self::Percent(percent) => write!(f, "{percent} PERCENT"),
        }
    }
}
