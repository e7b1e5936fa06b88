//! The standard's views of the catalog, by which other tools find tables and columns.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringViewArray};
use datafusion::arrow::datatypes::Field;

use super::resolver::Resolver;
use crate::bind::{Binder, Input};
use crate::catalog::{Column, Entry, Persistence};
use crate::common::{ColumnType, DATABASE, Error, OneBatch, Result, type_name};
use crate::syntax::alias;

const VIEWS: [&str; 4] = ["columns", "schemata", "tables", "views"];

fn texts<'a>(values: impl IntoIterator<Item = Option<&'a str>>) -> ArrayRef {
    Arc::new(values.into_iter().collect::<StringViewArray>())
}

/// What is known of one column.
struct Facts {
    name: String,
    type_name: String,
    sizes: [Option<i64>; 3],
    nullable: bool,
    default: Option<String>,
}

/// The length of a text, and the precision and scale of a decimal.
fn sizes_of(kind: &ColumnType) -> [Option<i64>; 3] {
    match *kind {
        ColumnType::BoundedText(length) => [length.try_into().ok(), None, None],
        ColumnType::Decimal { precision, scale } => [None, Some(precision.into()), Some(scale.into())],
        _ => [None; 3],
    }
}

impl Resolver<'_> {
    pub fn information_schema(&mut self, view: &str) -> Result<Input> {
        let snapshot = self.binder.snapshot;
        let entries: Vec<_> = snapshot.relations().collect();
        let owners = |entries: &[(Persistence, &Entry)]| {
            let names =
                || entries.iter().map(|(persistence, entry)| snapshot.split_name(*persistence, entry.name()));
            vec![
                ("table_catalog", texts(entries.iter().map(|_| Some(DATABASE)))),
                ("table_schema", texts(names().map(|(schema, _)| Some(schema)))),
                ("table_name", texts(names().map(|(_, name)| Some(name)))),
            ]
        };
        let columns = match view {
            "schemata" => vec![
                ("catalog_name", texts(snapshot.schema_names().map(|_| Some(DATABASE)))),
                ("schema_name", texts(snapshot.schema_names().map(Some))),
            ],
            "tables" => {
                let kind = |entry: &(Persistence, &Entry)| match entry {
                    (_, Entry::View(_)) => Some("VIEW"),
                    (_, Entry::Table(table)) if table.view.is_some() => Some("MATERIALIZED VIEW"),
                    (Persistence::Stored, _) => Some("BASE TABLE"),
                    _ => Some("LOCAL TEMPORARY"),
                };
                [owners(&entries), vec![("table_type", texts(entries.iter().map(kind)))]].concat()
            }
            "views" => {
                let with_sql = entries.into_iter().filter_map(|(persistence, entry)| match entry {
                    Entry::View(view) => Some(((persistence, entry), Some(&*view.sql))),
                    _ => None,
                });
                let (views, definitions): (Vec<_>, Vec<_>) = with_sql.unzip();
                [owners(&views), vec![("view_definition", texts(definitions))]].concat()
            }
            "columns" => {
                let mut tables = Vec::new();
                let mut positions = Vec::new();
                let mut facts = Vec::new();
                for (persistence, entry) in entries {
                    for (position, column) in (1_i64..).zip(self.columns_of(persistence, entry)) {
                        tables.push((persistence, entry));
                        positions.push(position);
                        facts.push(column);
                    }
                }
                let size = |pick: fn([Option<i64>; 3]) -> Option<i64>| -> ArrayRef {
                    Arc::new(facts.iter().map(|it| pick(it.sizes)).collect::<Int64Array>())
                };
                let own = vec![
                    ("column_name", texts(facts.iter().map(|it| Some(&*it.name)))),
                    ("ordinal_position", Arc::new(Int64Array::from(positions))),
                    ("column_default", texts(facts.iter().map(|it| it.default.as_deref()))),
                    (
                        "is_nullable",
                        texts(facts.iter().map(|it| Some(if it.nullable { "YES" } else { "NO" }))),
                    ),
                    ("data_type", texts(facts.iter().map(|it| Some(&*it.type_name)))),
                    ("character_maximum_length", size(|sizes| sizes[0])),
                    ("numeric_precision", size(|sizes| sizes[1])),
                    ("numeric_scale", size(|sizes| sizes[2])),
                ];
                [owners(&tables), own].concat()
            }
            _ => return Err(Error::not_found("view of information_schema", view, VIEWS.into_iter())),
        };
        let names = columns.iter().map(|(name, _)| (*name).into()).collect();
        Ok(Input::of(
            Arc::new(OneBatch("information_schema", RecordBatch::try_from_iter(columns)?)),
            names,
            None,
            false,
        ))
    }

    /// A view that no longer fits its tables has none.
    fn columns_of(&mut self, persistence: Persistence, entry: &Entry) -> Vec<Facts> {
        let view = match entry {
            Entry::Table(table) => {
                let facts = |it: &Column| Facts {
                    name: it.name.clone(),
                    type_name: it.data_type.to_string(),
                    sizes: sizes_of(&it.data_type),
                    nullable: it.nullable,
                    default: it.default.clone(),
                };
                return table.columns.iter().map(facts).collect();
            }
            Entry::View(view) => view,
            Entry::Macro(_) | Entry::Schema(_) => return Vec::new(),
        };
        let uses = self.found.table_uses;
        let snapshot = self.binder.snapshot;
        let fields = self.view(snapshot, persistence, view, None).and_then(|input| {
            let item = self.add(input, alias("", []));
            Binder { inputs: &self.found.inputs, ..self.binder.clone() }.fields_of_item(&item)
        });
        self.found.table_uses = uses;
        let facts = |it: Field| Facts {
            name: it.name().clone(),
            type_name: type_name(it.data_type()),
            sizes: ColumnType::from_arrow(it.data_type()).map_or([None; 3], |kind| sizes_of(&kind)),
            nullable: true,
            default: None,
        };
        fields.unwrap_or_default().into_iter().map(facts).collect()
    }
}
