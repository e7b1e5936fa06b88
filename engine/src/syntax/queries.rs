//! The grammar of queries.

use datafusion::sql::sqlparser::ast::helpers::attached_token::AttachedToken;
use datafusion::sql::sqlparser::ast::{
    Cte, CteAsMaterialized, Expr, GroupByExpr, Ident, Join, JoinConstraint, JoinOperator, LimitClause, Query,
    Select, SetExpr, SetOperator, TableAlias, TableFactor, TableFunctionArgs, TableVersion, TableWithJoins,
    Value, With,
};
use datafusion::sql::sqlparser::parser::{IsOptional, Parser};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::build::{alias, alias_slot, is_qualified, query_of, select_all, select_from, table, unjoined};
use super::errors::{Parse, fault};
use super::pipes::parse_pipes;
use super::reshaping::{SUMMARIZE, parse_reshaping, parse_table_suffix, starts_reshaping, summary_of};
use super::time::{TimedJoin, parse_moment, valid_at};
use super::windows::parse_named_window;
use super::words::{after_words, in_brackets, is_word, parse_name, peek_words, take_words};

/// Whether the token that lies `ahead` opens brackets around a query, and not around a value or a join that starts with one.
pub(super) fn brackets_hold_query(parser: &Parser, ahead: usize) -> bool {
    const AFTER_QUERY: [&str; 7] = ["union", "intersect", "except", "order", "limit", "offset", "fetch"];
    let token = |at: usize| &parser.token_at(parser.index() + ahead + at).token;
    let opened = (0..).take_while(|&at| *token(at) == Token::LParen).count();
    let starts_query = ["select", "from", "with"].iter().any(|word| is_word(token(opened), word))
        || starts_reshaping(token(opened), token(opened + 1))
        || is_word(token(opened), "values") && *token(opened + 1) == Token::LParen;
    if opened == 0 || !starts_query {
        return false;
    }
    // Wherever one of the inner brackets closes, the query must go on or end.
    let mut depth = opened;
    let mut lowest = opened;
    let mut at = opened;
    while lowest > 1 && *token(at) != Token::EOF {
        depth = depth + usize::from(*token(at) == Token::LParen) - usize::from(*token(at) == Token::RParen);
        at += 1;
        if depth < lowest
            && ![Token::RParen, Token::VerticalBarRightAngleBracket].contains(token(at))
            && !AFTER_QUERY.iter().any(|it| is_word(token(at), it))
        {
            return false;
        }
        lowest = lowest.min(depth);
    }
    true
}

pub(super) fn starts_query(parser: &Parser) -> bool {
    parser.peek_token_ref().token == Token::LParen
        || ["select", "from", "with", "values", "pivot", "unpivot"]
            .iter()
            .any(|word| peek_words(parser, word))
}

/// A query in brackets.
pub(super) fn parse_subquery(parser: &mut Parser) -> Parse<Box<Query>> {
    in_brackets(parser, parse_query)
}

pub(super) fn parse_query(parser: &mut Parser) -> Parse<Box<Query>> {
    let with = parse_with(parser)?;
    parse_query_after(parser, with)
}

pub(super) fn parse_with(parser: &mut Parser) -> Parse<Option<With>> {
    let parse_definition = |parser: &mut Parser| {
        let name = parser.parse_identifier()?;
        let has_columns = !brackets_hold_query(parser, 0);
        let columns =
            has_columns.then(|| parser.parse_parenthesized_column_list(IsOptional::Optional, false));
        let alias =
            TableAlias { name, explicit: false, ..alias("", columns.transpose()?.into_iter().flatten()) };
        take_words(parser, "as");
        take_words(parser, "not materialized");
        let materialized = take_words(parser, "materialized").then_some(CteAsMaterialized::Materialized);
        let query = parse_subquery(parser)?;
        Ok(Cte { alias, query, from: None, materialized, closing_paren_token: AttachedToken::empty() })
    };
    after_words(parser, "with", |parser| {
        let recursive = take_words(parser, "recursive");
        let cte_tables = parser.parse_comma_separated(parse_definition)?;
        Ok(With { with_token: AttachedToken::empty(), recursive, cte_tables })
    })
}

pub(super) fn parse_query_after(parser: &mut Parser, with: Option<With>) -> Parse<Box<Query>> {
    let mut query = match parse_body(parser, 0)? {
        // These brackets change nothing, so `ORDER BY` may see the tables within them.
        SetExpr::Query(inner)
            if inner.with.is_none() && inner.order_by.is_none() && inner.limit_clause.is_none() =>
        {
            *inner
        }
        body => query_of(body),
    };
    query.order_by = parser.parse_optional_order_by()?;
    query.limit_clause = parse_limit(parser)?;
    let query = parse_pipes(parser, query, parse_subquery, parse_join)?;
    Ok(Box::new(Query { with, ..query }))
}

