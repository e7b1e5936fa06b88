//! The table that a statement writes to, and the columns that it names there.

use std::sync::Arc;

use datafusion::common::{ScalarValue, TableReference};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, lit};
use datafusion::sql::sqlparser::ast::{self, Ident, ObjectName};

use crate::bind::binder::Binder;
use crate::bind::plan::Target;
use crate::bind::relation::Relation;
use crate::bind::scope::{Scope, unique_qualifier};
use crate::catalog::{Entry, Table};
use crate::common::{Error, Result, SourceTable, fold_case, qualifies};
use crate::storage::TableSource;
use crate::syntax::{Assignment, parse_expression, simple_name};

impl Binder<'_> {
    pub fn target(&self, name: &Ident) -> Result<Target> {
        match self.snapshot.find(&name.value) {
            Some((persistence, Entry::Table(table))) if table.view.is_none() => {
                Ok(Target { persistence, table: table.clone(), seen: table.clone() })
            }
            Some((_, Entry::Table(view))) => Err(Error::sql(format!(
                "{} is a materialized view, not a table; change the tables that it reads, and REFRESH it",
                view.name
            ))),
            Some((_, other)) => {
                Err(Error::sql(format!("{} is a {}, not a table", other.name(), other.kind())))
            }
            None => Err(self.snapshot.not_found("table", &self.spellings.of(name)).at(name.span)),
        }
    }

    /// A table's rows, with their ids in the plan.
    pub(super) fn stored_rows(
        &self,
        table: &Arc<Table>,
        alias: &Ident,
        beside: Option<&Scope>,
    ) -> Result<Relation> {
        let source = TableSource::new(self.store.clone(), table.clone()).with_row_ids();
        let scan = LogicalPlanBuilder::scan(
            TableReference::bare("TARGET"),
            provider_as_source(Arc::new(SourceTable(Arc::new(source)))),
            None,
        )?;
        let rows = Relation::named(scan.build()?, table.columns.iter().map(|column| column.name.clone()));
        let alias = fold_case(&alias.value);
        Ok(rows.qualified(unique_qualifier(&alias, beside))?.known_as(Some(&alias)))
    }

    pub(super) fn default_value(&self, table: &Table, position: usize) -> Result<Expr> {
        let default = table.columns[position].default.as_deref();
        default.map_or(Ok(lit(ScalarValue::Null)), |text| self.standalone(&parse_expression(text)?))
    }

    /// A value for the column at `position`, which may be the word `DEFAULT`.
    pub(super) fn value_for(
        &self,
        table: &Table,
        position: usize,
        value: &ast::Expr,
        scope: &Scope,
    ) -> Result<Expr> {
        if matches!(value, ast::Expr::Identifier(word) if word.quote_style.is_none() && word.value == "default")
        {
            return self.default_value(table, position);
        }
        let given = self.column(value, scope)?;
        self.value_into(&given, scope.schema, &table.columns[position])
    }

    /// The values that `SET` gives, and the old ones of `rows` in the other columns.
    pub(super) fn assigned_row(
        &self,
        table: &Table,
        rows: &Relation,
        assignments: &[Assignment],
        scope: &Scope,
    ) -> Result<Vec<Expr>> {
        let mut row: Vec<_> = rows.columns.iter().map(|column| column.value.clone()).collect();
        let names = assignments.iter().map(|assignment| &assignment.column);
        for (position, assignment) in
            positions(table, rows.columns[0].table.as_deref(), names)?.into_iter().zip(assignments)
        {
            row[position] = self.value_for(table, position, &assignment.value, scope)?;
        }
        Ok(row)
    }
}

/// Of a list of columns, or of all columns if it is empty. `alias` may qualify them.
pub(crate) fn positions<'a>(
    table: &Table,
    alias: Option<&str>,
    names: impl IntoIterator<Item = &'a ObjectName>,
) -> Result<Vec<usize>> {
    let mut positions = Vec::new();
    for name in names {
        let name = match &name.0[..] {
            [qualifier, column]
                if qualifier.as_ident().zip(alias).is_some_and(|(it, alias)| qualifies(&it.value, alias)) =>
            {
                &ObjectName(vec![column.clone()])
            }
            _ => name,
        };
        let name = simple_name(name)?;
        let position = table.column_position(&name.value).map_err(|error| error.at(name.span))?;
        if positions.contains(&position) {
            return Err(Error::sql(format!("column {} is given twice", table.columns[position].name)));
        }
        positions.push(position);
    }
    Ok(if positions.is_empty() { (0..table.columns.len()).collect() } else { positions })
}

pub(super) fn positions_of(table: &Table, names: &[String]) -> Result<Vec<usize>> {
    positions(table, None, &names.iter().map(|name| Ident::new(name).into()).collect::<Vec<_>>())
}

pub(super) fn check_width(table: &Table, columns: usize, values: usize) -> Result<()> {
    if columns == values {
        return Ok(());
    }
    Err(Error::sql(format!("{values} values cannot fill {columns} columns of table {}", table.name)))
}
