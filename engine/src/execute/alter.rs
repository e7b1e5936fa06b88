//! `ALTER TABLE`. Only a new type, or a new column with a default, writes any rows.

use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{
    AlterColumnOperation, AlterTable, AlterTableOperation as Operation, DropBehavior, RenameTableNameKind,
};

use super::context::{Context, refuse_clauses};
use super::definition::declared_column;
use super::insert::fill;
use super::outcome::Outcome;
use super::retype::retype;
use super::target::Target;
use super::write::Action;
use crate::catalog::Snapshot;
use crate::common::{Error, Result};
use crate::storage::Written;
use crate::syntax::{select_all, simple_name, table};

pub(super) async fn alter(context: &Context, snapshot: &Snapshot, statement: AlterTable) -> Result<Outcome> {
    let has_options =
        statement.location.is_some() || statement.on_cluster.is_some() || statement.table_type.is_some();
    refuse_clauses("ALTER TABLE", &[("storage or other options", has_options)])?;
    if statement.if_exists && snapshot.find(&simple_name(&statement.name)?.value).is_none() {
        return Ok(Outcome::Done);
    }
    let target = Target::named(context, snapshot, &statement.name)?;
    if let [
        Operation::AlterColumn {
            column_name,
            op: AlterColumnOperation::SetDataType { data_type, using, .. },
        },
    ] = &statement.operations[..]
    {
        return retype(context, snapshot, target, column_name, data_type, using.as_ref()).await;
    }
    let mut altered = target.table.altered()?;
    let mut needs_values = false;
    for operation in &statement.operations {
        match operation {
            Operation::AddColumn { if_not_exists, column_def, column_position: None, .. } => {
                if *if_not_exists && altered.column_position(&column_def.name.value).is_ok() {
                    continue;
                }
                let (column, key) = declared_column(context, column_def)?;
                refuse_clauses("ADD COLUMN", &[("a key", key.is_some())])?;
                needs_values |= column.default.is_some() || !column.nullable;
                altered.add_column(column)?;
            }
            Operation::DropColumn {
                column_names,
                if_exists,
                drop_behavior: None | Some(DropBehavior::Restrict),
                ..
            } => {
                for name in column_names {
                    match altered.column_position(&name.value) {
                        Err(_) if *if_exists => {}
                        position => altered.drop_column(position.map_err(|error| error.at(name.span))?)?,
                    }
                }
            }
            Operation::RenameColumn { old_column_name: old, new_column_name: new } => {
                let position = altered.column_position(&old.value).map_err(|error| error.at(old.span))?;
                altered.rename_column(position, context.parsed.spelling(new))?;
            }
            Operation::RenameTable {
                table_name: RenameTableNameKind::As(name) | RenameTableNameKind::To(name),
            } => {
                altered.name = context.parsed.spelling(simple_name(name)?);
            }
            other => return Err(Error::unsupported(format!("ALTER TABLE ... {other}"))),
        }
    }
    if !needs_values {
        context.transaction.alter(target.scope, &target.table, altered, Written::default())?;
        return Ok(Outcome::Done);
    }
    let only_adds =
        statement.operations.iter().all(|operation| matches!(operation, Operation::AddColumn { .. }));
    refuse_clauses("ADD COLUMN", &[("a default and other changes in one statement", !only_adds)])?;
    let mut write = {
        let planner = context.planner(snapshot);
        let rows = planner.query(select_all(table(statement.name)), None)?;
        let old_columns: Vec<_> = (0..target.table.columns.len()).collect();
        fill(&planner, Target { table: Arc::new(altered.emptied()), ..target.clone() }, rows, &old_columns)?
    };
    write.action = Action::Rewrite;
    write.run(context, None).await.map(|_| Outcome::Done)
}
