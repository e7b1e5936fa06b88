//! `ALTER TABLE`. Only a new type, or a new column with a default, writes any rows.

use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{
    AlterColumnOperation, AlterTableOperation as Operation, ColumnOption, DropBehavior, Ident,
    RenameTableNameKind,
};

use super::afterwards::change_in_checks;
use super::definition::declared_column;
use crate::bind::binder::Binder;
use crate::bind::plan::{Action, Plan, Target, Write};
use crate::common::{Error, Result};
use crate::syntax::full_name;

impl Binder<'_> {
    pub(super) fn alter_table(&self, name: &Ident, operations: &[Operation]) -> Result<Plan> {
        let target = self.target(name)?;
        if let [
            Operation::AlterColumn {
                column_name,
                op: AlterColumnOperation::SetDataType { data_type, using, .. },
            },
        ] = operations
        {
            return self.retype(target, column_name, data_type, using.as_ref());
        }
        let mut altered = target.table.altered()?;
        let mut needs_values = false;
        for operation in operations {
            match operation {
                Operation::AddColumn { if_not_exists, column_def, column_position: None, .. } => {
                    if *if_not_exists && altered.column_position(&column_def.name.value).is_ok() {
                        continue;
                    }
                    let (column, key) = declared_column(self, column_def)?;
                    let has_check =
                        column_def.options.iter().any(|it| matches!(it.option, ColumnOption::Check(_)));
                    Error::refuse(&[("ADD COLUMN with a key or a CHECK", key.is_some() || has_check)])?;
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
                            position => {
                                let position = position.map_err(|error| error.at(name.span))?;
                                change_in_checks(&mut altered, position, None)?;
                                altered.drop_column(position)?
                            }
                        }
                    }
                }
                Operation::RenameColumn { old_column_name: old, new_column_name: new } => {
                    let position = altered.column_position(&old.value).map_err(|error| error.at(old.span))?;
                    change_in_checks(&mut altered, position, Some(&new.value))?;
                    altered.rename_column(position, self.spellings.of(new))?;
                }
                Operation::RenameTable {
                    table_name: RenameTableNameKind::As(name) | RenameTableNameKind::To(name),
                } => {
                    altered.name = self.renamed(target.persistence, &altered.name, &full_name(name)?)?;
                }
                other => return Err(Error::unsupported(format!("ALTER TABLE ... {other}"))),
            }
        }

        if !needs_values {
            return Ok(Plan::Alter(Target { table: Arc::new(altered), ..target }));
        }
        let only_adds = operations.iter().all(|operation| matches!(operation, Operation::AddColumn { .. }));
        Error::refuse(&[("ADD COLUMN with a default and other changes in one statement", !only_adds)])?;
        let rows = self.stored_rows(&target.table, name, None)?;
        let old_columns: Vec<_> = (0..target.table.columns.len()).collect();
        let write = self.fill(Target { table: Arc::new(altered.emptied()), ..target }, rows, &old_columns)?;
        Ok(Write { action: Action::Rewrite, ..write }.into())
    }
}
