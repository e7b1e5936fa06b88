//! The columns and constraints that a statement declares. A constraint is enforced or refused, never ignored.

use datafusion::sql::sqlparser::ast::{
    ColumnDef, ColumnOption, CreateTable, Expr, IndexColumn, NullsDistinctOption, TableConstraint,
};

use super::context::Context;
use crate::bind::Planner;
use crate::catalog::{Column, Key, Snapshot, Table};
use crate::common::{ColumnType, Error, Params, Result};
use crate::syntax::parse_expression;

pub(super) fn declared_table(context: &Context, name: String, statement: &CreateTable) -> Result<Table> {
    let (mut columns, mut keys) = (Vec::new(), Vec::new());
    for (position, definition) in statement.columns.iter().enumerate() {
        let (column, key) = declared_column(context, definition)?;
        keys.extend(key.map(|key| Key { columns: vec![position], ..key }));
        columns.push(column);
    }
    let mut table = Table::new(name, columns)?;
    for constraint in &statement.constraints {
        let (primary, names) = match constraint {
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
    let in_primary_key = keys.iter().filter(|key| key.primary).flat_map(|key| &key.columns);
    in_primary_key.for_each(|&position| table.columns[position].nullable = false);
    table.keys = keys;
    Ok(table)
}

/// The key, if the column is one by itself, has no columns yet.
pub(super) fn declared_column(context: &Context, definition: &ColumnDef) -> Result<(Column, Option<Key>)> {
    let name = context.parsed.spelling(&definition.name);
    let in_column =
        |error: Error| error.without_position().context(format!("column {name}")).at(definition.name.span);
    let mut column =
        Column::new(name.clone(), ColumnType::from_sql(&definition.data_type).map_err(in_column)?);
    let mut key = None;
    for option in &definition.options {
        match &option.option {
            ColumnOption::Null => column.nullable = true,
            ColumnOption::NotNull => column.nullable = false,
            ColumnOption::Default(value) => {
                column.default = Some(checked_default(context, value, &column).map_err(in_column)?)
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
fn checked_default(context: &Context, value: &Expr, column: &Column) -> Result<String> {
    let (text, nothing, no_params) = (value.to_string(), Snapshot::default(), Params::new());
    let planner = Planner::new(
        &context.session,
        context.transaction.store(),
        &nothing,
        &context.parsed,
        &no_params,
        &context.findings,
    );
    planner.constant(parse_expression(&text)?)?.cast_to(&column.data_type.to_arrow())?;
    Ok(text)
}
