//! `INSERT`.

use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::sql::sqlparser::ast::{Ident, Query, SetExpr, Values};

use super::evolve::evolved_for_inserts;
use super::target::{check_width, positions, positions_of};
use crate::bind::binder::Binder;
use crate::bind::plan::{Action, Plan, Target, Write, numbered};
use crate::bind::relation::{Relation, project};
use crate::bind::scope::Scope;
use crate::bind::trees::{forbid, is_computed_over_rows};
use crate::catalog::Table;
use crate::common::{Error, Result, find_field, fold_case};
use crate::functions::round_quotients_for;
use crate::syntax::{Insert, simple_name};

impl Binder<'_> {
    pub(super) fn insert(&self, insert: &Insert) -> Result<Write> {
        let (target, rows, positions) = self.inserted_rows(insert)?;
        let write = self.fill(target, rows, &positions)?;
        match &insert.on_conflict {
            Some(clause) => self.upsert(write, &positions, &insert.alias, clause),
            None => Ok(write),
        }
    }

    /// With the positions of the columns that they fill.
    fn inserted_rows(&self, insert: &Insert) -> Result<(Target, Relation, Vec<usize>)> {
        let mut target = self.target(&insert.table)?;
        let Some(query) = &insert.source else {
            return Ok((
                target,
                Relation::new(LogicalPlanBuilder::empty(true).build()?, Vec::new()),
                Vec::new(),
            ));
        };
        if !insert.by_name && !insert.evolves {
            let positions = positions(&target.table, Some(&insert.table.value), &insert.columns)?;
            let rows = match &*query.body {
                SetExpr::Values(values) => self.inserted_values(query, values, &target.table, &positions)?,
                _ => self.query(query, None)?,
            };
            return Ok((target, rows, positions));
        }
        let has_no_names = !insert.by_name && insert.columns.is_empty();
        Error::refuse(&[(
            "INSERT with SCHEMA EVOLUTION but neither BY NAME nor a column list",
            has_no_names,
        )])?;
        let mut rows = self.query(query, None)?;
        if !insert.by_name {
            check_width(&target.table, insert.columns.len(), rows.columns.len())?;
            for (column, name) in rows.columns.iter_mut().zip(&insert.columns) {
                column.rename(self.spellings.of(simple_name(name)?));
            }
        }
        let from_file = rows.columns.iter().any(|column| column.origin.is_some());
        if insert.by_name && from_file && !insert.evolves {
            self.tell_of_absent(&target.table, |column| {
                rows.columns.iter().all(|given| given.name != fold_case(&column.name))
            });
        } else if insert.evolves {
            let fields = rows.fields()?;
            target.table = Arc::new(evolved_for_inserts(&target.seen, &fields)?);
            self.tell_of_changes(&target.seen, &target.table);
            let fields = fields.into();
            self.tell_of_absent(&target.table, |column| {
                insert.by_name && find_field(&fields, &column.name).is_none()
            });
        }
        let positions = positions_of(&target.table, &rows.names())?;
        Ok((target, rows, positions))
    }

    /// Adds a plan's rows to a table, by the names of their columns.
    pub fn append(&self, table: &str, rows: LogicalPlan) -> Result<Plan> {
        let target = self.target(&Ident::new(table))?;
        let names: Vec<_> = rows.schema().fields().iter().map(|field| field.name().clone()).collect();
        let positions = positions_of(&target.table, &names)?;
        self.with_checks(self.fill(target, Relation::named(rows, names), &positions)?.into())
    }

    fn inserted_values(
        &self,
        query: &Query,
        values: &Values,
        table: &Table,
        positions: &[usize],
    ) -> Result<Relation> {
        self.define(query.with.as_ref(), None)?;
        let nothing = DFSchema::empty();
        let scope = Scope::new(&[], &nothing, None);
        let mut rows = Vec::new();
        for row in &values.rows {
            check_width(table, positions.len(), row.len())?;
            let row = row
                .iter()
                .zip(positions)
                .map(|(value, &position)| self.value_for(table, position, value, &scope));
            rows.push(row.collect::<Result<Vec<_>>>()?);
        }
        rows.iter().flatten().try_for_each(|value| forbid(value, is_computed_over_rows, "VALUES"))?;
        let types = positions.iter().map(|&position| table.columns[position].data_type.to_arrow()).collect();
        self.sort_and_limit(self.typed_values(rows, types)?, query, None)
    }

    pub(super) fn fill(&self, target: Target, rows: Relation, positions: &[usize]) -> Result<Write> {
        check_width(&target.table, positions.len(), rows.columns.len())?;
        let values = self.whole_row(&target.table, &rows, positions)?;
        let types = positions.iter().map(|&position| target.table.columns[position].data_type.to_arrow());
        let plan = project(round_quotients_for(rows.plan, types)?, values)?;
        Ok(Write { target, action: Action::Insert, plan, rejects: None })
    }

    /// The columns of `rows` at `positions`, and defaults in the others.
    pub(super) fn whole_row(&self, table: &Table, rows: &Relation, positions: &[usize]) -> Result<Vec<Expr>> {
        let value = |position: usize| match positions.iter().position(|&filled| filled == position) {
            Some(index) => {
                self.value_into(&rows.columns[index], rows.plan.schema(), &table.columns[position])
            }
            None => self.default_value(table, position),
        };
        Ok(numbered((0..table.columns.len()).map(value).collect::<Result<Vec<_>>>()?))
    }
}
