//! The queries of `WITH RECURSIVE`. Of a union there DataFusion plans the two branches, and nothing around them.

use datafusion::sql::sqlparser::ast::{Cte, Expr, Query, SetExpr, SetOperator, TableFactor, VisitMut};

use crate::common::{Error, Result};
use crate::syntax::{Node, simple_name, take_body, walk, walk_expressions};

pub(super) fn check_recursion(Cte { alias, query, .. }: &mut Cte) -> Result<()> {
    let name = &alias.name;
    let SetExpr::SetOperation { op: SetOperator::Union, right, set_quantifier, .. } = &mut *query.body else {
        return Ok(());
    };
    let mut names = vec![name.value.clone()];
    if !reads(right, &names)? {
        // In brackets it is planned as any other query.
        let whole = take_body(query);
        *query.body = SetExpr::Query(Box::new(whole));
        return Ok(());
    }
    walk(right, &mut |node| {
        let Node::Query(Query { with: Some(with), .. }) = node else { return Ok(()) };
        for inner in &mut with.cte_tables {
            let passes_it_on = reads(&mut inner.query, &names)?;
            names.extend(passes_it_on.then(|| inner.alias.name.value.clone()));
        }
        Ok(())
    })?;
    // Such a subquery would be run once, and not in each round.
    let mut in_subquery = false;
    walk_expressions(right, &mut |expr| {
        if let Expr::Subquery(subquery) | Expr::Exists { subquery, .. } | Expr::InSubquery { subquery, .. } =
            expr
        {
            in_subquery = in_subquery || reads(subquery, &names)?;
        }
        Ok(())
    })?;
    let refused = Error::refuse(&[
        ("a recursive query that reads itself in a subquery outside FROM", in_subquery),
        ("UNION BY NAME in a recursive query", set_quantifier.to_string().ends_with("NAME")),
        (
            "ORDER BY, LIMIT or OFFSET at the end of a recursive query",
            query.order_by.is_some() || query.limit_clause.is_some() || query.fetch.is_some(),
        ),
        ("WITH or |> around a recursive union", query.with.is_some() || !query.pipe_operators.is_empty()),
    ]);
    refused.map_err(|error| error.at(name.span))
}

fn reads(tree: &mut impl VisitMut, tables: &[String]) -> Result<bool> {
    let mut found = false;
    walk(tree, &mut |node| {
        if let Node::Table(TableFactor::Table { name, args: None, .. }) = node {
            found |= simple_name(name).is_ok_and(|name| tables.contains(&name.value));
        }
        Ok(())
    })?;
    Ok(found)
}
