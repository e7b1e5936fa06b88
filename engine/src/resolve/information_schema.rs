//! The standard's views of the catalog, by which other tools find tables and columns.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringViewArray};
use datafusion::arrow::datatypes::Field;

use super::resolver::Resolver;
use crate::bind::{Binder, Input};
use crate::catalog::{Column, Entry, Persistence};
use crate::common::{Error, OneBatch, Result, type_name};
use crate::syntax::alias;

const VIEWS: [&str; 3] = ["columns", "schemata", "tables"];
const CATALOG: &str = "tpcdi";

fn texts<'a>(values: impl IntoIterator<Item = Option<&'a str>>) -> ArrayRef {
    Arc::new(values.into_iter().collect::<StringViewArray>())
}

/// What is known of one column.
struct Facts {
    name: String,
    data_type: String,
    nullable: bool,
    default: Option<String>,
}

impl Resolver<'_> {
    pub fn information_schema(&mut self, view: &str) -> Result<Input> {
        let snapshot = self.binder.snapshot;
        let of = |persistence| snapshot.entries(persistence).map(move |entry| (persistence, entry));
        let entries: Vec<_> = of(Persistence::Stored)
            .chain(of(Persistence::Temporary))
            .filter(|(_, entry)| !matches!(entry, Entry::Macro(_)))
            .collect();
        let owners = |entries: &[(Persistence, &Entry)]| {
            let schema = |persistence| if persistence == Persistence::Stored { "main" } else { "temp" };
            vec![
                ("table_catalog", texts(entries.iter().map(|_| Some(CATALOG)))),
                ("table_schema", texts(entries.iter().map(|(persistence, _)| Some(schema(*persistence))))),
                ("table_name", texts(entries.iter().map(|(_, entry)| Some(entry.name())))),
            ]
        };
        let columns = match view {
            "schemata" => vec![
                ("catalog_name", texts([Some(CATALOG); 2])),
                ("schema_name", texts(["main", "temp"].map(Some))),
            ],
            "tables" => {
                let kind = |entry: &(Persistence, &Entry)| match entry {
                    (_, Entry::View(_)) => Some("VIEW"),
                    (Persistence::Stored, _) => Some("BASE TABLE"),
                    _ => Some("LOCAL TEMPORARY"),
                };
                [owners(&entries), vec![("table_type", texts(entries.iter().map(kind)))]].concat()
            }
            "columns" => {
                let (mut tables, mut positions, mut facts) = (Vec::new(), Vec::new(), Vec::new());
                for (persistence, entry) in entries {
                    for (position, column) in (1_i64..).zip(self.columns_of(persistence, entry)) {
                        tables.push((persistence, entry));
                        positions.push(position);
                        facts.push(column);
                    }
                }
                let own = vec![
                    ("column_name", texts(facts.iter().map(|it| Some(&*it.name)))),
                    ("ordinal_position", Arc::new(Int64Array::from(positions))),
                    ("column_default", texts(facts.iter().map(|it| it.default.as_deref()))),
                    (
                        "is_nullable",
                        texts(facts.iter().map(|it| Some(if it.nullable { "YES" } else { "NO" }))),
                    ),
                    ("data_type", texts(facts.iter().map(|it| Some(&*it.data_type)))),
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
                    data_type: it.data_type.to_string(),
                    nullable: it.nullable,
                    default: it.default.clone(),
                };
                return table.columns.iter().map(facts).collect();
            }
            Entry::View(view) => view,
            Entry::Macro(_) => return Vec::new(),
        };
        let (uses, snapshot) = (self.found.table_uses, self.binder.snapshot);
        let fields = self.view(snapshot, persistence, view, None).and_then(|input| {
            let item = self.add(input, alias("", []));
            Binder { inputs: &self.found.inputs, ..self.binder.clone() }.fields_of_item(&item)
        });
        self.found.table_uses = uses;
        let facts = |it: Field| Facts {
            name: it.name().clone(),
            data_type: type_name(it.data_type()),
            nullable: true,
            default: None,
        };
        fields.unwrap_or_default().into_iter().map(facts).collect()
    }
}
