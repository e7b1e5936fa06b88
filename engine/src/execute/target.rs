//! The table that a statement writes to.

use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{
    Assignment, AssignmentTarget, Expr, Ident, ObjectName, TableAlias, TableFactor, Value,
};

use super::context::Context;
use crate::bind::Planner;
use crate::catalog::{Entry, Scope, Snapshot, Table};
use crate::common::{Error, Result, fold_case};
use crate::formats::{self, Targets};
use crate::storage::{ROW_ID, TableSource};
use crate::syntax::{aliased_table, parse_expression, simple_name};

#[derive(Clone)]
pub(super) struct Target {
    pub scope: Scope,
    pub table: Arc<Table>,
    /// As the statement found it, before any change to its columns.
    pub seen: Arc<Table>,
    /// What the statement calls the table.
    pub alias: Ident,
}

impl Target {
    pub fn named(context: &Context, snapshot: &Snapshot, name: &ObjectName) -> Result<Self> {
        let name = simple_name(name)?;
        match snapshot.find(&name.value) {
            Some((scope, Entry::Table(table))) => {
                check_writable(context, scope)?;
                Ok(Self { scope, table: table.clone(), seen: table.clone(), alias: name.clone() })
            }
            Some((_, other)) => {
                Err(Error::sql(format!("{} is a {}, not a table", other.name(), other.kind())))
            }
            None => Err(snapshot.not_found("table", &context.parsed.spelling(name)).at(name.span)),
        }
    }

    pub fn from_factor(context: &Context, snapshot: &Snapshot, factor: &TableFactor) -> Result<Self> {
        let (name, alias) = name_and_alias(factor)?;
        let target = Self::named(context, snapshot, name)?;
        Ok(Self { alias: alias.map_or(target.alias, |alias| alias.name.clone()), ..target })
    }

    /// The table as an item of `FROM`, with its row ids.
    pub fn with_row_ids(&self, context: &Context, planner: &Planner) -> TableFactor {
        let source = TableSource::new(context.transaction.store().clone(), self.table.clone()).with_row_ids();
        planner.add_relation(Arc::new(source), &[], None, self.alias.clone())
    }

    pub fn row_id(&self) -> Expr {
        self.qualified(ROW_ID.into())
    }

    pub fn current_value(&self, position: usize) -> Expr {
        self.qualified(fold_case(&self.table.columns[position].name))
    }

    fn qualified(&self, column: String) -> Expr {
        Expr::CompoundIdentifier(vec![self.alias.clone(), Ident::with_quote('"', column)])
    }

    pub fn default_value(&self, position: usize) -> Result<Expr> {
        self.table.columns[position].default.as_deref().map_or(Ok(Expr::value(Value::Null)), parse_expression)
    }

    /// Replaces the keyword `DEFAULT`.
    pub fn or_default(&self, position: usize, value: Expr) -> Result<Expr> {
        match &value {
            Expr::Identifier(word) if word.quote_style.is_none() && word.value == "default" => {
                self.default_value(position)
            }
            _ => Ok(value),
        }
    }

    /// The positions of a list of columns, or of all columns if it is empty.
    pub fn positions<'a>(&self, names: impl IntoIterator<Item = &'a ObjectName>) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        for name in names {
            let name = match &name.0[..] {
                [table, column] if table.as_ident().is_some_and(|table| table.value == self.alias.value) => {
                    &ObjectName(vec![column.clone()])
                }
                _ => name,
            };
            let name = simple_name(name)?;
            let position = self.table.column_position(&name.value).map_err(|error| error.at(name.span))?;
            if positions.contains(&position) {
                return Err(Error::sql(format!(
                    "column {} is given twice",
                    self.table.columns[position].name
                )));
            }
            positions.push(position);
        }
        Ok(if positions.is_empty() { (0..self.table.columns.len()).collect() } else { positions })
    }

    pub fn positions_of(&self, names: &[String]) -> Result<Vec<usize>> {
        self.positions(&names.iter().map(|name| Ident::new(name).into()).collect::<Vec<_>>())
    }

    /// For a file whose columns go to those of the same names.
    pub fn by_name(&self, evolves: bool) -> Targets {
        Targets::named(self.table.columns.iter().map(|column| formats::Target::of(column, evolves)))
    }

    pub fn by_position(&self, positions: &[usize]) -> Targets {
        let by_position =
            positions.iter().map(|&at| formats::Target::of(&self.table.columns[at], false)).collect();
        Targets { by_position, ..Targets::default() }
    }

    pub fn check_width(&self, columns: usize, values: usize) -> Result<()> {
        if columns == values {
            return Ok(());
        }
        Err(Error::sql(format!("{values} values cannot fill {columns} columns of table {}", self.table.name)))
    }

    /// For each column, the value that `SET` gives it, if any.
    pub fn assigned_values(&self, assignments: Vec<Assignment>) -> Result<Vec<Option<Expr>>> {
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for assignment in assignments {
            match (assignment.target, assignment.value) {
                (AssignmentTarget::ColumnName(name), value) => {
                    names.push(name);
                    values.push(value);
                }
                (AssignmentTarget::Tuple(columns), Expr::Tuple(row)) => {
                    self.check_width(columns.len(), row.len())?;
                    names.extend(columns);
                    values.extend(row);
                }
                _ => return Err(Error::unsupported("setting several columns from one expression")),
            }
        }
        let mut assigned = vec![None; self.table.columns.len()];
        for (position, value) in self.positions(&names)?.into_iter().zip(values) {
            assigned[position] = Some(self.or_default(position, value)?);
        }
        Ok(assigned)
    }
}

pub(super) fn check_writable(context: &Context, scope: Scope) -> Result<()> {
    if scope == Scope::Stored { context.transaction.store().check_writable() } else { Ok(()) }
}

pub(super) fn name_and_alias(factor: &TableFactor) -> Result<(&ObjectName, Option<&TableAlias>)> {
    match factor {
        TableFactor::Table { name, alias, .. }
            if alias.as_ref().is_none_or(|alias| alias.columns.is_empty() && alias.at.is_none())
                && *factor == aliased_table(name.clone(), alias.clone()) =>
        {
            Ok((name, alias.as_ref()))
        }
        other => Err(Error::sql(format!("expected the name of a table to change, found {other}"))),
    }
}

/// A name for a computed column that no user's column has.
pub(super) fn value_name(position: usize) -> String {
    format!("VALUE {position}")
}
