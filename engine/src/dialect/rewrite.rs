//! The one pass over a syntax tree that makes it fit for DataFusion's planner.

use std::mem;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Query, Select, SelectItem, SetExpr, TableAlias, TableFactor, Value, ValueWithSpan,
    VisitorMut,
};

use super::parse::{IS_DISTINCT_FROM, IS_NOT_DISTINCT_FROM};
use super::planner::Planner;
use super::readers::open_reader;
use crate::error::{Error, Result};

pub(super) struct Rewrite<'a>(pub &'a Planner<'a>);

fn flow(outcome: Result<()>) -> ControlFlow<Error> {
    outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

impl VisitorMut for Rewrite<'_> {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        if let SetExpr::Insert(_) | SetExpr::Update(_) | SetExpr::Delete(_) | SetExpr::Merge(_) = *query.body
        {
            return ControlFlow::Break(Error::sql(
                "a statement that writes cannot follow WITH or stand in a query",
            ));
        }
        query.with.iter().flat_map(|with| &with.cte_tables).for_each(|cte| self.declare_columns(&cte.alias));
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        if select.into.is_some() {
            return ControlFlow::Break(Error::sql(
                "write CREATE TABLE ... AS SELECT instead of SELECT ... INTO",
            ));
        }
        for item in &select.projection {
            if let SelectItem::ExprWithAlias { alias, .. } = item {
                self.0.declare_name(alias);
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        if let TableFactor::Table { alias, sample, .. } | TableFactor::Derived { alias, sample, .. } = factor
        {
            alias.iter().for_each(|alias| self.declare_columns(alias));
            // DataFusion would pass over the clause and read every row.
            if sample.is_some() {
                return ControlFlow::Break(Error::unsupported("TABLESAMPLE"));
            }
        }
        flow(open_reader(self.0, factor))
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        if let Expr::BinaryOp { left, op: BinaryOperator::Custom(operator), right } = expr {
            let operands =
                || [left, right].map(|side| Box::new(mem::replace(&mut **side, Expr::value(Value::Null))));
            match operator.as_str() {
                IS_DISTINCT_FROM => {
                    let [left, right] = operands();
                    *expr = Expr::IsDistinctFrom(left, right);
                }
                IS_NOT_DISTINCT_FROM => {
                    let [left, right] = operands();
                    *expr = Expr::IsNotDistinctFrom(left, right);
                }
                _ => {}
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_value(&mut self, value: &mut ValueWithSpan) -> ControlFlow<Error> {
        match &mut value.value {
            Value::Placeholder(name) => return flow(self.0.bind(name)),
            Value::DollarQuotedString(text) => {
                value.value = Value::SingleQuotedString(mem::take(&mut text.value))
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

impl Rewrite<'_> {
    fn declare_columns(&self, alias: &TableAlias) {
        alias.columns.iter().for_each(|column| self.0.declare_name(&column.name));
    }
}
