//! `FOR VALID_TIME AS OF`: a condition of the table's join, or else a filter.

use datafusion::common::DFSchema;
use datafusion::logical_expr::Expr;
use datafusion::sql::sqlparser::ast::{self, BinaryOperator, Spanned, TableFactor};

use super::from::Place;
use crate::bind::binder::Binder;
use crate::bind::period::Period;
use crate::bind::relation::{Relation, filter};
use crate::bind::scope::Scope;
use crate::common::{Error, Result};
use crate::rules::coerce_expression;
use crate::syntax::as_valid_at;

const CLAUSE: &str = "FOR VALID_TIME";

impl Binder<'_> {
    /// The whole history, and the condition for its join with `left`. `None` if the item has no moment, or one that
    /// reaches further to the left.
    pub(super) fn history_beside(
        &self,
        left: &Relation,
        item: &TableFactor,
        place: Place,
    ) -> Result<Option<(Relation, Expr)>> {
        let Some((history, written)) = as_valid_at(item) else { return Ok(None) };
        let Ok(moment) = self.row_value(written, &left.scope(place.outer), CLAUSE) else { return Ok(None) };
        let rows = self.table(history, Place { left: Some(&left.scope(place.around())), ..place })?;
        let schema = left.plan.schema().join(rows.plan.schema())?;
        let in_force = self.in_force(&rows, moment, &schema).map_err(|error| error.at(written.span()))?;
        Ok(Some((rows, in_force)))
    }

    pub(super) fn history_alone(
        &self,
        history: &TableFactor,
        written: &ast::Expr,
        place: Place,
    ) -> Result<Relation> {
        let rows = self.table(history, place)?;
        let moment = self.row_value(written, &Scope::new(&[], &DFSchema::empty(), place.around()), CLAUSE)?;
        let in_force =
            self.in_force(&rows, moment, rows.plan.schema()).map_err(|error| error.at(written.span()))?;
        Ok(Relation { plan: place.marked_if_lateral(filter(rows.plan, in_force)?)?, ..rows })
    }

    fn in_force(&self, rows: &Relation, moment: Expr, schema: &DFSchema) -> Result<Expr> {
        Error::refuse(&[("a random moment", moment.is_volatile())])?;
        let Period { from, to, .. } = Period::of(rows, CLAUSE)?;
        let has_begun = self.binary(from, &BinaryOperator::LtEq, moment.clone(), schema)?;
        let in_force = has_begun.and(self.binary(moment, &BinaryOperator::Lt, to, schema)?);
        Ok(coerce_expression(in_force, schema)?)
    }
}
