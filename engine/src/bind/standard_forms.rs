//! Standard SQL that DataFusion refuses, in the words that it knows.

use std::mem;

use datafusion::sql::sqlparser::ast::{
    AccessExpr, BinaryOperator, Expr, Fetch, LimitClause, Query, Value, ValueWithSpan,
};

use crate::common::{Error, Result};
use crate::syntax::{alias, binary, call, check_size, derived, quoted, select, take};

pub(super) fn fetch_as_limit(query: &mut Query) -> Result<()> {
    let Some(fetch) = query.fetch.take() else { return Ok(()) };
    let nothing = LimitClause::LimitOffset { limit: None, offset: None, limit_by: Vec::new() };
    match (fetch, query.limit_clause.get_or_insert(nothing)) {
        (
            Fetch { with_ties: false, percent: false, quantity },
            LimitClause::LimitOffset { limit: limit @ None, .. },
        ) => *limit = quantity.or(Some(Expr::value(Value::Number("1".into(), false)))),
        _ => return Err(Error::unsupported("FETCH with LIMIT, PERCENT or WITH TIES")),
    }
    Ok(())
}

/// `(a, b) IN (query)` becomes `EXISTS`. That is false where `IN` is NULL, so it must be a whole condition.
pub(super) fn row_in_as_exists(condition: &mut Expr) {
    match condition {
        Expr::Nested(inner) => row_in_as_exists(inner),
        Expr::BinaryOp { left, op: BinaryOperator::And | BinaryOperator::Or, right } => {
            row_in_as_exists(left);
            row_in_as_exists(right);
        }
        Expr::InSubquery { expr, subquery, negated } => {
            let Expr::Tuple(row) = &mut **expr else { return };
            let names: Vec<_> = (0..row.len()).map(|position| quoted(&format!("ITEM {position}"))).collect();
            let equal = |(value, name)| binary(value, BinaryOperator::Eq, Expr::Identifier(name));
            let all = mem::take(row).into_iter().zip(names.clone()).map(equal);
            let all = all.reduce(|all, next| binary(all, BinaryOperator::And, next));
            let matches = all.map(|all| if *negated { Expr::IsNotFalse(Box::new(all)) } else { all });
            let rows = derived(Query::clone(subquery), alias("ROWS", names));
            **subquery = select(Vec::new(), rows, Vec::new(), matches);
            if let Expr::InSubquery { subquery, negated, .. } = take(condition) {
                *condition = Expr::Exists { subquery, negated };
            }
        }
        _ => {}
    }
}

/// `x = ANY (list)` is NULL, and not false, if the list has a NULL.
pub(super) fn heed_nulls_in_list(expr: &mut Expr) -> Result<()> {
    let Expr::AnyOp { right: list, .. } = expr else { return Ok(()) };
    if matches!(**list, Expr::Subquery(_)) {
        return Ok(());
    }
    let null = || Expr::value(Value::Null);
    let has_null = Expr::IsNotNull(Box::new(call("array_position", vec![Expr::clone(list), null()])));
    let either = binary(take(expr), BinaryOperator::Or, binary(has_null, BinaryOperator::And, null()));
    *expr = Expr::Nested(Box::new(either));
    check_size(expr, "expressions once ANY is spelled out")
}

/// DataFusion plans the elements of `[a, b]` without the enclosing queries and their `WITH`.
pub(super) fn list_as_call(expr: &mut Expr) {
    if let Expr::Array(list) = expr {
        *expr = call("make_array", mem::take(&mut list.elem));
    }
}

/// DataFusion takes `.name` only straight after a column, and `.'name'` anywhere. It would also take the first of
/// three names for a schema's, and pass over it.
pub(super) fn quote_field_names(expr: &mut Expr) {
    if let Expr::CompoundIdentifier(names) = expr
        && names.len() > 2
    {
        let access_chain = names.drain(1..).map(|name| AccessExpr::Dot(Expr::Identifier(name))).collect();
        *expr = Expr::CompoundFieldAccess { root: Box::new(Expr::Identifier(names.remove(0))), access_chain };
    }
    let Expr::CompoundFieldAccess { root, access_chain } = expr else { return };
    for access in access_chain.iter_mut().skip(usize::from(matches!(**root, Expr::Identifier(_)))) {
        if let AccessExpr::Dot(Expr::Identifier(name)) = access {
            *access = AccessExpr::Dot(Expr::value(Value::SingleQuotedString(mem::take(&mut name.value))));
        }
    }
}

/// The backslash is the only escape character that DataFusion has.
pub(super) fn escape_with_backslash(expr: &mut Expr) -> Result<()> {
    let (Expr::Like { pattern, escape_char, .. } | Expr::ILike { pattern, escape_char, .. }) = expr else {
        return Ok(());
    };
    let Some(escape) = escape_char.take() else { return Ok(()) };
    let escape = escape.value.into_string().and_then(|escape| escape.parse::<char>().ok());
    let escape = escape.ok_or_else(|| Error::sql("ESCAPE takes one character"))?;
    match &mut **pattern {
        _ if escape == '\\' => {}
        Expr::Value(ValueWithSpan { value: Value::SingleQuotedString(text), .. }) => {
            let (mut characters, mut translated) = (text.chars(), String::new());
            while let Some(character) = characters.next() {
                match character {
                    _ if character == escape => {
                        let unfinished = || Error::sql("the pattern ends with its escape character");
                        translated.extend(['\\', characters.next().ok_or_else(unfinished)?]);
                    }
                    '\\' => translated.push_str("\\\\"),
                    _ => translated.push(character),
                }
            }
            *text = translated;
        }
        _ => return Err(Error::unsupported("ESCAPE with a pattern that is no literal")),
    }
    Ok(())
}
