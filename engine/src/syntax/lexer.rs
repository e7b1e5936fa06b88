//! From text to tokens. Every name is case-folded, quoted or not, and its spelling is kept aside.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::sql::sqlparser::ast::Ident;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use super::errors::syntax_error;
use super::limits::{check_depth, check_length};
use crate::common::{Result, fold_case};

/// How a statement wrote its names, by the places where they end.
#[derive(Clone, Default)]
pub(crate) struct Spellings(Arc<HashMap<Location, String>>);

impl Spellings {
    /// Of a name with a schema, only the last part is as it was written.
    pub fn of(&self, name: &Ident) -> String {
        let as_written = |written: &String| {
            let schema = name.value.strip_suffix(&fold_case(written))?;
            (schema.is_empty() || schema.ends_with('.')).then(|| format!("{schema}{written}"))
        };
        self.0.get(&name.span.end).and_then(as_written).unwrap_or_else(|| name.value.clone())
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
    let mut question_marks = 0;
    for token in &mut tokens {
        if let Token::Placeholder(name) = &mut token.token
            && name == "?"
        {
            question_marks += 1;
            name.push_str(&question_marks.to_string());
        }
        if let Token::Word(word) = &mut token.token {
            let folded = fold_case(&word.value);
            if folded != word.value {
                spellings.insert(token.span.end, std::mem::replace(&mut word.value, folded));
            }
        }
    }
    Ok((tokens, Spellings(Arc::new(spellings))))
}
