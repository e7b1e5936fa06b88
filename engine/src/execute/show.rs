//! `SHOW` and `DESCRIBE`.

use std::sync::Arc;

use datafusion::arrow::array::{Int64Array, StringArray, TimestampMicrosecondArray};
use datafusion::arrow::datatypes::Field;

use super::context::Context;
use super::function_list::list_functions;
use super::query::Query;
use super::views;
use crate::bind::Listing;
use crate::catalog::{Column, Entry, History, Persistence, Snapshot, Table, Term};
use crate::common::{MAIN, Result, TEMP, fold_case, type_name};
use crate::syntax::quote_name;

const COLUMN_FACTS: [&str; 4] = ["column_name", "column_type", "null", "default"];

pub(super) fn show(context: &Context, listing: Listing) -> Result<Query> {
    match listing {
        Listing::Tables(schema) => {
            Query::of_text(context, ["name", "kind"], &tables(&context.transaction.snapshot()?, schema))
        }
        Listing::Schemas => {
            let snapshot = context.transaction.snapshot()?;
            let rows: Vec<_> = snapshot.schema_names().map(|name| [Some(name.into())]).collect();
            Query::of_text(context, ["name"], &rows)
        }
        Listing::MaterializedViews => views::list(context),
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
            let row = |it: &Field| {
                column_facts(it.name().clone(), type_name(it.data_type()), it.is_nullable(), None)
            };
            Query::of_text(context, COLUMN_FACTS, &fields.iter().map(row).collect::<Vec<_>>())
        }
        Listing::Create(persistence, entry) => {
            let sql = match entry {
                Entry::Table(table) => Some(match &table.view {
                    Some(view) => view.sql.clone(),
                    None => create_table(&context.transaction.snapshot()?, persistence, &table),
                }),
                Entry::View(view) => Some(view.sql.clone()),
                Entry::Macro(_) | Entry::Schema(_) => None,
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

fn tables(snapshot: &Snapshot, schema: Option<String>) -> Vec<[Option<String>; 2]> {
    let row = |(persistence, entry): (Persistence, &Entry)| {
        let name = match (&schema, snapshot.split_name(persistence, entry.name())) {
            (Some(wanted), (own, name)) => Some(name).filter(|_| *wanted == fold_case(own))?,
            (None, _) => entry.name(),
        };
        let prefix = if persistence == Persistence::Temporary { "temporary " } else { "" };
        Some([Some(name.into()), Some(format!("{prefix}{}", entry.kind()))])
    };
    snapshot.relations().filter_map(row).collect()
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

fn create_table(snapshot: &Snapshot, persistence: Persistence, table: &Table) -> String {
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
    let name = match snapshot.split_name(persistence, &table.name) {
        (MAIN | TEMP, name) => quote_name(name),
        (schema, name) => format!("{}.{}", quote_name(schema), quote_name(name)),
    };
    format!("CREATE {temporary}TABLE {name} (\n    {}{}\n)", parts.join(",\n    "), history_comment(table))
}

/// The clauses that every `APPLY` must repeat.
fn history_comment(table: &Table) -> String {
    let Some(History { rules, .. }) = &table.history else { return String::new() };
    let names = |stored: &[String]| {
        let names = table.stored_positions(stored).into_iter().map(|at| quote_name(&table.columns[at].name));
        names.collect::<Vec<_>>().join(", ")
    };
    let term = |term: &Term| match &term.column {
        Some(stored) => names(std::slice::from_ref(stored)),
        None if term.sources.is_empty() => format!("a {}", term.data_type),
        None => term.sources.iter().flat_map(|name| name.split('#').next()).collect::<Vec<_>>().join(" and "),
    };
    let sequence = rules.sequence.iter().map(term).collect::<Vec<_>>().join(", ");
    let clauses = [
        (
            true,
            format!(
                "APPLY {} KEYS ({})",
                if rules.from_snapshots { "SNAPSHOT" } else { "CHANGES" },
                names(&rules.keys)
            ),
        ),
        (rules.ignores_nulls, "IGNORE NULL UPDATES".into()),
        (true, format!("{} {sequence}", if rules.from_snapshots { "AS OF" } else { "SEQUENCE BY" })),
        (!rules.scope.is_empty(), format!("SCOPE ({})", names(&rules.scope))),
        (true, format!("STORED AS SCD TYPE {}", 1 + u8::from(rules.keeps_versions))),
        (rules.keeps_versions, format!("TRACK HISTORY ON ({})", names(&rules.tracked))),
    ];
    let clauses: Vec<_> =
        clauses.into_iter().filter_map(|(applies, clause)| applies.then_some(clause)).collect();
    // A line end within a name would end the comment.
    format!("\n    -- {}", clauses.join(" ").replace(['\n', '\r'], " "))
}
