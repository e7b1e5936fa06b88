//! `PIVOT`, `UNPIVOT`, `SUMMARIZE` and `TABLESAMPLE`.

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, ExprWithAlias, FunctionArg, FunctionArgExpr, Ident, LimitClause, OrderBy,
    OrderByExpr, OrderByKind, PivotValueSource, Query, SetExpr, TableFactor, Value,
};
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::Token;

use super::build::{
    alias, call, derived, query_of, quoted, select_all, select_from, table_call, table_name, unjoined,
};
use super::errors::{Parse, fault};
use super::limits::MAX_NESTING;
use super::words::{after_words, expect_one_of, in_brackets, is_word, peek_words, take_words};

/// Whether these tokens start DuckDB's form, which is a query by itself. The word may also be a column's name.
pub(super) fn starts_reshaping(first: &Token, second: &Token) -> bool {
    let starts_table = match second {
        Token::Word(word) => {
            word.quote_style.is_some()
                || word.keyword == datafusion::sql::sqlparser::keywords::Keyword::NoKeyword
        }
        other => matches!(other, Token::LParen | Token::SingleQuotedString(_)),
    };
    ["pivot", "unpivot", SUMMARIZE].iter().any(|verb| is_word(first, verb)) && starts_table
        || is_word(first, SUMMARIZE) && ["select", "from", "with"].iter().any(|word| is_word(second, word))
}

/// It is held as a call of a table function of that name.
pub(crate) const SUMMARIZE: &str = "summarize";

pub(super) fn summary_of(query: Box<Query>) -> TableFactor {
    table_call(SUMMARIZE, vec![FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Subquery(query)))])
}

/// `PIVOT t ON x [IN (...)] [USING aggregates] [GROUP BY keys]`, or `UNPIVOT t ON columns [INTO NAME n VALUE v]`.
pub(super) fn parse_reshaping(
    parser: &mut Parser,
    parse_table: fn(&mut Parser) -> Parse<TableFactor>,
) -> Parse<Option<TableFactor>> {
    let Some(verb) = ["pivot", "unpivot"].into_iter().find(|verb| take_words(parser, verb)) else {
        return Ok(None);
    };
    let table = Box::new(parse_table(parser)?);
    expect_one_of(parser, &["on"])?;
    if verb == "unpivot" {
        let columns = parse_aliased(parser)?;
        let name =
            after_words(parser, "into name", Parser::parse_identifier)?.unwrap_or_else(|| quoted("name"));
        let value = Expr::Identifier(
            after_words(parser, "value", Parser::parse_identifier)?.unwrap_or_else(|| quoted("value")),
        );
        return Ok(Some(TableFactor::Unpivot {
            table,
            value,
            name,
            columns,
            null_inclusion: None,
            alias: None,
        }));
    }
    let count = || vec![ExprWithAlias { expr: call("count", Vec::new()), alias: None }];
    parse_pivot(parser, *table, |parser| {
        Ok(after_words(parser, "using", parse_aliased)?.unwrap_or_else(count))
    })
    .map(Some)
}

fn parse_aliased(parser: &mut Parser) -> Parse<Vec<ExprWithAlias>> {
    parser.parse_comma_separated(Parser::parse_expr_with_alias)
}

/// From the column on. The two forms have their aggregates in different places.
fn parse_pivot(
    parser: &mut Parser,
    table: TableFactor,
    totals: impl FnOnce(&mut Parser) -> Parse<Vec<ExprWithAlias>>,
) -> Parse<TableFactor> {
    let value_column = vec![parser.parse_subexpr(BEFORE_IN)?];
    let listed = after_words(parser, "in", |parser| in_brackets(parser, parse_aliased))?;
    let value_source = listed.map_or(PivotValueSource::Any(Vec::new()), PivotValueSource::List);
    let aggregate_functions = totals(parser)?;
    // The tree has no place for the keys, so they take that of a clause which we lack.
    let default_on_null =
        after_words(parser, "group by", |parser| parser.parse_comma_separated(Parser::parse_expr))?
            .map(Expr::Tuple);
    Ok(TableFactor::Pivot {
        table: Box::new(table),
        aggregate_functions,
        value_column,
        value_source,
        default_on_null,
        alias: None,
    })
}

/// The precedence of `IN`.
const BEFORE_IN: u8 = 20;

/// What may follow an item of `FROM` and its alias.
pub(super) fn parse_table_suffix(parser: &mut Parser, mut item: TableFactor) -> Parse<TableFactor> {
    for _ in 0..MAX_NESTING {
        item = if take_words(parser, "pivot") {
            let mut pivot = in_brackets(parser, |parser| {
                let totals = parse_aliased(parser)?;
                expect_one_of(parser, &["for"])?;
                parse_pivot(parser, item, |_| Ok(totals))
            })?;
            if let TableFactor::Pivot { alias, .. } = &mut pivot {
                *alias = parser.maybe_parse_table_alias()?;
            }
            pivot
        } else if take_words(parser, "unpivot") {
            parser.parse_unpivot_table_factor(item)?
        } else if take_words(parser, "tablesample") {
            parse_sample(parser, item)?
        } else {
            break;
        };
    }
    Ok(item)
}

/// `[method] (n [PERCENT | % | ROWS])`. With a method other than `RESERVOIR`, a bare number is a percentage.
fn parse_sample(parser: &mut Parser, item: TableFactor) -> Parse<TableFactor> {
    let by_share = take_words(parser, "bernoulli") || take_words(parser, "system");
    _ = by_share || take_words(parser, "reservoir");
    let parse_size = |parser: &mut Parser| {
        let size = Expr::Value(parser.parse_number_value()?);
        let is_share = take_words(parser, "percent") || parser.consume_token(&Token::Mod);
        Ok((size, is_share || !take_words(parser, "rows") && by_share))
    };
    let (size, is_share) = if parser.peek_token_ref().token == Token::LParen {
        in_brackets(parser, parse_size)?
    } else {
        parse_size(parser)?
    };
    if is_share && size.to_string().parse::<f64>().is_ok_and(|percent| percent > 100.0) {
        return fault("a sample is at most 100 PERCENT", parser.get_current_token().span);
    } else if peek_words(parser, "repeatable") {
        return fault("REPEATABLE is not supported", parser.peek_token_ref().span);
    }
    let name = table_name(&item);
    let random = call("random", Vec::new());
    let binary = |left, op, right| Expr::BinaryOp { left: Box::new(left), op, right: Box::new(right) };
    let query = if is_share {
        let percentile =
            binary(random, BinaryOperator::Multiply, Expr::value(Value::Number("100".into(), false)));
        let mut select = select_from(vec![unjoined(item)]);
        select.selection = Some(binary(percentile, BinaryOperator::Lt, size));
        query_of(SetExpr::Select(Box::new(select)))
    } else {
        let mut query = select_all(item);
        let key = OrderByExpr { expr: random, ..Ident::new("").into() };
        query.order_by = Some(OrderBy { kind: OrderByKind::Expressions(vec![key]), interpolate: None });
        query.limit_clause =
            Some(LimitClause::LimitOffset { limit: Some(size), offset: None, limit_by: Vec::new() });
        query
    };
    Ok(derived(query, alias(&name, [])))
}
