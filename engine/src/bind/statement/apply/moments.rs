//! `AS OF`.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, lit};
use datafusion::sql::sqlparser::ast;

use crate::bind::binder::Binder;
use crate::bind::relation::Relation;
use crate::bind::trees::has_subquery;
use crate::catalog::Table;
use crate::common::{ColumnType, Error, OnFailure, Result, TIMESTAMP, cast};

/// That of a table's sequence or versions, if it has any.
pub(super) fn time_type(table: &Table) -> Option<&ColumnType> {
    match &table.history {
        Some(history) => Some(&history.rules.sequence[0].data_type),
        None => table.column_position("valid_from").ok().map(|at| &table.columns[at].data_type),
    }
}

impl Binder<'_> {
    /// A literal, unless it depends on the `rows` or on a query.
    pub(super) fn snapshot_date(
        &self,
        written: Option<&ast::Expr>,
        rows: &Relation,
        known: Option<&ColumnType>,
    ) -> Result<Expr> {
        let Some(written) = written else { return Ok(lit(0_i8)) };
        let date = self.row_value(written, &rows.scope(None), "AS OF")?;
        if date.any_column_refs() || has_subquery(&date) {
            Ok(date)
        } else {
            self.moment(written, known).map(lit)
        }
    }

    /// Unless the table's type is `known`, text is read as a date, a timestamp, or a number too short for either.
    pub(super) fn moment(&self, written: &ast::Expr, known: Option<&ColumnType>) -> Result<ScalarValue> {
        let moment = self.constant(written)?;
        let Some(text) = moment.try_as_str().flatten().map(str::trim) else {
            return if moment.is_null() { Err(Error::data("AS OF is NULL")) } else { Ok(moment) };
        };
        let kind = match text.len() {
            _ if known.is_some_and(|known| !known.to_arrow().is_temporal()) => return Ok(moment),
            ..8 if text.parse::<i64>().is_ok() => DataType::Int64,
            ..=10 => DataType::Date32,
            _ => TIMESTAMP,
        };
        let read =
            cast(&moment.to_array()?, &kind, OnFailure::Error).map_err(|error| error.context("AS OF"))?;
        Ok(ScalarValue::try_from_array(&read, 0)?)
    }
}
