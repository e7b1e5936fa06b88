//! Statements. One that changes rows becomes a query, whose rows say what to delete and what to add.
//!
//! So a write gets the same joins, subqueries and optimiser as any query, and `execute` needs only one way to store it.
//! `target` finds the table and converts values for its columns. A change to the catalog alone needs no query.

mod afterwards;
mod alter;
mod apply;
mod catalog_entries;
mod conflicts;
mod conversions;
mod copy;
mod definition;
mod erase;
mod evolve;
mod insert;
mod merge;
mod rejects;
mod restore;
mod retype;
mod schemas;
mod target;
mod update;

use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::sqlparser::ast::{Query, TableFactor};

pub(crate) use target::positions;

use super::binder::Binder;
use super::inputs::Resolved;
use super::plan::{Afterwards, Listing, Output, Plan, Write};
use crate::catalog::Column;
use crate::common::{Error, Result};
use crate::rules::check_subqueries;
use crate::syntax::Statement;

impl Binder<'_> {
    pub fn bind(&self, resolved: &Resolved) -> Result<Plan> {
        // With no rows, a snapshot or a `MERGE` might delete everything.
        if self.findings.new_files() == Some(0) && !matches!(resolved.statement, Statement::CreateTable(_)) {
            self.notice("there is no new file, so nothing was loaded".into());
            return Ok(Plan::NoNewFile { is_apply: matches!(resolved.statement, Statement::Apply(_)) });
        }
        Binder { inputs: &resolved.inputs, ..self.clone() }.statement(&resolved.statement, resolved)
    }

    fn statement(&self, statement: &Statement, resolved: &Resolved) -> Result<Plan> {
        let subject = || {
            self.source(resolved.subject.as_ref().ok_or_else(|| Error::sql("the statement is not resolved"))?)
        };
        let plan = match statement {
            Statement::Query(query) => Plan::Query(self.output(query)?),
            Statement::Describe(query) => Plan::Show(Listing::Fields(self.query(query, None)?.fields()?)),
            Statement::Explain { statement, analyze, verbose } => Plan::Explain {
                plan: Box::new(self.statement(statement, resolved)?),
                analyze: *analyze,
                verbose: *verbose,
            },
            Statement::With(head, write) => {
                self.define(head.with.as_ref(), None)?;
                return self.statement(write, resolved);
            }
            Statement::Returning(write, select) => {
                return self.with_returning(self.statement(write, resolved)?, write, select);
            }
            Statement::Show(what) => Plan::Show(self.show(what)?),
            Statement::Insert(insert) => self.insert(insert)?.into(),
            Statement::Update(update) => self.update(update)?.into(),
            Statement::Delete(delete) => self.delete(delete)?.into(),
            Statement::Merge(merge) => self.merge(merge)?.into(),
            Statement::Truncate(table) => Plan::Truncate(self.target(table)?),
            Statement::Apply(apply) => self.apply(apply, &resolved.rules)?,
            Statement::Withdraw { table, moment } => self.withdraw(table, moment)?,
            Statement::Restore { table, version } => self.restore(table, version)?,
            Statement::Erase { table, condition } => self.erase(table, condition)?,
            Statement::CopyFrom(copy) => self.copy_from(copy, subject()?, &resolved.rules)?.into(),
            Statement::CopyTo { query, file } => {
                let rows = self.output(query)?;
                let (kind, options) = self.copy_options(file)?;
                Plan::CopyTo { rows, kind, options: Box::new(options) }
            }
            Statement::CreateTable(table) => self.create_table(table)?,
            Statement::CreateView(view) if view.is_materialized => {
                self.create_materialized(&view.head, &resolved.sql)?
            }
            Statement::Refresh { view, is_full } => Plan::Refresh {
                view: view.as_ref().map(|name| self.materialized_key(name)).transpose()?,
                is_full: *is_full,
            },
            Statement::CreateView(view) => {
                // It is bound as it will be used, and only its text is kept.
                resolved.subject.iter().try_for_each(|view| self.source(view).map(drop))?;
                self.create_view(&view.head, &resolved.sql)?
            }
            Statement::CreateMacro(definition) => self.create_macro(definition)?,
            Statement::CreateSchema { name, if_not_exists } => self.create_schema(name, *if_not_exists)?,
            Statement::DropSchemas { names, if_exists, cascade } => {
                self.drop_schemas(names, *if_exists, *cascade)?
            }
            Statement::AlterTable { table, if_exists: true, .. }
                if self.snapshot.find(&table.value).is_none() =>
            {
                Plan::Nothing
            }
            Statement::AlterTable { table, operations, .. } => self.alter_table(table, operations)?,
            Statement::Drop { kind, names, if_exists, cascade } => {
                self.drop(kind, names, *if_exists, *cascade)?
            }
            Statement::Control(control) => Plan::Control(*control),
            Statement::Vacuum { retention } => Plan::Vacuum { retention: *retention },
        };
        match &plan {
            Plan::Write(write, _) => check_subqueries(&write.plan)?,
            Plan::Apply(_, events) => check_subqueries(events)?,
            Plan::Retype(retype) => retype.copies.iter().try_for_each(|(.., rows)| check_subqueries(rows))?,
            _ => {}
        }
        self.with_checks(plan)
    }

    /// The rows of a resolved view, and the columns that would store them.
    pub fn stored_view(&self, view: &TableFactor) -> Result<(LogicalPlan, Vec<Column>)> {
        let rows = self.source(view)?;
        check_subqueries(&rows.plan)?;
        let columns = rows.fields()?.iter().map(evolve::column_for).collect::<Result<_>>()?;
        Ok((rows.plan, columns))
    }

    pub fn output(&self, query: &Query) -> Result<Output> {
        let rows = self.query(query, None)?;
        check_subqueries(&rows.plan)?;
        Ok(Output { names: rows.names(), plan: Box::new(rows.plan) })
    }
}

impl From<Write> for Plan {
    fn from(write: Write) -> Self {
        Self::Write(Box::new(write), Afterwards::default())
    }
}
