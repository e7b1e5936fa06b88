//! What our expressions add to `sqlparser`'s, through the hooks of its `Dialect`.

use std::any::TypeId;
use std::cell::Cell;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, CastKind, Expr, Function, FunctionArguments, Ident, Interval,
};
use datafusion::sql::sqlparser::dialect::{Dialect, GenericDialect, Precedence};
use datafusion::sql::sqlparser::keywords::{Keyword, RESERVED_FOR_COLUMN_ALIAS};
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::build::call;
use super::errors::Parse;
use super::queries::{brackets_hold_query, parse_subquery};
use super::walk::walk_own_expressions;
use super::windows::parse_call_with_exclusion;
use super::words::{in_brackets, is_word, peek_words, take_words};
use crate::common::check_interrupt;

const UNITS: [&str; 9] =
    ["year", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond"];
pub(crate) const WINDOWS_THAT_SKIP_NULLS: [&str; 5] =
    ["lag", "lead", "first_value", "last_value", "nth_value"];

/// The parser tries some forms in two ways, which within each other would take exponential time.
#[derive(Debug)]
pub(super) struct OurDialect {
    attempts_left: Cell<usize>,
    /// Only then is it worth looking ahead at each call.
    has_exclude: bool,
}

impl OurDialect {
    pub fn for_tokens(tokens: &[TokenWithSpan]) -> Self {
        let has_exclude = tokens.iter().any(|it| is_word(&it.token, "exclude"));
        Self { attempts_left: Cell::new(10_000 + 64 * tokens.len()), has_exclude }
    }
}

macro_rules! supported {
    ($($form:ident),* $(,)?) => { $(fn $form(&self) -> bool { true })* };
}

impl Dialect for OurDialect {
    /// The parser asks for some forms by the type of the dialect.
    fn dialect(&self) -> TypeId {
        GenericDialect.dialect()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        GenericDialect.is_identifier_start(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        GenericDialect.is_identifier_part(character)
    }

    supported!(
        allow_extract_custom,
        allow_extract_single_quotes,
        support_map_literal_syntax,
        supports_array_typedef_with_brackets,
        supports_bitwise_shift_operators,
        supports_comma_separated_trim,
        supports_dictionary_syntax,
        supports_extract_comma_syntax,
        supports_filter_during_aggregation,
        supports_group_by_expr,
        supports_interval_options,
        supports_named_fn_args_with_assignment_operator,
        supports_order_by_all,
        supports_projection_trailing_commas,
        supports_select_wildcard_except,
        supports_select_wildcard_exclude,
        supports_select_wildcard_ilike,
        supports_select_wildcard_rename,
        supports_select_wildcard_replace,
        supports_struct_literal,
        supports_window_clause_named_window_reference,
        supports_window_function_null_treatment_arg,
    );

    /// `||` and the arrows of JSON bind less tightly than arithmetic, as in PostgreSQL and DuckDB.
    fn get_next_precedence(&self, parser: &Parser) -> Option<Parse<u8>> {
        matches!(parser.peek_token_ref().token, Token::StringConcat | Token::Arrow | Token::LongArrow)
            .then(|| Ok(self.prec_value(Precedence::PlusMinus) - 1))
    }

    /// These start clauses only in other dialects. After a comma, a reserved word would end the select list.
    fn is_column_alias(&self, word: &Keyword, _: &mut Parser) -> bool {
        use Keyword as K;
        matches!(word, K::TOP | K::SORT | K::VIEW | K::CLUSTER | K::DISTRIBUTE | K::EXPLAIN | K::ANALYZE)
            || !RESERVED_FOR_COLUMN_ALIAS.contains(word)
    }

    /// `KEYS (` ends the source of an `APPLY`, and `TEMPORAL` may start a join.
    fn is_table_factor_alias(&self, explicit: bool, word: &Keyword, parser: &mut Parser) -> bool {
        let starts_keys = *word == Keyword::KEYS && parser.peek_token_ref().token == Token::LParen;
        let starts_join = is_word(&parser.get_current_token().token, "temporal")
            && ["join", "left join", "inner join"].iter().any(|words| peek_words(parser, words));
        explicit || !starts_keys && !starts_join && self.is_table_alias(word, parser)
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Parse<Expr>> {
        self.attempts_left.set(self.attempts_left.get().saturating_sub(1));
        if self.attempts_left.get() == 0 || check_interrupt().is_err() {
            // No other error stops the parser from trying another way.
            return Some(Err(ParserError::RecursionLimitExceeded));
        }
        if self.has_exclude
            && matches!(parser.peek_token_ref().token, Token::Word(_))
            && let Some(call) = parse_call_with_exclusion(self, parser).transpose()
        {
            return Some(call.map(with_own_null_treatment));
        }
        match &parser.peek_token_ref().token {
            Token::LParen => {
                brackets_hold_query(parser, 0).then(|| parse_subquery(parser).map(Expr::Subquery))
            }
            Token::Number(..) => starts_duration(parser).then(|| parse_duration(parser)),
            Token::Word(word) if word.quote_style.is_none() => parse_word(parser).transpose(),
            _ => None,
        }
    }

    fn parse_infix(&self, parser: &mut Parser, left: &Expr, precedence: u8) -> Option<Parse<Expr>> {
        parse_comparison(parser, left, precedence).transpose()
    }
}

fn parse_word(parser: &mut Parser) -> Parse<Option<Expr>> {
    let opens = |parser: &Parser, ahead| parser.peek_nth_token_ref(ahead).token == Token::LParen;
    if opens(parser, 1) && take_words(parser, "exists") {
        return Ok(Some(Expr::Exists { subquery: parse_subquery(parser)?, negated: false }));
    } else if opens(parser, 2) && take_words(parser, "not exists") {
        return Ok(Some(Expr::Exists { subquery: parse_subquery(parser)?, negated: true }));
    } else if opens(parser, 1) && WINDOWS_THAT_SKIP_NULLS.iter().any(|name| peek_words(parser, name)) {
        let name = parser.parse_object_name(false)?;
        return parser.parse_function(name).map(with_own_null_treatment).map(Some);
    } else if opens(parser, 1) && take_words(parser, "cast") {
        return parser.parse_cast_expr(CastKind::Cast).map(Some);
    } else if peek_words(parser, "when") && is_word(&parser.get_current_token().token, "value") {
        // In `f(CASE value WHEN`, the parser first tries an argument called `case` whose value is `when`.
        return parser.expected("an expression", parser.peek_token());
    } else if peek_words(parser, "user") && !opens(parser, 1) {
        // A common name for a column, which the parser would take for a function.
        return parser.parse_identifier().map(Expr::Identifier).map(Some);
    }
    // DB2's spellings, which the audit's scripts use.
    let is_field = parser.get_current_token().token == Token::Period;
    let mut registers = ["current date", "current time", "current timestamp"].into_iter();
    let Some(register) = registers.find(|words| !is_field && take_words(parser, words)) else {
        return Ok(None);
    };
    let mut now = call("", Vec::new());
    if let Expr::Function(Function { name, args, .. }) = &mut now {
        *name = Ident::new(register.replace(' ', "_")).into();
        *args = FunctionArguments::None;
    }
    Ok(Some(now))
}

/// In `lag(f(x) IGNORE NULLS) OVER w`, the parser gives the clause to `f`.
fn with_own_null_treatment(mut parsed: Expr) -> Expr {
    if let Expr::Function(Function { args, null_treatment: own @ None, over: Some(_), .. }) = &mut parsed {
        _ = walk_own_expressions(args, &mut |part| {
            if let Expr::Function(Function { null_treatment, over: None, .. }) = part {
                *own = null_treatment.take().or(*own);
            }
            Ok(())
        });
    }
    parsed
}

/// DB2's `a_date - 1 day`: a number and a unit that are a term of a sum. Elsewhere, as in `SELECT 1 day`, the unit is an alias.
fn starts_duration(parser: &Parser) -> bool {
    let Token::Word(unit) = &parser.peek_nth_token_ref(1).token else { return false };
    if unit.quote_style.is_some() || !UNITS.contains(&unit.value.strip_suffix('s').unwrap_or(&unit.value)) {
        return false;
    }
    let before =
        |back: usize| parser.index().checked_sub(back).map_or(&Token::EOF, |at| &parser.token_at(at).token);
    match before(1) {
        Token::Plus | Token::Minus => {
            *before(2) != Token::Comma
                && !["interval", "select", "distinct"].iter().any(|it| is_word(before(2), it))
        }
        last => !is_word(last, "interval") && parser.peek_nth_token_ref(2).token == Token::Plus,
    }
}

fn parse_duration(parser: &mut Parser) -> Parse<Expr> {
    Ok(Expr::Interval(Interval {
        value: Box::new(Expr::Value(parser.parse_value()?)),
        leading_field: Some(parser.parse_date_time_field()?),
        leading_precision: None,
        last_field: None,
        fractional_seconds_precision: None,
    }))
}

/// The operators that may take a query, and `IS DISTINCT FROM`, to which the parser would give all that follows it.
fn parse_comparison(parser: &mut Parser, left: &Expr, precedence: u8) -> Parse<Option<Expr>> {
    let left = || Box::new(left.clone());
    if take_words(parser, "is distinct from") {
        return Ok(Some(Expr::IsDistinctFrom(left(), Box::new(parser.parse_subexpr(precedence)?))));
    } else if take_words(parser, "is not distinct from") {
        return Ok(Some(Expr::IsNotDistinctFrom(left(), Box::new(parser.parse_subexpr(precedence)?))));
    }
    let negated = take_words(parser, "not in");
    if negated || take_words(parser, "in") {
        if brackets_hold_query(parser, 0) {
            return Ok(Some(Expr::InSubquery { expr: left(), subquery: parse_subquery(parser)?, negated }));
        }
        let list = in_brackets(parser, |parser| parser.parse_comma_separated(Parser::parse_expr))?;
        return Ok(Some(Expr::InList { expr: left(), list, negated }));
    }
    let compare_op = match parser.peek_token_ref().token {
        Token::Eq | Token::DoubleEq => BinaryOperator::Eq,
        Token::Neq => BinaryOperator::NotEq,
        Token::Lt => BinaryOperator::Lt,
        Token::LtEq => BinaryOperator::LtEq,
        Token::Gt => BinaryOperator::Gt,
        Token::GtEq => BinaryOperator::GtEq,
        _ => return Ok(None),
    };
    let quantifier =
        ["all", "any", "some"].into_iter().find(|it| is_word(&parser.peek_nth_token_ref(1).token, it));
    let Some(quantifier) = quantifier.filter(|_| brackets_hold_query(parser, 2)) else { return Ok(None) };
    (0..2).for_each(|_| parser.advance_token());
    let right = Box::new(Expr::Subquery(parse_subquery(parser)?));
    Ok(Some(match quantifier {
        "all" => Expr::AllOp { left: left(), compare_op, right },
        _ => Expr::AnyOp { left: left(), compare_op, right, is_some: quantifier == "some" },
    }))
}
