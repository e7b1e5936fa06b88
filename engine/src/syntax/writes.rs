//! The grammar of `INSERT`, `UPDATE`, `DELETE` and `MERGE`. Each function starts after the verb.

use datafusion::sql::sqlparser::ast::{AssignmentTarget, Expr, ObjectName};
use datafusion::sql::sqlparser::parser::{IsOptional, Parser};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::errors::{Parse, fault};
use super::queries::{brackets_hold_query, parse_from, parse_query, parse_table};
use super::statement::{
    Assignment, Delete, Insert, Match, Merge, MergeAction, MergeClause, OnConflict, TargetName, Update,
};
use super::words::{after_words, expect_one_of, in_brackets, parse_name, take_words};

/// `[WITH SCHEMA EVOLUTION] INTO`. Tells whether the statement evolves the schema.
pub(super) fn parse_into(parser: &mut Parser) -> Parse<bool> {
    let evolves = take_words(parser, "with schema evolution");
    expect_one_of(parser, &["into"]).map(|_| evolves)
}

pub(super) fn parse_insert(parser: &mut Parser) -> Parse<Insert> {
    let short_form = after_words(parser, "or", |parser| expect_one_of(parser, &["ignore", "replace"]))?;
    let evolves = parse_into(parser)?;
    let table = parse_name(parser)?;
    let alias = after_words(parser, "as", Parser::parse_identifier)?.unwrap_or_else(|| table.clone());
    let by_name = take_words(parser, "by name");
    let columns = if by_name || brackets_hold_query(parser, 0) { Vec::new() } else { parse_columns(parser)? };
    let has_defaults = columns.is_empty() && take_words(parser, "default values");
    let source = if has_defaults { None } else { Some(parse_query(parser)?) };
    let on_conflict = match short_form {
        Some(word) => {
            let action = if word == "ignore" { MergeAction::Nothing } else { MergeAction::ByName };
            Some(OnConflict { key: Vec::new(), action, condition: None })
        }
        None => after_words(parser, "on conflict", parse_on_conflict)?,
    };
    Ok(Insert { table, alias, columns, by_name, evolves, source, on_conflict })
}

fn parse_on_conflict(parser: &mut Parser) -> Parse<OnConflict> {
    let key = parse_columns(parser)?;
    if expect_one_of(parser, &["do nothing", "do update set"])? == "do nothing" {
        return Ok(OnConflict { key, action: MergeAction::Nothing, condition: None });
    }
    let action = MergeAction::Update(parse_assignments(parser)?);
    Ok(OnConflict { key, action, condition: after_words(parser, "where", Parser::parse_expr)? })
}

pub(super) fn parse_columns(parser: &mut Parser) -> Parse<Vec<ObjectName>> {
    parser.parse_parenthesized_qualified_column_list(IsOptional::Optional, false)
}

pub(super) fn parse_update(parser: &mut Parser) -> Parse<Update> {
    let table = parse_target(parser)?;
    expect_one_of(parser, &["set"])?;
    Ok(Update {
        table,
        assignments: parse_assignments(parser)?,
        from: after_words(parser, "from", parse_from)?.unwrap_or_default(),
        condition: after_words(parser, "where", Parser::parse_expr)?,
    })
}

pub(super) fn parse_delete(parser: &mut Parser) -> Parse<Delete> {
    expect_one_of(parser, &["from"])?;
    Ok(Delete {
        table: parse_target(parser)?,
        using: after_words(parser, "using", parse_from)?.unwrap_or_default(),
        condition: after_words(parser, "where", Parser::parse_expr)?,
    })
}

pub(super) fn parse_merge(parser: &mut Parser) -> Parse<Merge> {
    let evolves = parse_into(parser)?;
    let table = parse_target(parser)?;
    expect_one_of(parser, &["using"])?;
    let source = parse_table(parser)?;
    expect_one_of(parser, &["on"])?;
    let on = parser.parse_expr()?;
    expect_one_of(parser, &["when"])?;
    let mut clauses = vec![parse_merge_clause(parser)?];
    while take_words(parser, "when") {
        clauses.push(parse_merge_clause(parser)?);
    }
    Ok(Merge { table, evolves, source, on, clauses })
}

fn parse_merge_clause(parser: &mut Parser) -> Parse<MergeClause> {
    let heads = ["matched", "not matched by source", "not matched by target", "not matched"];
    let (rows, verbs): (_, &[_]) = match expect_one_of(parser, &heads)? {
        "matched" => (Match::Both, &["update set", "delete", "do nothing"]),
        "not matched by source" => (Match::TargetOnly, &["update set", "delete", "do nothing"]),
        _ => (Match::SourceOnly, &["insert", "do nothing"]),
    };
    let condition = after_words(parser, "and", Parser::parse_expr)?;
    expect_one_of(parser, &["then"])?;
    let start = parser.peek_token_ref().span;
    let action = match expect_one_of(parser, verbs)? {
        "delete" => MergeAction::Delete,
        "do nothing" => MergeAction::Nothing,
        _ if parser.consume_token(&Token::Mul) || take_words(parser, "by name") => match rows {
            Match::TargetOnly => return fault("SET * for rows that have no source is not supported", start),
            _ => MergeAction::ByName,
        },
        "insert" => {
            let columns = parse_columns(parser)?;
            expect_one_of(parser, &["values"])?;
            let values = in_brackets(parser, |parser| parser.parse_comma_separated(Parser::parse_expr))?;
            MergeAction::Insert { columns, values }
        }
        _ => MergeAction::Update(parse_assignments(parser)?),
    };
    Ok(MergeClause { rows, condition, action })
}

pub(super) fn parse_target(parser: &mut Parser) -> Parse<TargetName> {
    let name = parse_name(parser)?;
    match parser.maybe_parse_table_alias()? {
        Some(alias) if !alias.columns.is_empty() => {
            fault("renaming the columns of the table to change is not supported", alias.name.span)
        }
        alias => Ok(TargetName { alias: alias.map_or(name.clone(), |alias| alias.name), name }),
    }
}

fn parse_assignments(parser: &mut Parser) -> Parse<Vec<Assignment>> {
    let parse_assignment = |parser: &mut Parser| {
        let start = parser.peek_token_ref().span;
        let written = parser.parse_assignment()?;
        match (written.target, written.value) {
            (AssignmentTarget::ColumnName(column), value) => Ok(vec![Assignment { column, value }]),
            (AssignmentTarget::Tuple(columns), Expr::Tuple(row)) if columns.len() == row.len() => {
                Ok(columns.into_iter().zip(row).map(|(column, value)| Assignment { column, value }).collect())
            }
            (AssignmentTarget::Tuple(columns), Expr::Tuple(row)) => {
                fault(format!("{} values cannot fill {} columns", row.len(), columns.len()), start)
            }
            _ => fault("setting several columns from one expression is not supported", start),
        }
    };
    Ok(parser.parse_comma_separated(parse_assignment)?.into_iter().flatten().collect())
}
