//! `SHOW` and `DESCRIBE`.

use std::sync::Arc;

use datafusion::arrow::array::{Int64Array, StringArray, TimestampMicrosecondArray};
use datafusion::arrow::datatypes::Field;

use super::context::Context;
use super::function_list::list_functions;
use super::query::Query;
use crate::bind::Listing;
use crate::catalog::{Column, Entry, Persistence, Snapshot, Table};
use crate::common::{ColumnType, Result};
use crate::syntax::quote_name;

const COLUMN_FACTS: [&str; 4] = ["column_name", "column_type", "null", "default"];

pub(super) fn show(context: &Context, listing: Listing) -> Result<Query> {
    match listing {
        Listing::Tables => {
            Query::of_text(context, ["name", "kind"], &tables(&context.transaction.snapshot()?))
        }
        Listing::Versions => versions(context),
        Listing::Functions => {
            let functions = list_functions(&context.session).into_iter();
            let rows: Vec<_> =
                functions.map(|f| [f.name, f.kind.into(), f.syntax, f.description].map(Some)).collect();
            Query::of_text(context, ["name", "kind", "syntax", "description"], &rows)
        }
        Listing::Columns(table) => {
            let row = |it: &Column| {
                column_facts(it.name.clone(), it.data_type.to_string(), it.nullable, it.default.clone())
            };
            Query::of_text(context, COLUMN_FACTS, &table.columns.iter().map(row).collect::<Vec<_>>())
        }
        Listing::Fields(fields) => {
            let type_name = |kind: &_| {
                ColumnType::from_arrow(kind).map_or_else(|_| kind.to_string(), |kind| kind.to_string())
            };
            let row = |it: &Field| {
                column_facts(it.name().clone(), type_name(it.data_type()), it.is_nullable(), None)
            };
            Query::of_text(context, COLUMN_FACTS, &fields.iter().map(row).collect::<Vec<_>>())
        }
        Listing::Create(persistence, entry) => {
            let sql = match entry {
                Entry::Table(table) => Some(create_table(persistence, &table)),
                Entry::View(view) => Some(view.sql.clone()),
                Entry::Macro(_) => None,
            };
            Query::of_text(context, ["sql"], &[[sql]])
        }
    }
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
    for (persistence, prefix) in [(Persistence::Stored, ""), (Persistence::Temporary, "temporary ")] {
        let relations = snapshot.entries(persistence).filter(|entry| !matches!(entry, Entry::Macro(_)));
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

fn create_table(persistence: Persistence, table: &Table) -> String {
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
    let parts: Vec<_> = table
        .columns
        .iter()
        .map(column)
        .chain(keys)
        .chain(table.checks.iter().map(|check| format!("CHECK ({check})")))
        .collect();
    let temporary = if persistence == Persistence::Temporary { "TEMPORARY " } else { "" };
    format!("CREATE {temporary}TABLE {} (\n    {}\n)", quote_name(&table.name), parts.join(",\n    "))
}
