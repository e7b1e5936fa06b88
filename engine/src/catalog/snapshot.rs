//! The entries of a catalog, and the stored and temporary ones that a statement sees.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use datafusion::sql::sqlparser::ast::Expr;
use serde::{Deserialize, Serialize};

use super::parts::StoredFile;
use super::table::Table;
use crate::common::{DATABASE, Error, MAIN, Params, TEMP, fold_case};
use crate::io::Pin;

/// Entries by their [keys](Entry::key).
pub(crate) type Catalog = BTreeMap<String, Entry>;

/// By name.
pub(crate) fn stored_files(catalog: &Catalog) -> HashMap<&str, &StoredFile> {
    tables_in(catalog).flat_map(|table| table.files()).map(|file| (file.name.as_str(), file)).collect()
}

pub(crate) fn tables_in(catalog: &Catalog) -> impl Iterator<Item = &Arc<Table>> {
    catalog.values().filter_map(|entry| if let Entry::Table(table) = entry { Some(table) } else { None })
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Table(Arc<Table>),
    View(Arc<View>),
    Macro(Arc<Macro>),
    /// It holds the entries whose keys start with its own.
    Schema(String),
}

impl Entry {
    pub fn name(&self) -> &str {
        match self {
            Self::Table(table) => &table.name,
            Self::View(view) => &view.name,
            Self::Macro(definition) => &definition.name,
            Self::Schema(name) => name,
        }
    }

    /// Its case-folded name. A schema's has a dot at the end, so that a table may have the same name.
    pub fn key(&self) -> String {
        if let Self::Schema(name) = self { schema_key(name) } else { fold_case(self.name()) }
    }

    /// Whether a query can read it.
    pub fn is_relation(&self) -> bool {
        matches!(self, Self::Table(_) | Self::View(_))
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Table(table) if table.view.is_some() => "materialized view",
            Self::Table(_) => "table",
            Self::View(_) => "view",
            Self::Macro(_) => "macro",
            Self::Schema(_) => "schema",
        }
    }
}

fn schema_key(name: &str) -> String {
    fold_case(name) + "."
}

/// The keys of what a schema of that name holds, or would hold.
pub(crate) fn keys_in_schema<'a>(catalog: &'a Catalog, name: &str) -> Vec<&'a String> {
    let start = schema_key(name);
    let is_within = |key: &&String| key.starts_with(&start);
    let within = catalog.range(start.clone()..).filter(|(_, entry)| !matches!(entry, Entry::Schema(_)));
    within.map(|(key, _)| key).take_while(is_within).collect()
}

/// Takes `main.` or `temp.` off a name, and tells which of them it was.
pub(crate) fn split_built_in_schema(name: &str) -> (Option<Persistence>, &str) {
    match name.split_once('.') {
        Some((database, rest)) if fold_case(database) == DATABASE && rest.contains('.') => {
            split_built_in_schema(rest)
        }
        Some((schema, own)) if fold_case(schema) == MAIN => (Some(Persistence::Stored), own),
        Some((schema, own)) if fold_case(schema) == TEMP => (Some(Persistence::Temporary), own),
        _ => (None, name),
    }
}

/// One spelling for all that mean the same table.
pub(crate) fn key_of(name: &str) -> String {
    fold_case(split_built_in_schema(name).1)
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct View {
    pub name: String,
    /// The `CREATE VIEW` statement, as it was written.
    pub sql: String,
    /// The values that a temporary view's parameters had when it was created.
    #[serde(skip)]
    pub params: Params,
}

/// An expression with named holes, which is put in the place of each call.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Macro {
    pub name: String,
    pub parameters: Vec<String>,
    /// As SQL. Its own calls of macros are expanded, so none can call itself.
    pub body: String,
    /// The body, once it has been called.
    #[serde(skip)]
    pub parsed: OnceLock<Expr>,
}

impl PartialEq for Macro {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.parameters, &self.body) == (&other.name, &other.parameters, &other.body)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Persistence {
    Stored,
    Temporary,
}

