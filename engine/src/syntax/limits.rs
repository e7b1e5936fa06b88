//! Limits on a statement's size. Trees are built, walked and dropped by recursion, and a few lines of
//! `WITH` or macros can stand for a plan of any size, so without them a statement could take the process down.

use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::common::{Error, Result};

const MAX_BYTES: usize = 16 * 1024 * 1024;
/// Brackets and `CASE`s within each other.
pub(crate) const MAX_NESTING: usize = 100;
/// Operators, or set operations, in one chain.
const MAX_CHAIN: usize = 1000;
/// Tables in one `FROM`.
pub(crate) const MAX_JOINED: usize = 100;
/// Uses of tables, once every `WITH` query or view is put in its places.
pub(crate) const MAX_TABLE_USES: usize = 2000;
/// Expressions that macros add to a statement, or that one expression comes to when it is spelled out.
pub(crate) const MAX_EXPANDED: usize = 100_000;

pub(crate) fn exceeded(what: &str, limit: usize) -> Error {
    Error::sql(format!("the statement has more than {limit} {what}"))
}

pub(super) fn check_length(sql: &str) -> Result<()> {
    if sql.len() > MAX_BYTES { Err(exceeded("bytes", MAX_BYTES)) } else { Ok(()) }
}

/// The chains within one pair of brackets.
#[derive(Default)]
struct Level {
    operators: usize,
    set_operations: usize,
    /// The most that any brackets within the open chain come to.
    inner: usize,
    /// The most that any earlier chain came to.
    earlier: usize,
}

impl Level {
    /// A chain goes on through brackets, as in `(1 + 1 + ...) + 1 + ...`.
    fn chain(&self) -> usize {
        self.operators + self.inner
    }

    fn longest_chain(&self) -> usize {
        self.earlier.max(self.chain())
    }
}

/// Bounds the depth of the tree before it is built: the parser's own limit does not see `1 + 1 + 1 + ...`.
pub(super) fn check_depth(tokens: &[TokenWithSpan]) -> Result<()> {
    let mut levels = vec![Level::default()];
    for token in tokens {
        let keyword = if let Token::Word(word) = &token.token { word.keyword } else { Keyword::NoKeyword };
        let innermost = levels.len() - 1;
        let nested = levels.len() > 1;
        let level = &mut levels[innermost];
        match (&token.token, keyword) {
            (Token::LParen | Token::LBracket | Token::LBrace, _) | (_, Keyword::CASE) => {
                // A subscript is an operator.
                level.operators += usize::from(token.token == Token::LBracket);
                levels.push(Level::default());
            }
            (Token::RParen | Token::RBracket | Token::RBrace, _) | (_, Keyword::END) if nested => {
                let within = level.longest_chain();
                levels.pop();
                levels[innermost - 1].inner = levels[innermost - 1].inner.max(within);
            }
            (Token::Comma, _) | (_, Keyword::SELECT | Keyword::WHEN) => {
                *level = Level {
                    earlier: level.longest_chain(),
                    set_operations: level.set_operations,
                    ..Level::default()
                }
            }
            (_, Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT | Keyword::MINUS) => {
                level.set_operations += 1
            }
            (Token::Number(..) | Token::SingleQuotedString(_) | Token::Period, _) => {}
            (Token::Word(_), Keyword::NoKeyword) => {}
            _ => level.operators += 1,
        }
        let problem = if levels.len() > MAX_NESTING {
            exceeded("levels of nesting", MAX_NESTING)
        } else if levels.last().is_some_and(|level| level.set_operations > MAX_CHAIN) {
            exceeded("set operations in one chain", MAX_CHAIN)
        } else if levels.last().is_some_and(|level| level.chain() > MAX_CHAIN) {
            exceeded("operators and keywords in one expression", MAX_CHAIN)
        } else {
            continue;
        };
        return Err(problem.at(token.span));
    }
    Ok(())
}
