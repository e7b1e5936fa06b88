//! The syntax of `APPLY CHANGES` and `APPLY SNAPSHOT`.

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, Ident, ObjectName, TableFactor, Value};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::{IsOptional, Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::caps::Cap;
use super::limits::MAX_NESTING;
use super::screening::Screening;
use super::words::take_words;

pub(crate) struct Apply {
    /// `EXPLAIN APPLY`, which writes nothing.
    pub is_preview: bool,
    pub is_snapshot: bool,
    pub target: ObjectName,
    pub source: TableFactor,
    pub keys: Vec<Ident>,
    pub clauses: Clauses,
}

#[derive(Default)]
pub(crate) struct Clauses {
    pub ignores_nulls: bool,
    pub delete_when: Option<Expr>,
    pub sequence: Vec<Expr>,
    pub as_of: Option<Expr>,
    pub scope: Vec<Ident>,
    pub has_scope: bool,
    pub max_delete: Option<Cap>,
    pub max_change: Option<Cap>,
    pub allows_empty: bool,
    pub columns: Selection,
    pub is_type_1: bool,
    pub tracked: Option<Selection>,
    pub screening: Screening,
}

/// Some columns, or all but some.
#[derive(Default)]
pub(crate) struct Selection {
    pub names: Vec<Ident>,
    pub only_these: bool,
}

const OF_CHANGES: [&str; 3] = ["ignore null updates", "apply as delete when", "sequence by"];
const OF_SNAPSHOTS: [&str; 4] = ["as of", "scope", "max delete", "allow empty"];
const OF_BOTH: [&str; 7] = [
    "max change",
    "max rejects",
    "columns",
    "stored as scd type",
    "track history on",
    "validate with",
    "rejects into",
];

/// `None` if the statement is another.
pub(super) fn parse_apply(parser: &mut Parser) -> Result<Option<Apply>, ParserError> {
    let is_preview = take_words(parser, "explain apply");
    if !is_preview && !take_words(parser, "apply") {
        return Ok(None);
    }
    let is_snapshot = expect_one_of(parser, &["changes", "snapshot"])? == "snapshot";
    expect_one_of(parser, &["into"])?;
    let target = parser.parse_object_name(false)?;
    expect_one_of(parser, &["from"])?;
    let source = parse_source(parser)?;
    let keys = parser.parse_parenthesized_column_list(IsOptional::Mandatory, false)?;

    let mut remaining = [if is_snapshot { &OF_SNAPSHOTS[..] } else { &OF_CHANGES }, &OF_BOTH].concat();
    let mut clauses = Clauses::default();
    while parser.peek_token_ref().token != Token::EOF && !remaining.is_empty() {
        let clause = expect_one_of(parser, &remaining)?;
        remaining.retain(|other| *other != clause);
        clauses.parse(parser, clause)?;
    }
    if !is_snapshot && clauses.sequence.is_empty() {
        return parser.expected("SEQUENCE BY", parser.peek_token());
    }
    Ok(Some(Apply { is_preview, is_snapshot, target, source, keys, clauses }))
}

impl Clauses {
    /// Reads what follows a clause's words.
    fn parse(&mut self, parser: &mut Parser, clause: &str) -> Result<(), ParserError> {
        match clause {
            "ignore null updates" => self.ignores_nulls = true,
            "apply as delete when" => self.delete_when = Some(parser.parse_expr()?),
            "sequence by" => {
                self.sequence = parser.parse_comma_separated(parse_moment)?;
                if let [Expr::Tuple(terms)] = &self.sequence[..] {
                    self.sequence = terms.clone();
                }
            }
            "as of" => self.as_of = Some(parse_moment(parser)?),
            "scope" => (self.scope, self.has_scope) = (parse_scope(parser)?, true),
            "max delete" => self.max_delete = Some(Cap::parse(parser)?),
            "max change" => self.max_change = Some(Cap::parse(parser)?),
            "max rejects" => self.screening.max_rejects = Some(Cap::parse(parser)?),
            "allow empty" => self.allows_empty = true,
            "columns" => self.columns = parse_selection(parser)?,
            "stored as scd type" => self.is_type_1 = expect_one_of(parser, &["1", "2"])? == "1",
            "validate with" => self.screening.rules = Some(parser.parse_identifier()?),
            "rejects into" => self.screening.rejects = Some(parser.parse_identifier()?),
            _ => self.tracked = Some(parse_selection(parser)?),
        }
        Ok(())
    }
}

/// Takes the tokens up to `KEYS (` apart from the rest, where the parser would read an alias with its columns.
fn parse_source(parser: &mut Parser) -> Result<TableFactor, ParserError> {
    let (mut tokens, mut depth) = (Vec::new(), 0);
    while tokens.is_empty() || depth > 0 || !take_words(parser, "keys") {
        let next = parser.next_token();
        match next.token {
            Token::EOF => return parser.expected("a source, and then KEYS (...)", next),
            Token::LParen => depth += 1,
            Token::RParen => depth -= 1,
            _ => {}
        }
        tokens.push(next);
    }
    let mut inner =
        Parser::new(&GenericDialect).with_recursion_limit(3 * MAX_NESTING).with_tokens_with_locations(tokens);
    let source = inner.parse_table_factor()?;
    match inner.peek_token() {
        TokenWithSpan { token: Token::EOF, .. } => Ok(source),
        other => inner.expected("KEYS", other),
    }
}

/// `2024-03-02` is 2019.
fn parse_moment(parser: &mut Parser) -> Result<Expr, ParserError> {
    let start = parser.peek_token();
    let moment = parser.parse_expr()?;
    let is_number = |part: &Expr| matches!(part, Expr::Value(it) if matches!(it.value, Value::Number(..)));
    match &moment {
        Expr::BinaryOp { left, op: BinaryOperator::Minus | BinaryOperator::Divide, right }
            if is_number(right)
                && matches!(&**left, Expr::BinaryOp { left, right, .. } if is_number(left) && is_number(right)) =>
        {
            parser.expected("a date in quotes, as in DATE '2024-03-02'", start)
        }
        _ => Ok(moment),
    }
}

/// `SCOPE ()` is the whole table.
fn parse_scope(parser: &mut Parser) -> Result<Vec<Ident>, ParserError> {
    if parser.consume_tokens(&[Token::LParen, Token::RParen]) { Ok(Vec::new()) } else { parse_names(parser) }
}

fn parse_selection(parser: &mut Parser) -> Result<Selection, ParserError> {
    let only_these = !parser.consume_token(&Token::Mul);
    let has_names = only_these || take_words(parser, "except") || take_words(parser, "exclude");
    Ok(Selection { names: if has_names { parse_names(parser)? } else { Vec::new() }, only_these })
}

fn parse_names(parser: &mut Parser) -> Result<Vec<Ident>, ParserError> {
    match parser.peek_token_ref().token {
        Token::LParen => parser.parse_parenthesized_column_list(IsOptional::Mandatory, false),
        _ => parser.parse_comma_separated(Parser::parse_identifier),
    }
}

fn expect_one_of(parser: &mut Parser, choices: &[&'static str]) -> Result<&'static str, ParserError> {
    match choices.iter().find(|words| take_words(parser, words)) {
        Some(words) => Ok(words),
        None => {
            parser.expected(&choices.join(" or ").to_uppercase().replace(" OR ", " or "), parser.peek_token())
        }
    }
}
