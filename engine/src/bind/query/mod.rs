//! Queries. `select` applies the clauses of one `SELECT` in their order, and each of the other files binds one of them.
//!
//! Each step gives a `Relation`: a plan, and the columns that SQL may name in it. The two are kept apart, so that a name's meaning
//! never depends on what DataFusion calls a column.

mod asof;
mod filtering;
mod from;
mod grouping;
mod joins;
mod ordering;
mod pivots;
mod select;
mod select_list;
mod set_operations;
mod summarize;
mod temporal;
mod unnest;
mod valid_time;
mod values;
mod windows;
mod with;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::logical_expr::{LogicalPlanBuilder, cast, lit};
use datafusion::sql::sqlparser::ast::{self, LimitClause, Query, SetExpr};

pub(crate) use pivots::MAX_PIVOTED;
pub(super) use windows::compute_windows;

use super::binder::Binder;
use super::relation::{Relation, settle};
use super::scope::{Scope, unique_qualifier};
use super::trees::has_subquery;
use crate::common::{Error, Result};
use crate::syntax::select_from;

impl Binder<'_> {
    pub(super) fn query(&self, query: &Query, outer: Option<&Scope>) -> Result<Relation> {
        self.define(query.with.as_ref(), outer)?;
        match &*query.body {
            SetExpr::Select(select) => {
                let rows = self.select(
                    self.from(None, &select.from, outer)?,
                    select,
                    query.order_by.as_ref(),
                    outer,
                )?;
                self.limit(rows, query.limit_clause.as_ref(), outer)
            }
            body => self.sort_and_limit(self.body(body, outer)?, query, outer),
        }
    }

    fn body(&self, body: &SetExpr, outer: Option<&Scope>) -> Result<Relation> {
        match body {
            SetExpr::Select(select) => {
                self.select(self.from(None, &select.from, outer)?, select, None, outer)
            }
            SetExpr::Query(query) => self.query(query, outer),
            SetExpr::Values(values) => self.values(values, outer),
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                self.set_operation(self.body(left, outer)?, *op, *set_quantifier, self.body(right, outer)?)
            }
            other => Err(Error::unsupported(other)),
        }
    }

    /// For a body that is no `SELECT`. Its `ORDER BY` sees only the columns of the result.
    pub(super) fn sort_and_limit(
        &self,
        mut rows: Relation,
        query: &Query,
        outer: Option<&Scope>,
    ) -> Result<Relation> {
        if let Some(order) = &query.order_by {
            let result = rows.qualified(unique_qualifier("RESULT", outer))?;
            rows = self.select(result, &select_from(Vec::new()), Some(order), outer)?;
        }
        self.limit(rows, query.limit_clause.as_ref(), outer)
    }

    fn limit(&self, rows: Relation, clause: Option<&LimitClause>, outer: Option<&Scope>) -> Result<Relation> {
        let (offset, limit) = match clause {
            None => return Ok(rows),
            Some(LimitClause::LimitOffset { limit, offset, .. }) => {
                (offset.as_ref().map(|it| &it.value), limit.as_ref())
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(offset), Some(limit)),
        };
        let nothing = DFSchema::empty();
        let count = |expr: &ast::Expr| {
            let count = self.row_value(expr, &Scope::new(&[], &nothing, outer), "LIMIT")?;
            Error::refuse(&[("a subquery in LIMIT or OFFSET", has_subquery(&count))])?;
            // As a parameter of the command line is.
            let is_text = count.as_literal().is_some_and(|it| it.data_type().is_string());
            Ok::<_, Error>(if is_text { lit(self.computed(cast(count, DataType::Int64))?) } else { count })
        };
        let cut = LogicalPlanBuilder::from(rows.plan)
            .limit_by_expr(offset.map(count).transpose()?, limit.map(count).transpose()?)?;
        Ok(Relation { plan: settle(cut.build()?)?, ..rows })
    }
}
