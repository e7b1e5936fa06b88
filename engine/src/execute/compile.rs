//! Turning a statement that writes into the query that computes its change.

use datafusion::sql::sqlparser::ast::Statement;

use super::context::Context;
use super::write::Write;
use super::{create, delete, insert, merge, update};
use crate::catalog::Snapshot;
use crate::common::{Error, Result};

/// `None` if there is nothing to do.
pub(super) fn compile_write(
    context: &Context,
    snapshot: &Snapshot,
    statement: Statement,
) -> Result<Option<Write>> {
    match statement {
        Statement::CreateTable(table) => create::table(context, snapshot, table),
        Statement::Insert(insert) => insert::compile(context, snapshot, insert).map(Some),
        Statement::Update(update) => update::compile(context, snapshot, update).map(Some),
        Statement::Delete(delete) => delete::compile(context, snapshot, delete).map(Some),
        Statement::Merge(merge) => merge::compile(context, snapshot, merge).map(Some),
        other => {
            let text = other.to_string();
            Err(Error::unsupported(format!("the statement {}", text.chars().take(60).collect::<String>())))
        }
    }
}
