//! Clauses that sqlparser lacks. Their tokens are replaced by a form that it has, around a marker:
//! a name in capitals, which no user's name can be once its case is folded.

use datafusion::sql::sqlparser::ast::ObjectName;
use datafusion::sql::sqlparser::keywords::Keyword as K;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

/// The only column of `INSERT ... BY NAME`, and of `UPDATE SET *` and `INSERT *` in a `MERGE`.
pub(crate) const BY_NAME: &str = "BY NAME";
/// The only column of the action that stands for `DO NOTHING` in a `MERGE`.
pub(crate) const NOTHING: &str = "NOTHING";
/// `t VERSION AS OF 3` becomes `t("VERSION AS OF" => 3)`.
pub(crate) const VERSION_AS_OF: &str = "VERSION AS OF";

pub(crate) fn is_marker(name: &ObjectName, marker: &str) -> bool {
    matches!(&name.0[..], [only] if only.as_ident().is_some_and(|ident| ident.value == marker))
}

/// Also drops white space and comments.
pub(super) fn mark_clauses(mut tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    let tokens = wrap_first_of_lists(tokens);
    let mut marked = Vec::with_capacity(tokens.len());
    let mut rest = &tokens[..];
    while let Some(first) = rest.first() {
        match replacement(&marked, rest) {
            Some((length, new)) => {
                let span = first.span.union(&rest[length - 1].span);
                marked.extend(new.into_iter().map(|token| TokenWithSpan::new(token, span)));
                rest = &rest[length..];
            }
            None => {
                marked.push(first.clone());
                rest = &rest[1..];
            }
        }
    }
    marked
}

/// In `x IN ((SELECT 1), 2)`, the parser would take the subquery for the whole list. Within `coalesce` it is only a value.
fn wrap_first_of_lists(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    const AFTER_QUERY: [K; 7] = [K::UNION, K::INTERSECT, K::EXCEPT, K::ORDER, K::LIMIT, K::OFFSET, K::FETCH];
    let is_any = |at: usize, words: &[K]| words.iter().any(|&word| starts_with(&tokens[at..], &[word]));
    let end_of_first_item = |start: usize| {
        let first = (start..tokens.len()).find(|&at| tokens[at].token != Token::LParen)?;
        let follows_in =
            start >= 2 && is_any(start - 2, &[K::IN]) && tokens[start - 1].token == Token::LParen;
        if !follows_in || first == start || !is_any(first, &[K::SELECT, K::FROM, K::WITH, K::VALUES]) {
            return None;
        }
        let end = start + closing_bracket(&tokens[start..])?;
        (tokens.get(end + 1)?.token != Token::RParen && !is_any(end + 1, &AFTER_QUERY)).then_some(end)
    };
    let mut wrapped = Vec::with_capacity(tokens.len());
    let mut ends = Vec::new();
    for (position, token) in tokens.iter().enumerate() {
        let here = |new| TokenWithSpan::new(new, token.span);
        if let Some(end) = end_of_first_item(position) {
            wrapped.extend([Token::make_word("coalesce", None), Token::LParen].map(here));
            ends.push(end);
        }
        wrapped.push(token.clone());
        wrapped.extend(ends.pop_if(|end| *end == position).map(|_| here(Token::RParen)));
    }
    wrapped
}

/// For tokens that start with a bracket.
fn closing_bracket(tokens: &[TokenWithSpan]) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().position(|token| {
        depth += i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen);
        depth == 0
    })
}

/// Removes `WITH SCHEMA EVOLUTION` from before the `INTO` of a statement, and tells whether it was there.
pub(super) fn take_schema_evolution(tokens: &mut Vec<TokenWithSpan>) -> bool {
    let is_clause = |five: &[TokenWithSpan]| {
        starts_with(&five[1..], &[K::WITH, K::SCHEMA])
            && starts_with(&five[4..], &[K::INTO])
            && five[3].token.to_string() == "evolution"
            && ["insert", "merge", "changes", "snapshot"].contains(&&*five[0].token.to_string())
    };
    let verb = tokens.windows(5).position(is_clause);
    verb.map(|verb| tokens.drain(verb + 1..verb + 4)).is_some()
}

fn starts_with(tokens: &[TokenWithSpan], keywords: &[K]) -> bool {
    let is = |(token, keyword): (&TokenWithSpan, &K)| matches!(&token.token, Token::Word(word) if word.keyword == *keyword);
    tokens.len() >= keywords.len() && tokens.iter().zip(keywords).all(is)
}

/// The keywords outside brackets, up to the enclosing bracket or a set operator. It works backwards too.
fn level<'a>(tokens: impl Iterator<Item = &'a TokenWithSpan>, inwards: Token) -> impl Iterator<Item = K> {
    let mut depth = 0;
    let keywords = tokens.map_while(move |token| match &token.token {
        Token::LParen | Token::RParen => {
            depth += if token.token == inwards { 1 } else { -1 };
            (depth >= 0).then_some(K::NoKeyword)
        }
        Token::Word(word) if depth == 0 => {
            Some(word.keyword).filter(|it| !matches!(it, K::UNION | K::INTERSECT))
        }
        _ => Some(K::NoKeyword),
    });
    keywords.filter(|keyword| *keyword != K::NoKeyword)
}

