//! An expression as text: to name a result by, or for the catalog, where it must parse to the same again.

use std::fmt::Write;

use datafusion::sql::sqlparser::ast::{
    Expr, Function, Ident, JoinConstraint, TableFactor, TableWithJoins, Value, WindowType,
};

use super::build::{table, take, unjoined};
use super::parse::parse_expression;
use super::time::{TimedJoin, as_valid_at};
use super::walk::{Node, walk};
use super::windows::Exclusion;
use crate::common::{Error, Result};

/// As it would be written.
pub(crate) fn shown(expr: &Expr) -> String {
    let text = expr.to_string();
    if !text.contains("EXCLUDE") && !text.contains("MATCH_") {
        return text;
    }
    // What `sqlparser` cannot print is replaced by its text, as a name without quotes.
    let mut expr = expr.clone();
    _ = walk(&mut expr, &mut |node| {
        match node {
            Node::Expr(part) => spell_exclusion(part),
            Node::Select(select) => {
                for item in select.from.iter_mut().filter(|item| has_timed_join(item)) {
                    let table_with_joins = Box::new(item.clone());
                    *item = unjoined(TableFactor::NestedJoin { table_with_joins, alias: None });
                }
            }
            Node::TableEnd(item) => spell_time(item),
            _ => {}
        }
        Ok(())
    });
    expr.to_string()
}

fn spell_exclusion(part: &mut Expr) {
    if let Expr::Function(Function { over: Some(WindowType::WindowSpec(window)), .. }) = part
        && let Some(exclusion) = Exclusion::take(window)
    {
        let mut text = part.to_string();
        text.insert_str(text.len() - ")".len(), &format!(" {}", exclusion.clause()));
        *part = Expr::Identifier(Ident::new(text));
    }
}

fn has_timed_join(item: &TableWithJoins) -> bool {
    item.joins.iter().any(|join| TimedJoin::of(&join.join_operator).is_some())
}

fn spell_time(item: &mut TableFactor) {
    let spelt = |text: String| table(Ident::new(text).into());
    if let Some((history, moment)) = as_valid_at(item) {
        *item = spelt(format!("{history} FOR VALID_TIME AS OF {moment}"));
    } else if let TableFactor::NestedJoin { table_with_joins, .. } = item
        && has_timed_join(table_with_joins)
    {
        let mut text = table_with_joins.relation.to_string();
        for join in &table_with_joins.joins {
            let right = &join.relation;
            _ = match TimedJoin::of(&join.join_operator) {
                Some((kind, JoinConstraint::On(on))) => write!(text, " {} {right} ON {on}", kind.words()),
                Some((kind, JoinConstraint::Using(names))) => {
                    let names: Vec<_> = names.iter().map(ToString::to_string).collect();
                    write!(text, " {} {right} USING ({})", kind.words(), names.join(", "))
                }
                _ => write!(text, " {join}"),
            };
        }
        **table_with_joins = unjoined(spelt(text));
    }
}

pub(crate) fn to_sql(expr: &Expr) -> Result<String> {
    let mut expr = expr.clone();
    walk(&mut expr, &mut |node| {
        match node {
            // `sqlparser` takes such quotes for escaped already.
            Node::Value(literal) => match &mut literal.value {
                Value::SingleQuotedString(text) if text.contains("''") || text.contains("\\'") => {
                    literal.value = Value::EscapedStringLiteral(std::mem::take(text))
                }
                _ => {}
            },
            // Two minus signs would start a comment.
            Node::Expr(Expr::UnaryOp { expr: operand, .. }) if matches!(**operand, Expr::UnaryOp { .. }) => {
                **operand = Expr::Nested(Box::new(take(operand)))
            }
            Node::Table(TableFactor::Pivot { .. }) => return Err(Error::unsupported("PIVOT in a macro")),
            _ => {}
        }
        Ok(())
    })?;
    let text = shown(&expr);
    parse_expression(&text)
        .map_err(|error| error.without_position().context("the expression cannot be stored"))?;
    Ok(text)
}
