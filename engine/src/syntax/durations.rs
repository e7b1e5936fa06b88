//! DB2's spellings of time: `a_date - 1 day` and `CURRENT TIMESTAMP`.

use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

const UNITS: [&str; 9] =
    ["year", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond"];

/// Puts `INTERVAL` before a number and a unit that are a term of a sum. Elsewhere, as in `SELECT 1 day`,
/// the unit stays an alias. Expects folded words, and drops white space.
pub(crate) fn spell_out_durations(mut tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    let mut spelled: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    let mut rest = tokens.into_iter();
    while let Some(mut token) = rest.next() {
        let after = rest.as_slice();
        if matches!(token.token, Token::Number(..)) && is_duration(&spelled, after) {
            spelled.push(TokenWithSpan::new(Token::make_word("interval", None), token.span));
        } else if keyword(&token) == Some(Keyword::CURRENT)
            && let Some(register @ ("date" | "time" | "timestamp")) = after.first().and_then(bare_word)
            && spelled.last().is_none_or(|before| before.token != Token::Period)
        {
            token.token = Token::make_word(&format!("current_{register}"), None);
            rest.next();
        }
        spelled.push(token);
    }
    spelled
}

/// Whether the number between these tokens starts a duration.
fn is_duration(before: &[TokenWithSpan], after: &[TokenWithSpan]) -> bool {
    let unit = after.first().and_then(bare_word);
    if !unit.is_some_and(|unit| UNITS.contains(&unit.strip_suffix('s').unwrap_or(unit))) {
        return false;
    }
    match before {
        [.., last] if keyword(last) == Some(Keyword::INTERVAL) => false,
        [.., operand, sign] if matches!(sign.token, Token::Plus | Token::Minus) => {
            operand.token != Token::Comma
                && !matches!(keyword(operand), Some(Keyword::INTERVAL | Keyword::SELECT | Keyword::DISTINCT))
        }
        _ => after.get(1).is_some_and(|next| next.token == Token::Plus),
    }
}

fn keyword(token: &TokenWithSpan) -> Option<Keyword> {
    if let Token::Word(word) = &token.token { Some(word.keyword) } else { None }
}

fn bare_word(token: &TokenWithSpan) -> Option<&str> {
    match &token.token {
        Token::Word(word) if word.quote_style.is_none() => Some(&word.value),
        _ => None,
    }
}
