//! `SHOW TABLES` and `DESCRIBE`.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::sql::sqlparser::ast::{ObjectName, Statement};

use super::{Context, Outcome, Query};
use crate::dialect::{parse_statement, simple_name};
use crate::error::Result;
use crate::storage::{Column, Entry, Scope, Snapshot};
use crate::types::ColumnType;

pub(super) fn tables(context: &Context, snapshot: &Snapshot) -> Result<Outcome> {
    let mut rows = Vec::new();
    for (scope, prefix) in [(Scope::Stored, ""), (Scope::Temporary, "temporary ")] {
        let relations = snapshot.entries(scope).filter(|entry| !matches!(entry, Entry::Macro(_)));
        rows.extend(
            relations.map(|entry| [Some(entry.name().into()), Some(format!("{prefix}{}", entry.kind()))]),
        );
    }
    text_result(context, ["name", "kind"], &rows)
}

pub(super) fn columns(context: &Context, snapshot: &Snapshot, name: &ObjectName) -> Result<Outcome> {
    let row = |name, type_name, nullable, default| {
        [Some(name), Some(type_name), Some(String::from(if nullable { "YES" } else { "NO" })), default]
    };
    let rows: Vec<_> =
        match (snapshot.find(&simple_name(name)?.value), parse_statement(&format!("FROM {name}"))?) {
            (Some((_, Entry::Table(table))), _) => {
                let row =
                    |c: &Column| row(c.name.clone(), c.data_type.to_string(), c.nullable, c.default.clone());
                table.columns.iter().map(row).collect()
            }
            (Some((_, Entry::View(_))), (Statement::Query(query), _)) => {
                let (plan, names) = context.planner(snapshot).named_query(*query)?;
                let type_name =
                    |kind| ColumnType::from_arrow(kind).map_or_else(|_| kind.to_string(), |k| k.to_string());
                let fields = plan.schema().fields().iter().zip(names);
                fields
                    .map(|(field, name)| row(name, type_name(field.data_type()), field.is_nullable(), None))
                    .collect()
            }
            _ => return Err(snapshot.not_found("table", &context.parsed.spelling(simple_name(name)?))),
        };
    text_result(context, ["column_name", "column_type", "null", "default"], &rows)
}

fn text_result<const N: usize>(
    context: &Context,
    names: [&str; N],
    rows: &[[Option<String>; N]],
) -> Result<Outcome> {
    let column = |index: usize| {
        Arc::new(rows.iter().map(|row| row[index].as_deref()).collect::<StringArray>()) as ArrayRef
    };
    let batch = RecordBatch::try_from_iter(names.into_iter().zip((0..N).map(column)))?;
    let schema = batch.schema();
    let plan = MemorySourceConfig::try_new_exec(&[vec![batch]], schema.clone(), None)?;
    Ok(Outcome::Query(Query { plan, task: context.session.task_ctx(), schema }))
}
