//! `ALTER TABLE ... ALTER COLUMN ... TYPE`.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType as ArrowType;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, cast};
use datafusion::sql::sqlparser::ast::{self, DataType, Ident};

use super::afterwards::change_in_checks;
use crate::bind::binder::Binder;
use crate::bind::plan::{Plan, Retype, Target, numbered};
use crate::bind::relation::{Relation, project, settle};
use crate::catalog::{Column, Subtable, Table};
use crate::common::{ColumnType, Error, Result};

impl Binder<'_> {
    pub(super) fn retype(
        &self,
        target: Target,
        name: &Ident,
        declared: &DataType,
        using: Option<&ast::Expr>,
    ) -> Result<Plan> {
        let seen = &target.seen;
        let position = seen.column_position(&name.value).map_err(|error| error.at(name.span))?;
        let old = &seen.columns[position];
        let column = Column {
            data_type: ColumnType::from_sql(declared)?,
            is_guessed: false,
            is_respelt: false,
            ..old.clone()
        };
        let mut altered = seen.altered()?;
        change_in_checks(&mut altered, position, None)?;
        altered.columns[position] = column.clone();
        if using.is_none() && column.data_type == old.data_type {
            return Ok(Plan::Alter(Target { table: Arc::new(altered), ..target }));
        } else if using.is_none() {
            check_is_faithful(old, &column.data_type)?;
        }
        let table = Arc::new(altered.emptied());
        let mut parts = vec![(Subtable::Rows, seen.clone(), table.clone())];
        let rules = table.history.as_ref().map(|history| &history.rules);
        if let Some(rules) = rules {
            if rules.is_bookkeeping(old)
                || rules.sequence.iter().any(|term| term.column.as_ref() == Some(&old.stored_as))
            {
                return Err(Error::sql(format!(
                    "APPLY orders the history by column {}, so its type must stay",
                    old.name
                )));
            }
            let hidden = [Subtable::Events, Subtable::Snapshots, Subtable::Retired];
            parts.extend(
                hidden
                    .map(|it| (it, Arc::new(seen.subtable(it, rules)), Arc::new(table.subtable(it, rules)))),
            );
        }
        let identifies =
            rules.is_some_and(|rules| rules.keys.iter().chain(&rules.scope).any(|key| *key == old.stored_as));
        let kind = column.data_type.to_arrow();
        let is_in_key = seen.keys.iter().any(|key| key.columns.contains(&position));
        if identifies && (kind.is_floating() || kind.is_nested())
            || (identifies || is_in_key) && !column.data_type.has_one_form()
        {
            return Err(Error::sql(format!(
                "column {} identifies rows, which a {} cannot",
                old.name, column.data_type
            )));
        }

        let mut copies = Vec::new();
        let mut pairs = Vec::new();
        for (subtable, from, into) in parts {
            let rows = self.stored_rows(&from, &Ident::new(&seen.name), None)?;
            let mut values: Vec<_> = rows.columns.iter().map(|column| column.value.clone()).collect();
            if let Some(at) = position_in(&from, old) {
                let before = values[at].clone();
                values[at] = self.converted(before.clone(), using, &rows)?;
                if identifies && subtable != Subtable::Snapshots {
                    pairs.push(project(
                        rows.plan.clone(),
                        numbered([before, cast(values[at].clone(), kind.clone())]),
                    )?);
                }
            }
            copies.push((subtable, into, project(rows.plan, numbered(values))?));
        }
        let identities = union(pairs)?.map(|pairs| (column.name, Box::new(pairs)));
        Ok(Plan::Retype(Retype { target: Target { table, ..target }, copies, identities }))
    }

    fn converted(&self, old: Expr, using: Option<&ast::Expr>, rows: &Relation) -> Result<Expr> {
        using.map_or(Ok(old), |using| self.row_value(using, &rows.scope(None), "USING"))
    }
}

fn position_in(table: &Table, column: &Column) -> Option<usize> {
    table.columns.iter().position(|other| other.stored_as == column.stored_as)
}

fn union(plans: Vec<LogicalPlan>) -> Result<Option<LogicalPlan>> {
    let mut plans = plans.into_iter();
    let add = |all, next| settle(LogicalPlanBuilder::from(all).union(next)?.build()?);
    plans.next().map(|first| plans.try_fold(first, add)).transpose()
}

/// Without `USING`, a value must mean in the new type what it meant in the old.
fn check_is_faithful(old: &Column, new: &ColumnType) -> Result<()> {
    let name = &old.name;
    let from = old.data_type.to_open_arrow();
    let to = new.to_arrow();
    if old.is_respelt && to.is_string() {
        return Err(Error::data(format!(
            "column {name} was read as {}, and its files wrote some values otherwise than that shows them, so the text \
             would not match theirs; load them anew into a table with a {new} column, or say with USING what the text is",
            old.data_type
        )));
    }
    let is_alike = |test: fn(&ArrowType) -> bool| test(&from) && test(&to);
    if from.is_null()
        || from.is_string()
        || to.is_string()
        || [ArrowType::is_numeric, ArrowType::is_temporal, ArrowType::is_nested].into_iter().any(is_alike)
    {
        return Ok(());
    }
    Err(Error::sql(format!(
        "column {name} is a {}; USING must say what a value becomes as a {new}",
        old.data_type
    )))
}