/// Whether a `FROM` after these tokens is the first word of a query.
fn starts_query(before: &[TokenWithSpan]) -> bool {
    let is = |back: usize, keyword| {
        before.len().checked_sub(back).is_some_and(|at| starts_with(&before[at..], &[keyword]))
    };
    match before.last().map(|last| &last.token) {
        None => true,
        Some(Token::LParen) => !is(2, K::TRIM),
        _ if [K::AS, K::UNION, K::INTERSECT, K::EXCEPT, K::ALL, K::DESCRIBE, K::EXPLAIN]
            .into_iter()
            .any(|it| is(1, it)) =>
        {
            true
        }
        _ => {
            let mut keywords = level(before.iter().rev(), Token::RParen);
            let nearest = keywords
                .find(|it| matches!(it, K::SELECT | K::FROM | K::UPDATE | K::DELETE | K::WITH | K::INSERT));
            matches!(nearest, Some(K::WITH | K::INSERT))
                && (is(2, K::INTO) || is(1, K::NAME) || before[before.len() - 1].token == Token::RParen)
        }
    }
}

/// In `x > ALL ((SELECT 1) UNION (SELECT 2))`, the parser would take the first branch for the whole operand.
fn starts_set_operation_as_operand(before: &[TokenWithSpan], rest: &[TokenWithSpan]) -> bool {
    let [earlier @ .., last, TokenWithSpan { token: Token::LParen, .. }] = before else { return false };
    let is_operator =
        |token: &TokenWithSpan| !matches!(token.token, Token::Word(_) | Token::LParen | Token::RParen);
    let is_any =
        |tokens: &[TokenWithSpan], words: [K; 3]| words.iter().any(|&word| starts_with(tokens, &[word]));
    let is_quantifier = is_any(std::slice::from_ref(last), [K::ALL, K::ANY, K::SOME])
        && earlier.last().is_some_and(is_operator);
    let is_item = starts_with(std::slice::from_ref(last), &[K::SELECT]);
    if rest[0].token != Token::LParen || !(is_operator(last) || is_quantifier || is_item) {
        return false;
    }
    closing_bracket(rest).is_some_and(|end| is_any(&rest[end + 1..], [K::UNION, K::INTERSECT, K::EXCEPT]))
}

/// How many tokens at the start of `rest` to replace, and with what.
fn replacement(before: &[TokenWithSpan], rest: &[TokenWithSpan]) -> Option<(usize, Vec<Token>)> {
    let (marker, keyword) = (|name| Token::make_word(name, Some('"')), Token::make_keyword);
    let bracketed = |inner| vec![Token::LParen, inner, Token::RParen];
    let update = |name| {
        vec![keyword("THEN"), keyword("UPDATE"), keyword("SET"), marker(name), Token::Eq, keyword("NULL")]
    };
    let insert = |name| {
        [
            vec![keyword("THEN"), keyword("INSERT")],
            bracketed(marker(name)),
            vec![keyword("VALUES")],
            bracketed(keyword("NULL")),
        ]
        .concat()
    };
    let star_at = |position: usize| rest.get(position).is_some_and(|token| token.token == Token::Mul);
    let after_table = before.len() >= 2 && starts_with(&before[before.len() - 2..], &[K::INTO]);

    if starts_with(rest, &[K::VERSION, K::AS, K::OF]) {
        let version = rest
            .get(3)
            .filter(|version| matches!(version.token, Token::Number(..) | Token::Placeholder(_)))?;
        Some((
            4,
            vec![Token::LParen, marker(VERSION_AS_OF), Token::RArrow, version.token.clone(), Token::RParen],
        ))
    } else if starts_with(rest, &[K::FROM])
        && starts_query(before)
        && !level(rest.iter(), Token::LParen).any(|it| it == K::SELECT)
    {
        // The parser takes no other clause after a `FROM` that has no `SELECT`.
        Some((1, vec![keyword("SELECT"), Token::Mul, keyword("FROM")]))
    } else if (starts_with(rest, &[K::IGNORE, K::NULLS]) || starts_with(rest, &[K::RESPECT, K::NULLS]))
        && rest.get(2).is_some_and(|next| next.token == Token::RParen)
        && starts_with(&rest[3..], &[K::OVER])
    {
        // Within the brackets, the parser would give it to a call that is the last argument.
        Some((3, vec![Token::RParen, rest[0].token.clone(), rest[1].token.clone()]))
    } else if starts_set_operation_as_operand(before, rest) {
        Some((1, vec![keyword("SELECT"), Token::Mul, keyword("FROM"), Token::LParen]))
    } else if after_table && starts_with(rest, &[K::BY, K::NAME]) {
        Some((2, bracketed(marker(BY_NAME))))
    } else if starts_with(rest, &[K::THEN, K::UPDATE, K::SET]) && star_at(3) {
        Some((4, update(BY_NAME)))
    } else if starts_with(rest, &[K::THEN, K::INSERT]) && star_at(2) {
        Some((3, insert(BY_NAME)))
    } else if starts_with(rest, &[K::THEN, K::INSERT, K::BY, K::NAME]) {
        Some((4, insert(BY_NAME)))
    } else if starts_with(rest, &[K::THEN, K::DO, K::NOTHING]) {
        let heads = (0..before.len()).rev().map(|start| &before[start..]);
        let unmatched = |head: &[_]| starts_with(head, &[K::WHEN, K::NOT, K::MATCHED]);
        let head =
            heads.into_iter().find(|head| unmatched(head) || starts_with(head, &[K::WHEN, K::MATCHED]))?;
        let inserts = unmatched(head) && !starts_with(&head[3..], &[K::BY, K::SOURCE]);
        Some((3, if inserts { insert(NOTHING) } else { update(NOTHING) }))
    } else {
        None
    }
}
