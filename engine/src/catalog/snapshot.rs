//! The entries of a catalog, and the stored and temporary ones that a statement sees.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::parts::StoredFile;
use super::table::Table;
use crate::common::{Error, Params, fold_case};
use crate::io::Pin;

/// Entries by their case-folded names.
pub(crate) type Catalog = BTreeMap<String, Entry>;

/// By name.
pub(crate) fn stored_files(catalog: &Catalog) -> HashMap<&str, &StoredFile> {
    let tables =
        catalog.values().filter_map(|entry| if let Entry::Table(table) = entry { Some(table) } else { None });
    tables.flat_map(|table| table.files()).map(|file| (file.name.as_str(), file)).collect()
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Table(Arc<Table>),
    View(Arc<View>),
    Macro(Arc<Macro>),
}

impl Entry {
    pub fn name(&self) -> &str {
        match self {
            Self::Table(table) => &table.name,
            Self::View(view) => &view.name,
            Self::Macro(definition) => &definition.name,
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Table(_) => "table",
            Self::View(_) => "view",
            Self::Macro(_) => "macro",
        }
    }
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
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Macro {
    pub name: String,
    pub parameters: Vec<String>,
    /// As SQL. Its own calls of macros are expanded, so none can call itself.
    pub body: String,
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
}

impl Snapshot {
    /// A temporary entry hides a stored one of the same name.
    pub fn find(&self, name: &str) -> Option<(Persistence, &Entry)> {
        [Persistence::Temporary, Persistence::Stored]
            .into_iter()
            .find_map(|persistence| Some((persistence, self.find_in(persistence, name)?)))
    }

    pub fn find_in(&self, persistence: Persistence, name: &str) -> Option<&Entry> {
        self.catalog(persistence).get(&fold_case(name))
    }

    pub fn entries(&self, persistence: Persistence) -> impl Iterator<Item = &Entry> {
        self.catalog(persistence).values()
    }

    /// What a statement would see if the entry were there.
    pub fn with(&self, persistence: Persistence, entry: Entry) -> Self {
        let mut changed = self.clone();
        changed.catalog_mut(persistence).insert(fold_case(entry.name()), entry);
        changed
    }

    /// What every other connection sees too.
    pub fn without_temporary(&self) -> Self {
        Self { stored: self.stored.clone(), temporary: Catalog::new(), pin: self.pin.clone() }
    }

    /// The error for a name that is not there, with the nearest one that is.
    pub fn not_found(&self, kind: &str, name: &str) -> Error {
        Error::not_found(kind, name, self.stored.values().chain(self.temporary.values()).map(Entry::name))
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
