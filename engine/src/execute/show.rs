//! `SHOW` and `DESCRIBE`.

use std::sync::Arc;

use datafusion::arrow::array::{Int64Array, StringArray, TimestampMicrosecondArray};
use datafusion::sql::sqlparser::ast::{self, ObjectName};

use super::context::Context;
use super::function_list::list_functions;
use super::outcome::Outcome;
use super::query::Query;
use crate::catalog::{Column, Entry, Scope, Snapshot, Table};
use crate::common::{ColumnType, Result};
use crate::syntax::{Show, quote_name, select_all, simple_name, table};

const COLUMN_FACTS: [&str; 4] = ["column_name", "column_type", "null", "default"];

pub(super) fn show(context: &Context, snapshot: &Snapshot, what: Show) -> Result<Outcome> {
    let find = |name: &ObjectName| {
        let name = simple_name(name)?;
        let found = snapshot.find(&name.value).filter(|(_, entry)| !matches!(entry, Entry::Macro(_)));
        found.ok_or_else(|| snapshot.not_found("table", &context.parsed.spelling(name)).at(name.span))
    };
    let query = match what {
        Show::Tables => Query::of_text(context, ["name", "kind"], &tables(snapshot)),
        Show::Versions => versions(context),
        Show::Functions => {
            let functions = list_functions(&context.session).into_iter();
            let rows: Vec<_> =
                functions.map(|f| [f.name, f.kind.into(), f.syntax, f.description].map(Some)).collect();
            Query::of_text(context, ["name", "kind", "syntax", "description"], &rows)
        }
        Show::Columns(name) => match find(&name)? {
            (_, Entry::Table(table)) => {
                let row = |c: &Column| {
                    column_facts(c.name.clone(), c.data_type.to_string(), c.nullable, c.default.clone())
                };
                Query::of_text(context, COLUMN_FACTS, &table.columns.iter().map(row).collect::<Vec<_>>())
            }
            _ => return describe(context, snapshot, select_all(table(name))),
        },
        Show::Create(name) => {
            let sql = match find(&name)? {
                (scope, Entry::Table(table)) => Some(create_table(scope, table)),
                (_, Entry::View(view)) => Some(view.sql.clone()),
                (_, Entry::Macro(_)) => None,
            };
            Query::of_text(context, ["sql"], &[[sql]])
        }
    };
    query.map(Outcome::Query)
}

pub(super) fn describe(context: &Context, snapshot: &Snapshot, query: ast::Query) -> Result<Outcome> {
    let (plan, names) = context.planner(snapshot).named_query(query)?;
    let type_name =
        |kind| ColumnType::from_arrow(kind).map_or_else(|_| kind.to_string(), |kind| kind.to_string());
    let schema = context.result_schema(&plan)?;
    let fields = schema.fields().iter().zip(names);
    let rows = fields
        .map(|(field, name)| column_facts(name, type_name(field.data_type()), field.is_nullable(), None));
    Query::of_text(context, COLUMN_FACTS, &rows.collect::<Vec<_>>()).map(Outcome::Query)
}

fn column_facts(
    name: String,
    type_name: String,
    nullable: bool,
    default: Option<String>,
) -> [Option<String>; 4] {
    [Some(name), Some(type_name), Some(if nullable { "YES" } else { "NO" }.into()), default]
}

fn tables(snapshot: &Snapshot) -> Vec<[Option<String>; 2]> {
    let mut rows = Vec::new();
    for (scope, prefix) in [(Scope::Stored, ""), (Scope::Temporary, "temporary ")] {
        let relations = snapshot.entries(scope).filter(|entry| !matches!(entry, Entry::Macro(_)));
        rows.extend(
            relations.map(|entry| [Some(entry.name().into()), Some(format!("{prefix}{}", entry.kind()))]),
        );
    }
    rows
}

fn versions(context: &Context) -> Result<Query> {
    let history = context.transaction.store().history()?;
    Query::of_columns(
        context,
        vec![
            ("version", Arc::new(history.iter().map(|commit| commit.version as i64).collect::<Int64Array>())),
            (
                "committed_at",
                Arc::new(TimestampMicrosecondArray::from_iter_values(
                    history.iter().map(|commit| commit.committed_at),
                )),
            ),
            (
                "changed",
                Arc::new(StringArray::from_iter_values(
                    history.iter().map(|commit| commit.changed.join(", ")),
                )),
            ),
        ],
    )
}

fn create_table(scope: Scope, table: &Table) -> String {
    let column = |column: &Column| {
        let default = column.default.as_ref().map_or(String::new(), |value| format!(" DEFAULT {value}"));
        format!(
            "{} {}{}{default}",
            quote_name(&column.name),
            column.data_type,
            if column.nullable { "" } else { " NOT NULL" }
        )
    };
    let keys = table.keys.iter().map(|key| {
        let names: Vec<_> =
            key.columns.iter().map(|&position| quote_name(&table.columns[position].name)).collect();
        format!("{} ({})", key.kind(), names.join(", "))
    });
    let parts: Vec<_> = table.columns.iter().map(column).chain(keys).collect();
    let temporary = if scope == Scope::Temporary { "TEMPORARY " } else { "" };
    format!("CREATE {temporary}TABLE {} (\n    {}\n)", quote_name(&table.name), parts.join(",\n    "))
}