fn parse_limit(parser: &mut Parser) -> Parse<Option<LimitClause>> {
    let mut offset = after_words(parser, "offset", Parser::parse_offset)?;
    let mut limit = after_words(parser, "limit", Parser::parse_limit)?.flatten();
    if offset.is_none()
        && let Some(offset) = limit.take_if(|_| parser.consume_token(&Token::Comma))
    {
        return Ok(Some(LimitClause::OffsetCommaLimit { offset, limit: parser.parse_expr()? }));
    } else if offset.is_none() {
        offset = after_words(parser, "offset", Parser::parse_offset)?;
    }
    let start = parser.peek_token_ref().span;
    if let Some(fetch) = after_words(parser, "fetch", Parser::parse_fetch)? {
        if limit.is_some() || fetch.percent || fetch.with_ties {
            return fault("FETCH with LIMIT, PERCENT or WITH TIES is not supported", start);
        }
        limit = fetch.quantity.or(Some(Expr::value(Value::Number("1".into(), false))));
    }
    let is_cut = limit.is_some() || offset.is_some();
    Ok(is_cut.then_some(LimitClause::LimitOffset { limit, offset, limit_by: Vec::new() }))
}

/// Takes the set operators that bind more tightly than `precedence`.
fn parse_body(parser: &mut Parser, precedence: u8) -> Parse<SetExpr> {
    let mut body = if parser.peek_token_ref().token == Token::LParen {
        SetExpr::Query(parse_subquery(parser)?)
    } else if take_words(parser, "values") {
        SetExpr::Values(parser.parse_values(false, false)?)
    } else if take_words(parser, SUMMARIZE) {
        let query = if starts_query(parser) {
            parse_query(parser)?
        } else {
            Box::new(select_all(parse_table(parser)?))
        };
        SetExpr::Select(Box::new(select_from(vec![unjoined(summary_of(query))])))
    } else if let Some(reshaped) = parse_reshaping(parser, parse_table)? {
        SetExpr::Select(Box::new(select_from(vec![unjoined(reshaped)])))
    } else {
        SetExpr::Select(Box::new(parse_select(parser)?))
    };
    let tightness = |op| if op == SetOperator::Intersect { 2 } else { 1 };
    while let Some(op) =
        parser.parse_set_operator(&parser.peek_token().token).filter(|&op| tightness(op) > precedence)
    {
        parser.advance_token();
        let set_quantifier = parser.parse_set_quantifier(&Some(op));
        let right = Box::new(parse_body(parser, tightness(op))?);
        body = SetExpr::SetOperation { left: Box::new(body), op, set_quantifier, right };
    }
    Ok(body)
}

/// `FROM` may come first, and then needs no `SELECT`.
fn parse_select(parser: &mut Parser) -> Parse<Select> {
    if ["insert", "update", "delete", "merge"].iter().any(|verb| peek_words(parser, verb)) {
        let message = "no statement that writes can stand in a query";
        return fault(message, parser.peek_token_ref().span);
    }
    let mut select = select_from(after_words(parser, "from", parse_from)?.unwrap_or_default());
    if take_words(parser, "select") {
        select.distinct = parser.parse_all_or_distinct()?;
        if !peek_words(parser, "from") {
            select.projection = parser.parse_projection()?;
        }
    } else if select.from.is_empty() {
        return parser.expected("SELECT, FROM, VALUES or a query in brackets", parser.peek_token());
    }
    if peek_words(parser, "into") {
        return fault(
            "write CREATE TABLE ... AS SELECT instead of SELECT ... INTO",
            parser.peek_token_ref().span,
        );
    } else if select.from.is_empty() {
        select.from = after_words(parser, "from", parse_from)?.unwrap_or_default();
    }
    select.selection = after_words(parser, "where", Parser::parse_expr)?;
    let start = parser.peek_token_ref().span;
    select.group_by = parser.parse_optional_group_by()?.unwrap_or(select.group_by);
    let (GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) = &select.group_by;
    if let Some(modifier) = modifiers.first() {
        return fault(format!("{modifier} after the keys of GROUP BY is not supported"), start);
    }
    select.having = after_words(parser, "having", Parser::parse_expr)?;
    select.qualify = after_words(parser, "qualify", Parser::parse_expr)?;
    let windows = after_words(parser, "window", |parser| parser.parse_comma_separated(parse_named_window))?;
    select.named_window = windows.unwrap_or_default();
    if select.qualify.is_none() {
        select.qualify = after_words(parser, "qualify", Parser::parse_expr)?;
    }
    Ok(select)
}

pub(super) fn parse_from(parser: &mut Parser) -> Parse<Vec<TableWithJoins>> {
    parser.parse_comma_separated(parse_joined_tables)
}

fn parse_joined_tables(parser: &mut Parser) -> Parse<TableWithJoins> {
    let relation = parse_table(parser)?;
    let joins = std::iter::from_fn(|| parse_join(parser).transpose()).collect::<Parse<_>>()?;
    Ok(TableWithJoins { relation, joins })
}

