//! `query |> step |> step`, as the standard query that it stands for.

use datafusion::sql::sqlparser::ast::{
    Expr, GroupByExpr, Join, LimitClause, Offset, OffsetRows, Query, Select, SelectItem, SetExpr, TableAlias,
    TableFactor, Value,
};
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::Token;

use super::build::{alias, derived, query_of, select_all, select_from, unjoined};
use super::errors::{Parse, fault};
use super::limits::MAX_NESTING;
use super::words::{after_words, peek_words, take_words};

/// The alias of the steps so far, through which the names of their tables stay in sight.
pub(crate) const PIPE_STEP: &str = "|>";

pub(super) fn parse_pipes(
    parser: &mut Parser,
    mut query: Query,
    parse_subquery: fn(&mut Parser) -> Parse<Box<Query>>,
    parse_join: fn(&mut Parser) -> Parse<Option<Join>>,
) -> Parse<Query> {
    for _ in 0..=MAX_NESTING {
        if !parser.consume_token(&Token::VerticalBarRightAngleBracket) {
            return Ok(query);
        }
        if let Some(op) = parser.parse_set_operator(&parser.peek_token().token) {
            parser.advance_token();
            let set_quantifier = parser.parse_set_quantifier(&Some(op));
            let branches = parser.parse_comma_separated(parse_subquery)?;
            if branches.len() > MAX_NESTING {
                break;
            }
            for branch in branches {
                let [left, right] = [Box::new(query), branch].map(SetExpr::Query).map(Box::new);
                query = query_of(SetExpr::SetOperation { left, op, set_quantifier, right });
            }
        } else if peek_words(parser, "order by") {
            query = Query { order_by: parser.parse_optional_order_by()?, ..select_all(step(query)) };
        } else if let Some(limit) = after_words(parser, "limit", Parser::parse_expr)? {
            let offset = after_words(parser, "offset", Parser::parse_expr)?;
            let offset = offset.map(|value| Offset { value, rows: OffsetRows::None });
            let limit = LimitClause::LimitOffset { limit: Some(limit), offset, limit_by: Vec::new() };
            query = Query {
                limit_clause: Some(limit),
                ..if query.limit_clause.is_some() { select_all(step(query)) } else { query }
            };
        } else if let Some(name) = after_words(parser, "as", Parser::parse_identifier)? {
            query = select_all(derived(query, TableAlias { name, ..alias("", []) }));
        } else {
            query = query_of(SetExpr::Select(Box::new(parse_clause(parser, query, parse_join)?)));
        }
    }
    fault(format!("a pipe of more than {MAX_NESTING} steps is not supported"), parser.peek_token_ref().span)
}

/// The steps that are a clause of `SELECT`.
fn parse_clause(
    parser: &mut Parser,
    query: Query,
    parse_join: fn(&mut Parser) -> Parse<Option<Join>>,
) -> Parse<Select> {
    let join = parse_join(parser)?;
    let mut select = select_from(vec![unjoined(step(query))]);
    if let (Some(join), Some(last)) = (join, select.from.last_mut()) {
        last.joins.push(join);
    } else if take_words(parser, "where") {
        select.selection = Some(parser.parse_expr()?);
    } else if take_words(parser, "select") {
        select.projection = parser.parse_projection()?;
    } else if take_words(parser, "extend") {
        select.projection.extend(parser.parse_projection()?);
    } else if take_words(parser, "aggregate") {
        let totals = if peek_words(parser, "group by") { Vec::new() } else { parser.parse_projection()? };
        select.projection = after_words(parser, "group by", Parser::parse_projection)?.unwrap_or_default();
        let is_direction = |item: &SelectItem| matches!(item, SelectItem::ExprWithAlias { alias, .. } if alias.quote_style.is_none() && ["asc", "desc"].contains(&&*alias.value));
        if select.projection.iter().chain(&totals).any(is_direction) {
            return fault("ASC or DESC in AGGREGATE is not supported", parser.get_current_token().span);
        }
        let positions =
            (1..=select.projection.len()).map(|at| Expr::value(Value::Number(at.to_string(), false)));
        select.group_by = GroupByExpr::Expressions(positions.collect(), Vec::new());
        select.projection.extend(totals);
    } else {
        let steps = "WHERE, SELECT, EXTEND, AGGREGATE, JOIN, ORDER BY, LIMIT, AS or a set operator";
        return parser.expected(steps, parser.peek_token());
    }
    Ok(select)
}

fn step(query: Query) -> TableFactor {
    derived(query, alias(PIPE_STEP, []))
}
