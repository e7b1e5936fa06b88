//! Running one statement within a transaction.
//!
//! A statement that writes compiles to a query, whose rows say what to delete and what to add.
//! DataFusion's own `UPDATE` and `DELETE` are never used: they lose any condition that is not a plain filter.

mod create;
mod delete;
mod drop;
mod insert;
mod merge;
mod query;
mod show;
mod target;
mod update;
mod write;

use std::sync::Arc;

use datafusion::execution::SessionState;
use datafusion::sql::sqlparser::ast::{ObjectName, Statement};

pub(crate) use query::Query;

use crate::dialect::{Parsed, Planner};
use crate::error::{Error, Result};
use crate::params::Params;
use crate::storage::{Snapshot, Transaction};
use write::Write;

/// What a statement runs with.
pub(crate) struct Context {
    pub session: SessionState,
    pub transaction: Arc<Transaction>,
    pub parsed: Parsed,
    pub params: Params,
}

pub(crate) enum Outcome {
    /// A query that is planned, and has not started.
    Query(Query),
    /// The number of rows written or deleted.
    Changed(u64),
    Done,
}

impl Context {
    fn planner<'a>(&'a self, snapshot: &'a Snapshot) -> Planner<'a> {
        Planner::new(&self.session, self.transaction.store(), snapshot, &self.parsed, &self.params)
    }
}

pub(crate) async fn run(context: &Context, statement: Statement) -> Result<Outcome> {
    let _turn = match table_deleted_from(&statement) {
        Some(name) => Some(context.transaction.lock_table(&crate::dialect::simple_name(name)?.value).await),
        None => None,
    };
    let snapshot = context.transaction.snapshot()?;
    match statement {
        Statement::Query(query) => {
            let (plan, names) = context.planner(&snapshot).named_query(*query)?;
            Ok(Outcome::Query(Query::new(context, plan, names).await?))
        }
        Statement::Explain { analyze, verbose, statement, format: None, options: None, .. } => {
            query::explain(context, &snapshot, *statement, analyze, verbose).await
        }
        Statement::ShowTables { .. } if statement.to_string() == "SHOW TABLES" => {
            show::tables(context, &snapshot)
        }
        Statement::ExplainTable { table_name, .. } => show::columns(context, &snapshot, &table_name),
        Statement::CreateView(view) => create::view(context, &snapshot, view),
        Statement::CreateMacro { or_replace, temporary, name, args, definition } => {
            create::scalar_macro(context, &snapshot, &name, args, definition, or_replace, temporary)
        }
        Statement::Drop { object_type, if_exists, names, cascade: false, table: None, .. } => {
            drop::drop(context, &snapshot, object_type, &names, if_exists)
        }
        other => match compile_write(context, &snapshot, other)? {
            Some(write) => write.run(context).await,
            None => Ok(Outcome::Done),
        },
    }
}

/// `None` if there is nothing to do.
fn compile_write(context: &Context, snapshot: &Snapshot, statement: Statement) -> Result<Option<Write>> {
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

fn table_deleted_from(statement: &Statement) -> Option<&ObjectName> {
    let factor = match statement {
        Statement::Update(update) => &update.table.relation,
        Statement::Delete(delete) => &delete::targets(delete).first()?.relation,
        Statement::Merge(merge) => &merge.table,
        _ => return None,
    };
    target::name_and_alias(factor).ok().map(|(name, _)| name)
}

/// Fails on the first clause that is present, so that none is ignored.
fn refuse_clauses(statement: &str, clauses: &[(&str, bool)]) -> Result<()> {
    match clauses.iter().find(|(_, present)| *present) {
        Some((clause, _)) => Err(Error::unsupported(format!("{statement} with {clause}"))),
        None => Ok(()),
    }
}
