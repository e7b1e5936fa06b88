//! The columns and constraints that a statement declares. A constraint is enforced or refused, never ignored.

use datafusion::sql::sqlparser::ast::{
    ColumnDef, ColumnOption, Expr, IndexColumn, NullsDistinctOption, TableConstraint,
};

use super::afterwards::check_text;
use crate::bind::binder::Binder;
use crate::catalog::{Column, Key, Table};
use crate::common::{ColumnType, Error, Params, Result};
use crate::syntax::{CreateTable, parse_expression, to_sql};

pub(super) fn declared_table(binder: &Binder, name: String, statement: &CreateTable) -> Result<Table> {
    let mut columns = Vec::new();
    let mut keys = Vec::new();
    for (position, definition) in statement.columns.iter().enumerate() {
        let (column, key) = declared_column(binder, definition)?;
        keys.extend(key.map(|key| Key { columns: vec![position], ..key }));
        columns.push(column);
    }
    let mut table = Table::new(name, columns)?;
    for option in statement.columns.iter().flat_map(|column| &column.options) {
        if let ColumnOption::Check(check) = &option.option {
            table.checks.push(check_text(&check.expr)?);
        }
    }
    for constraint in &statement.constraints {
        let (primary, names) = match constraint {
            TableConstraint::Check(check) if check.enforced != Some(false) => {
                table.checks.push(check_text(&check.expr)?);
                continue;
            }
            TableConstraint::PrimaryKey(key) if key.characteristics.is_none() => (true, &key.columns),
            TableConstraint::Unique(key)
                if key.characteristics.is_none()
                    && key.nulls_distinct != NullsDistinctOption::NotDistinct =>
            {
                (false, &key.columns)
            }
            other => return Err(Error::unsupported(format!("the constraint {other}"))),
        };
        let position = |name: &IndexColumn| match &name.column.expr {
            Expr::Identifier(name) => table.column_position(&name.value).map_err(|error| error.at(name.span)),
            other => Err(Error::sql(format!("a key is made of columns, and {other} is none"))),
        };
        keys.push(Key { primary, columns: names.iter().map(position).collect::<Result<_>>()? });
    }
    if keys.iter().filter(|key| key.primary).count() > 1 {
        return Err(Error::sql(format!("table {} has two primary keys", table.name)));
    }
    let has_interval =
        keys.iter().flat_map(|key| &key.columns).any(|&at| !table.columns[at].data_type.has_one_form());
    Error::refuse(&[("an interval in a key", has_interval)])?;
    let in_primary_key = keys.iter().filter(|key| key.primary).flat_map(|key| &key.columns);
    in_primary_key.for_each(|&position| table.columns[position].nullable = false);
    table.keys = keys;
    Ok(table)
}

/// The key, if the column is one by itself, has no columns yet.
pub(super) fn declared_column(binder: &Binder, definition: &ColumnDef) -> Result<(Column, Option<Key>)> {
    let name = binder.spellings.of(&definition.name);
    let in_column =
        |error: Error| error.without_position().context(format!("column {name}")).at(definition.name.span);
    let mut column =
        Column::new(name.clone(), ColumnType::from_sql(&definition.data_type).map_err(in_column)?);
    let mut key = None;
    for option in &definition.options {
        match &option.option {
            // The table takes it.
            ColumnOption::Check(check) if check.enforced != Some(false) => {}
            ColumnOption::Null => column.nullable = true,
            ColumnOption::NotNull => column.nullable = false,
            ColumnOption::Default(value) => {
                column.default = Some(checked_default(binder, value, &column).map_err(in_column)?)
            }
            ColumnOption::PrimaryKey(constraint) if constraint.characteristics.is_none() => {
                key = Some(Key { primary: true, columns: Vec::new() });
            }
            ColumnOption::Unique(constraint) if constraint.characteristics.is_none() => {
                key.get_or_insert(Key { primary: false, columns: Vec::new() });
            }
            other => return Err(in_column(Error::unsupported(other))),
        }
    }
    Ok((column, key))
}

/// Tries the default as another connection would use it, without this one's macros and parameters.
fn checked_default(binder: &Binder, value: &Expr, column: &Column) -> Result<String> {
    let text = to_sql(value)?;
    let binder = Binder { params: &Params::new(), ..binder.clone() };
    binder.constant(&parse_expression(&text)?)?.cast_to(&column.data_type.to_arrow())?;
    Ok(text)
}
