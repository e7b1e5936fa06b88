//! Running one statement within a transaction. Each kind has a file, and `APPLY` has `history`.
//!
//! A statement that writes compiles to a query, whose rows say what to delete and what to add. `write` turns them into files.
//! DataFusion's own `UPDATE` and `DELETE` are never used: they lose any condition that is not a plain filter.

mod alter;
mod compile;
mod context;
mod copy;
mod create;
mod definition;
mod delete;
mod drop;
mod evolve;
mod explain;
mod function_list;
mod history;
mod insert;
mod keys;
mod merge;
mod outcome;
mod plans;
mod query;
mod rejects;
mod retype;
mod show;
mod target;
mod update;
mod vacuum;
mod write;

use datafusion::sql::sqlparser::ast::{DescribeAlias, Ident, ObjectName, ObjectType, Statement, TableObject};

pub(crate) use context::Context;
pub use function_list::FunctionInfo;
pub(crate) use function_list::list_functions;
pub(crate) use outcome::Outcome;
pub(crate) use query::Query;

use crate::catalog::Snapshot;
use crate::common::{Error, Result};
use crate::syntax::{Command, Show, simple_name};
use compile::compile_write;
use context::Intent;
pub(crate) use insert::append;
pub(crate) use vacuum::vacuum;

pub(crate) async fn run(context: &Context, command: Command) -> Result<Outcome> {
    let mut written = Vec::new();
    if let Some((name, intent)) = written_table(&command) {
        written
            .push((simple_name(name)?, if context.parsed.evolves_schema { Intent::Change } else { intent }));
    }
    written.extend(rejects_table(&command).map(|name| (name, Intent::Change)));
    let (snapshot, _turn) = context.take_turn(written).await?;
    match command {
        Command::Sql(statement) => run_sql(context, &snapshot, *statement).await,
        Command::Apply(statement) => history::apply(context, &snapshot, *statement).await,
        Command::CopyFrom { table, columns, file, screening } => {
            copy::from(context, &snapshot, &table, columns, file, screening).await
        }
        Command::CopyTo { query, file } => copy::to(context, &snapshot, *query, file).await,
        Command::DropMacro { name, if_exists } => drop::drop(context, &snapshot, "macro", &[name], if_exists),
        Command::Vacuum { .. } => Err(Error::sql("VACUUM cannot run within a transaction")),
        Command::Show(what) => show::show(context, &snapshot, what),
    }
}

async fn run_sql(context: &Context, snapshot: &Snapshot, statement: Statement) -> Result<Outcome> {
    match statement {
        Statement::Query(query) => {
            let (plan, names) = context.planner(snapshot).named_query(*query)?;
            Ok(Outcome::Query(Query::new(context, plan, names).await?))
        }
        Statement::Explain {
            describe_alias,
            analyze,
            verbose,
            statement,
            query_plan: false,
            estimate: false,
            format: None,
            options: None,
        } => match (describe_alias, *statement) {
            (DescribeAlias::Explain, statement) => {
                explain::explain(context, snapshot, statement, analyze, verbose).await
            }
            (_, Statement::Query(query)) => show::describe(context, snapshot, *query),
            _ => Err(Error::sql("DESCRIBE takes a table, a view or a query")),
        },
        Statement::ExplainTable { table_name, hive_format: None, .. } => {
            show::show(context, snapshot, Show::Columns(table_name))
        }
        Statement::CreateView(view) => create::view(context, snapshot, view),
        Statement::CreateMacro { or_replace, temporary, name, args, definition } => {
            create::scalar_macro(context, snapshot, &name, args, definition, or_replace, temporary)
        }
        Statement::AlterTable(alter) => alter::alter(context, snapshot, alter).await,
        Statement::Truncate(truncate) => delete::truncate(context, snapshot, &truncate),
        Statement::Drop {
            object_type: kind @ (ObjectType::Table | ObjectType::View),
            if_exists,
            names,
            cascade: false,
            restrict: _,
            purge: false,
            temporary: false,
            table: None,
        } => drop::drop(
            context,
            snapshot,
            if kind == ObjectType::Table { "table" } else { "view" },
            &names,
            if_exists,
        ),
        other => match compile_write(context, snapshot, other)? {
            Some(write) => write.count(context).await,
            None => Ok(Outcome::Done),
        },
    }
}

fn rejects_table(command: &Command) -> Option<&Ident> {
    match command {
        Command::Apply(statement) => statement.clauses.screening.rejects.as_ref(),
        Command::CopyFrom { screening, .. } => screening.rejects.as_ref(),
        _ => None,
    }
}

fn written_table(command: &Command) -> Option<(&ObjectName, Intent)> {
    let statement = match command {
        Command::Apply(statement) => return Some((&statement.target, Intent::Change)),
        Command::CopyFrom { table, .. } => return Some((table, Intent::Append)),
        Command::Sql(statement) => match &**statement {
            Statement::Explain { statement, .. } => statement,
            other => other,
        },
        _ => return None,
    };
    let changed = match statement {
        Statement::Insert(insert) => match &insert.table {
            TableObject::TableName(name) => return Some((name, Intent::Append)),
            _ => return None,
        },
        Statement::AlterTable(alter) => &alter.name,
        Statement::Truncate(truncate) => &truncate.table_names.first()?.name,
        Statement::Update(update) => target::name_and_alias(&update.table.relation).ok()?.0,
        Statement::Delete(delete) => {
            target::name_and_alias(&delete::targets(delete).first()?.relation).ok()?.0
        }
        Statement::Merge(merge) => target::name_and_alias(&merge.table).ok()?.0,
        _ => return None,
    };
    Some((changed, Intent::Change))
}
