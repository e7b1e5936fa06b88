//! Walking a syntax tree. Use this and not sqlparser's visitors: each of those compiles
//! its own copy of the whole walk, which is slow to build.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, Query, Select, TableFactor, ValueWithSpan, VisitMut, VisitorMut,
};

use crate::common::{Error, Result};

/// A part of the tree. Expressions come after their own parts, and the others before theirs.
pub(crate) enum Node<'a> {
    Query(&'a mut Query),
    /// The same query again, after its parts.
    QueryEnd(&'a mut Query),
    Select(&'a mut Select),
    Table(&'a mut TableFactor),
    /// The same table again, after its parts.
    TableEnd(&'a mut TableFactor),
    Expr(&'a mut Expr),
    Value(&'a mut ValueWithSpan),
}

/// Stops at the first error.
pub(crate) fn walk(tree: &mut impl VisitMut, visit: &mut dyn FnMut(Node) -> Result<()>) -> Result<()> {
    tree.visit(&mut Walker(visit)).break_value().map_or(Ok(()), Err)
}

pub(crate) fn walk_expressions(
    tree: &mut impl VisitMut,
    visit: &mut dyn FnMut(&mut Expr) -> Result<()>,
) -> Result<()> {
    walk(tree, &mut |node| if let Node::Expr(expr) = node { visit(expr) } else { Ok(()) })
}

/// Passes over subqueries, whose names have a scope of their own.
pub(crate) fn walk_own_expressions(
    tree: &mut impl VisitMut,
    visit: &mut dyn FnMut(&mut Expr) -> Result<()>,
) -> Result<()> {
    let mut depth = 0;
    walk(tree, &mut |node| {
        match node {
            Node::Query(_) => depth += 1,
            Node::QueryEnd(_) => depth -= 1,
            Node::Expr(expr) if depth == 0 => visit(expr)?,
            _ => {}
        }
        Ok(())
    })
}

struct Walker<'a>(&'a mut dyn FnMut(Node) -> Result<()>);

impl Walker<'_> {
    fn visit(&mut self, node: Node) -> ControlFlow<Error> {
        (self.0)(node).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }
}

impl VisitorMut for Walker<'_> {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        self.visit(Node::Query(query))
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        self.visit(Node::QueryEnd(query))
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        self.visit(Node::Select(select))
    }

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<Error> {
        self.visit(Node::Table(table))
    }

    fn post_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<Error> {
        self.visit(Node::TableEnd(table))
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        self.visit(Node::Expr(expr))
    }

    fn pre_visit_value(&mut self, value: &mut ValueWithSpan) -> ControlFlow<Error> {
        self.visit(Node::Value(value))
    }
}