/// `None` if no join comes next.
fn parse_join(parser: &mut Parser) -> Parse<Option<Join>> {
    type Kind = fn(JoinConstraint) -> JoinOperator;
    const JOINS: [(&str, Kind); 15] = [
        ("semi join", JoinOperator::LeftSemi),
        ("anti join", JoinOperator::LeftAnti),
        ("join", JoinOperator::Join),
        ("inner join", JoinOperator::Join),
        ("left join", JoinOperator::Left),
        ("left outer join", JoinOperator::Left),
        ("right join", JoinOperator::Right),
        ("right outer join", JoinOperator::Right),
        ("full join", JoinOperator::FullOuter),
        ("full outer join", JoinOperator::FullOuter),
        ("left semi join", JoinOperator::LeftSemi),
        ("left anti join", JoinOperator::LeftAnti),
        ("right semi join", JoinOperator::RightSemi),
        ("right anti join", JoinOperator::RightAnti),
        ("cross join", JoinOperator::CrossJoin),
    ];
    let start = parser.peek_token_ref().span;
    if let Some(kind) = TimedJoin::take(parser) {
        let relation = parse_table(parser)?;
        return match parser.parse_join_constraint(false)? {
            JoinConstraint::None => parser.expected("ON or USING", parser.peek_token()),
            constraint => Ok(Some(Join { relation, global: false, join_operator: kind.with(constraint) })),
        };
    } else if ["asof", "right temporal", "full temporal"].iter().any(|words| peek_words(parser, words)) {
        return fault("the joins over time are ASOF [LEFT] JOIN and [LEFT] TEMPORAL JOIN", start);
    }
    let is_natural = take_words(parser, "natural");
    let Some((words, kind)) = JOINS.into_iter().find(|(words, _)| take_words(parser, words)) else {
        return if is_natural { parser.expected("JOIN", parser.peek_token()) } else { Ok(None) };
    };
    let relation = parse_table(parser)?;
    let constraint = match words {
        "cross join" if !is_natural => JoinConstraint::None,
        _ => match parser.parse_join_constraint(is_natural)? {
            JoinConstraint::None => {
                return fault("a JOIN needs ON or USING; write CROSS JOIN to pair all rows", start);
            }
            constraint => constraint,
        },
    };
    Ok(Some(Join { relation, global: false, join_operator: kind(constraint) }))
}

/// One item of `FROM`, with its alias.
pub(super) fn parse_table(parser: &mut Parser) -> Parse<TableFactor> {
    let lateral = take_words(parser, "lateral");
    let derived = |subquery| TableFactor::Derived { lateral, subquery, alias: None, sample: None };
    let is_call = parser.peek_nth_token_ref(1).token == Token::LParen;
    let mut item = if brackets_hold_query(parser, 0) {
        derived(parse_subquery(parser)?)
    } else if parser.peek_token_ref().token == Token::LParen {
        match in_brackets(parser, parse_joined_tables)? {
            TableWithJoins { relation, joins } if joins.is_empty() => relation,
            joined => TableFactor::NestedJoin { table_with_joins: Box::new(joined), alias: None },
        }
    } else if is_call && take_words(parser, "values") {
        derived(Box::new(query_of(SetExpr::Values(parser.parse_values(false, false)?))))
    } else if is_call && take_words(parser, "unnest") {
        let array_exprs = in_brackets(parser, |parser| parser.parse_comma_separated(Parser::parse_expr))?;
        TableFactor::UNNEST {
            alias: None,
            array_exprs,
            with_offset: false,
            with_offset_alias: None,
            with_ordinality: false,
        }
    } else {
        parse_named_table(parser)?
    };
    let mut moment = after_words(parser, "for valid_time as of", parse_moment)?;
    let start = parser.peek_token_ref().span;
    if let Some(given) = parser.maybe_parse_table_alias()? {
        if given.columns.iter().any(|column| column.data_type.is_some()) {
            return fault("a type after a column's alias is not supported", start);
        }
        alias_slot(&mut item).into_iter().for_each(|slot| *slot = Some(given.clone()));
    }
    if moment.is_none() {
        moment = after_words(parser, "for valid_time as of", parse_moment)?;
    }
    parse_table_suffix(parser, moment.into_iter().fold(item, valid_at))
}

/// A table, a view, a path in single quotes, or a call of a table function.
fn parse_named_table(parser: &mut Parser) -> Parse<TableFactor> {
    let mut name = match parser.peek_token() {
        // A parameter stands for a path.
        TokenWithSpan { token: Token::Placeholder(name), span } => {
            parser.advance_token();
            Ident::with_span(span, name)
        }
        _ => parse_name(parser)?,
    };
    if is_qualified(&name) {
        // So that it can be printed, whatever its parts are.
        name.quote_style = Some('"');
    }
    let mut item = table(name.into());
    if let TableFactor::Table { args, version, .. } = &mut item {
        if parser.consume_token(&Token::LParen) {
            *args = Some(TableFunctionArgs { args: parser.parse_optional_args()?, settings: None });
        } else if take_words(parser, "version as of") {
            *version = Some(TableVersion::VersionAsOf(Expr::Value(parser.parse_value()?)));
        }
    }
    Ok(item)
}
