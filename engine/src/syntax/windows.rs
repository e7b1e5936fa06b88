//! The grammar of a window, to which we add `EXCLUDE`.
//!
//! `sqlparser`'s tree has no place for that clause, so it is held as a last key of `PARTITION BY`: a call of a function
//! that is named like it.

use datafusion::sql::sqlparser::ast::{Expr, NamedWindowDefinition, NamedWindowExpr, WindowSpec, WindowType};
use datafusion::sql::sqlparser::dialect::Dialect;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::Token;

use super::build::{call, simple_name};
use super::errors::Parse;
use super::words::{after_words, expect_one_of, in_brackets, is_word, peek_words};

/// The rows that are left out of a frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Exclusion {
    CurrentRow,
    /// The row and its peers.
    Group,
    /// Only its peers.
    Ties,
}

impl Exclusion {
    pub const ALL: [Self; 3] = [Self::CurrentRow, Self::Group, Self::Ties];

    pub fn clause(self) -> &'static str {
        ["EXCLUDE CURRENT ROW", "EXCLUDE GROUP", "EXCLUDE TIES"][self as usize]
    }

    /// Removes it from a window.
    pub fn take(window: &mut WindowSpec) -> Option<Self> {
        let Some(Expr::Function(key)) = window.partition_by.last() else { return None };
        let name = simple_name(&key.name).ok()?;
        let found = Self::ALL.into_iter().find(|it| it.clause().eq_ignore_ascii_case(&name.value))?;
        window.partition_by.pop().map(|_| found)
    }

    pub fn put(self, window: &mut WindowSpec) {
        window.partition_by.push(call(self.clause(), Vec::new()));
    }
}

/// `name AS window`, in a `WINDOW` clause.
pub(super) fn parse_named_window(parser: &mut Parser) -> Parse<NamedWindowDefinition> {
    let name = parser.parse_identifier()?;
    expect_one_of(parser, &["as"])?;
    let window = match parser.peek_token_ref().token {
        Token::LParen => NamedWindowExpr::WindowSpec(in_brackets(parser, parse_window)?),
        _ => NamedWindowExpr::NamedWindow(parser.parse_identifier()?),
    };
    Ok(NamedWindowDefinition(name, window))
}

fn parse_window(parser: &mut Parser) -> Parse<WindowSpec> {
    let starts_frame =
        |parser: &Parser| ["rows", "range", "groups"].iter().any(|word| peek_words(parser, word));
    let has_base = matches!(parser.peek_token_ref().token, Token::Word(_))
        && !(starts_frame(parser) || peek_words(parser, "partition by") || peek_words(parser, "order by"));
    let window_name = has_base.then(|| parser.parse_identifier()).transpose()?;
    let keys =
        after_words(parser, "partition by", |parser| parser.parse_comma_separated(Parser::parse_expr))?;
    let order =
        after_words(parser, "order by", |parser| parser.parse_comma_separated(Parser::parse_order_by_expr))?;
    let window_frame = starts_frame(parser).then(|| parser.parse_window_frame()).transpose()?;
    let mut window = WindowSpec {
        window_name,
        partition_by: keys.unwrap_or_default(),
        order_by: order.unwrap_or_default(),
        window_frame,
    };
    if window.window_frame.is_some() {
        let choices = ["current row", "group", "ties", "no others"];
        let chosen = after_words(parser, "exclude", |parser| expect_one_of(parser, &choices))?;
        let position = choices.iter().position(|choice| Some(*choice) == chosen);
        position.and_then(|at| Exclusion::ALL.get(at)).inspect(|exclusion| exclusion.put(&mut window));
    }
    Ok(window)
}

/// `None` unless a call comes next whose window has `EXCLUDE`. `sqlparser` gets only the part before `OVER`.
pub(super) fn parse_call_with_exclusion(dialect: &dyn Dialect, parser: &mut Parser) -> Parse<Option<Expr>> {
    let Some(length) = length_before_window(parser) else { return Ok(None) };
    let tokens = (0..length).map(|_| parser.next_token()).collect();
    let mut parsed = Parser::new(dialect).with_tokens_with_locations(tokens).parse_expr()?;
    let Expr::Function(call) = &mut parsed else {
        return parser.expected("a call before OVER", parser.peek_token());
    };
    parser.advance_token();
    call.over = Some(WindowType::WindowSpec(in_brackets(parser, parse_window)?));
    Ok(Some(parsed))
}

/// In tokens.
fn length_before_window(parser: &Parser) -> Option<usize> {
    let token = |at: usize| &parser.token_at(parser.index() + at).token;
    let after_brackets = |start: usize| {
        let mut depth = 0;
        (start..).take_while(|&at| *token(start) == Token::LParen && *token(at) != Token::EOF).find_map(
            |at| {
                depth = depth + usize::from(*token(at) == Token::LParen)
                    - usize::from(*token(at) == Token::RParen);
                (depth == 0).then_some(at + 1)
            },
        )
    };
    let mut over = after_brackets(1)?;
    if is_word(token(over), "filter") {
        over = after_brackets(over + 1)?;
    }
    if is_word(token(over + 1), "nulls") {
        over += 2;
    }
    let end = after_brackets(over + 1).filter(|_| is_word(token(over), "over"))?;
    // The clause has one or two more words, and then the bracket closes.
    [end - 3, end - 4].into_iter().any(|at| is_word(token(at), "exclude")).then_some(over)
}
