//! `VALUES`.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::Values;

use crate::bind::binder::Binder;
use crate::bind::relation::{Relation, settle};
use crate::bind::scope::Scope;
use crate::common::{Error, Result};
use crate::functions::merge;

impl Binder<'_> {
    /// Each column gets the type in which its values meet.
    pub(super) fn values(&self, values: &Values, outer: Option<&Scope>) -> Result<Relation> {
        let nothing = DFSchema::empty();
        let scope = Scope::new(&[], &nothing, outer);
        let width = values.rows.first().map_or(0, |row| row.len());
        let mut rows = Vec::new();
        for row in &values.rows {
            if row.len() != width {
                let message = format!("a row of VALUES has {} values, and the first has {width}", row.len());
                return Err(Error::sql(message).at(row.opening_token.0.span));
            }
            rows.push(
                row.iter()
                    .map(|value| self.row_value(value, &scope, "VALUES"))
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        for column in 0..width {
            merge(rows.iter_mut().map(|row| &mut row[column]).collect(), &nothing)?;
        }
        numbered_columns(LogicalPlanBuilder::values(rows)?)
    }

    /// Each value is cast to its column's type by itself, and not first to one that the whole list has in common.
    pub(in crate::bind) fn typed_values(
        &self,
        rows: Vec<Vec<Expr>>,
        types: Vec<DataType>,
    ) -> Result<Relation> {
        let fields = types
            .into_iter()
            .enumerate()
            .map(|(position, kind)| Field::new(position.to_string(), kind, true));
        let schema = Arc::new(DFSchema::try_from(Schema::new(fields.collect::<Vec<_>>()))?);
        numbered_columns(LogicalPlanBuilder::values_with_schema(rows, &schema)?)
    }
}

fn numbered_columns(values: LogicalPlanBuilder) -> Result<Relation> {
    let plan = settle(values.build()?)?;
    let names: Vec<_> = plan.schema().fields().iter().map(|field| field.name().clone()).collect();
    Ok(Relation::named(plan, names))
}
