//! The source of an `APPLY`, and the clauses that speak of its columns.

use std::collections::HashSet;

use datafusion::arrow::datatypes::{DataType, Fields};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, lit, when};
use datafusion::sql::sqlparser::ast::Ident;

use crate::bind::binder::Binder;
use crate::bind::load::Rejects;
use crate::bind::plan::numbered;
use crate::bind::relation::{Relation, project};
use crate::catalog::Column;
use crate::common::{ColumnType, Error, Result, find_field, fold_case};
use crate::rules::coerce_expression;
use crate::syntax::{Clauses, Selection};

pub(super) struct Source {
    plan: LogicalPlan,
    fields: Fields,
    is_snapshot: bool,
    pub sequence: Vec<Expr>,
    pub deletes: Expr,
}

impl Source {
    pub fn new(binder: &Binder, rows: Relation, clauses: &Clauses, date: Option<Expr>) -> Result<Self> {
        let compile = |expr: &_| binder.row_value(expr, &rows.scope(None), "APPLY");
        let is_snapshot = date.is_some();
        let sequence = match date {
            Some(date) => vec![date],
            None => clauses.sequence.iter().map(compile).collect::<Result<_>>()?,
        };
        let deletes = clauses.delete_when.as_ref().map_or(Ok(lit(false)), compile)?;
        if !matches!(deletes.get_type(rows.plan.schema())?, DataType::Boolean | DataType::Null) {
            return Err(Error::sql("APPLY AS DELETE WHEN takes a condition"));
        }
        Ok(Self { fields: rows.fields()?.into(), plan: rows.plan, is_snapshot, sequence, deletes })
    }

    /// The columns that go into the table. The `needed` ones are always among them, and the `unwanted` only by name.
    pub fn stored_fields<'a>(
        &self,
        wanted: &Selection,
        needed: impl Iterator<Item = &'a Ident>,
        unwanted: &HashSet<String>,
    ) -> Result<Fields> {
        let find = |name: &Ident| {
            let known = self.fields.iter().map(|field| field.name().as_str());
            let missing =
                || Error::not_found("column", &name.value, known).context("the source").at(name.span);
            find_field(&self.fields, &name.value).ok_or_else(missing)
        };
        let named = wanted.names.iter().map(find).collect::<Result<Vec<_>>>()?;
        let mut positions = match wanted.only_these {
            true => named,
            false => (0..self.fields.len()).filter(|position| !named.contains(position)).collect(),
        };
        let needed = needed.map(find).collect::<Result<Vec<_>>>()?;
        let left_out: Vec<_> =
            needed.iter().copied().filter(|position| !positions.contains(position)).collect();
        if let Some(&position) = left_out.first().filter(|_| !wanted.only_these) {
            return Err(Error::sql(format!("COLUMNS cannot leave out {}", self.fields[position].name())));
        }
        positions.retain(|at| {
            wanted.only_these
                || needed.contains(at)
                || !unwanted.contains(&fold_case(self.fields[*at].name()))
        });
        positions.splice(0..0, left_out);
        let mut seen = HashSet::new();
        Ok(positions.into_iter().filter(|&at| seen.insert(at)).map(|at| self.fields[at].clone()).collect())
    }

    pub fn sequence_types(&self) -> Result<Vec<ColumnType>> {
        let schema = self.plan.schema();
        let type_of =
            |term: &Expr| ColumnType::from_arrow(&coerce_expression(term.clone(), schema)?.get_type(schema)?);
        self.sequence.iter().map(type_of).collect()
    }

    pub fn into_events<'a>(
        self,
        columns: impl Iterator<Item = &'a Column>,
        stored: &Fields,
    ) -> Result<LogicalPlan> {
        let given = self.plan.schema().columns();
        let value = |column: &Column| {
            let position = find_field(stored, &column.name).and(find_field(&self.fields, &column.name));
            position.map_or(lit(ScalarValue::Null), |position| Expr::Column(given[position].clone()))
        };
        let errors = given.last().filter(|_| given.len() > self.fields.len());
        let mut all: Vec<_> = columns.map(value).collect();
        for steering in self.sequence.into_iter().chain([self.deletes]) {
            // It might fail on the very value that a rule rejects. But a snapshot must know the date of such a row too.
            all.push(match errors.filter(|_| steering.any_column_refs() && !self.is_snapshot) {
                Some(errors) => when(Expr::Column(errors.clone()).is_null(), steering).end()?,
                None => steering,
            });
        }
        let notes = errors.map_or(Vec::new(), |_| Rejects::notes_of(&self.plan));
        project(self.plan, [numbered(all), notes].concat())
    }
}

pub(super) fn column_names<'a>(expressions: impl IntoIterator<Item = &'a Expr>) -> HashSet<String> {
    expressions.into_iter().flat_map(Expr::column_refs).map(|column| column.name.clone()).collect()
}