/// Everything that a statement can see.
#[derive(Debug, Clone, Default)]
pub(crate) struct Snapshot {
    pub stored: Catalog,
    pub temporary: Catalog,
    pub pin: Option<Pin>,
    /// Of an earlier version: the tables that it had, until `ERASE` gave them up.
    pub given_up: Vec<Arc<Table>>,
}

impl Snapshot {
    /// A temporary entry hides a stored one of the same name.
    pub fn find(&self, name: &str) -> Option<(Persistence, &Entry)> {
        [Persistence::Temporary, Persistence::Stored]
            .into_iter()
            .find_map(|persistence| Some((persistence, self.find_in(persistence, name)?)))
    }

    pub fn find_in(&self, persistence: Persistence, name: &str) -> Option<&Entry> {
        let get = |name| self.catalog(persistence).get(&fold_case(name));
        let in_built_in_schema = || match split_built_in_schema(name) {
            (meant, own) if meant.is_none_or(|meant| meant == persistence) => get(own),
            _ => None,
        };
        get(name).or_else(in_built_in_schema).filter(|entry| !matches!(entry, Entry::Schema(_)))
    }

    /// One that `CREATE SCHEMA` has made.
    pub fn find_schema(&self, name: &str) -> Option<&Entry> {
        self.stored.get(&schema_key(name)).filter(|entry| matches!(entry, Entry::Schema(_)))
    }

    pub fn schema_names(&self) -> impl Iterator<Item = &str> {
        let created = self.stored.values().filter(|entry| matches!(entry, Entry::Schema(_)));
        [MAIN, TEMP].into_iter().chain(created.map(Entry::name))
    }

    /// An entry's schema, and its name within that.
    pub fn split_name<'a>(&'a self, persistence: Persistence, name: &'a str) -> (&'a str, &'a str) {
        match name.split_once('.') {
            _ if persistence == Persistence::Temporary => (TEMP, name),
            Some((schema, own)) => {
                self.find_schema(schema).map_or((MAIN, name), |schema| (schema.name(), own))
            }
            None => (MAIN, name),
        }
    }

    /// Tables and views, the stored ones first.
    pub fn relations(&self) -> impl Iterator<Item = (Persistence, &Entry)> {
        let of = |persistence| self.entries(persistence).map(move |entry| (persistence, entry));
        of(Persistence::Stored).chain(of(Persistence::Temporary)).filter(|(_, entry)| entry.is_relation())
    }

    pub fn entries(&self, persistence: Persistence) -> impl Iterator<Item = &Entry> {
        self.catalog(persistence).values()
    }

    /// What a statement would see if the entry were there.
    pub fn with(&self, persistence: Persistence, entry: Entry) -> Self {
        let mut changed = self.clone();
        changed.catalog_mut(persistence).insert(entry.key(), entry);
        changed
    }

    /// What every other connection sees too.
    pub fn without_temporary(&self) -> Self {
        Self {
            stored: self.stored.clone(),
            temporary: Catalog::new(),
            pin: self.pin.clone(),
            given_up: self.given_up.clone(),
        }
    }

    /// The error for a name that is not there, with the nearest one that is.
    pub fn not_found(&self, kind: &str, name: &str) -> Error {
        if let Some(table) = self.given_up.iter().find(|table| fold_case(&table.name) == key_of(name)) {
            return Error::sql(format!("ERASE has given up this version of table {}", table.name));
        }
        let entries = self.stored.values().chain(self.temporary.values());
        Error::not_found(
            kind,
            name,
            entries.filter(|entry| !matches!(entry, Entry::Schema(_))).map(Entry::name),
        )
    }

    fn catalog(&self, persistence: Persistence) -> &Catalog {
        match persistence {
            Persistence::Stored => &self.stored,
            Persistence::Temporary => &self.temporary,
        }
    }

    pub fn catalog_mut(&mut self, persistence: Persistence) -> &mut Catalog {
        match persistence {
            Persistence::Stored => &mut self.stored,
            Persistence::Temporary => &mut self.temporary,
        }
    }
}
