//! From text to tokens. Every name is case-folded, quoted or not, and its spelling is kept aside.

use std::collections::HashMap;

use datafusion::sql::sqlparser::ast::Ident;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use super::errors::syntax_error;
use super::limits::{check_depth, check_length};
use crate::common::{Result, fold_case};

/// How a statement wrote its names, by their places.
#[derive(Default)]
pub(crate) struct Spellings(HashMap<Location, String>);

impl Spellings {
    pub fn of(&self, name: &Ident) -> String {
        let written = self.0.get(&name.span.start).filter(|written| fold_case(written) == name.value);
        written.unwrap_or(&name.value).clone()
    }
}

/// Without white space and comments.
pub(super) fn tokenize(sql: &str) -> Result<(Vec<TokenWithSpan>, Spellings)> {
    check_length(sql)?;
    let tokens = Tokenizer::new(&GenericDialect, sql).tokenize_with_location();
    let mut tokens = tokens.map_err(|cause| syntax_error(cause.into(), &[]))?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    check_depth(&tokens)?;
    let mut spellings = HashMap::new();
    for token in &mut tokens {
        if let Token::Word(word) = &mut token.token {
            let folded = fold_case(&word.value);
            if folded != word.value {
                spellings.insert(token.span.start, std::mem::replace(&mut word.value, folded));
            }
        }
    }
    Ok((tokens, Spellings(spellings)))
}
