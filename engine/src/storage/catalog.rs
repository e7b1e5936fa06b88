//! What a database holds at one moment: tables, views and macros, as immutable values.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::sql::sqlparser::ast::Expr;
use serde::{Deserialize, Serialize};

use super::folder::Pin;
use super::history::History;
use super::keys::Key;
use crate::error::{Error, ErrorKind, Result};
use crate::params::Params;
use crate::types::{ColumnType, fold_case};

/// A number that no other process or call will draw.
pub(super) fn unique_id() -> Result<u64> {
    getrandom::u64()
        .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot draw a random number: {cause}")))
}

/// Entries by their case-folded names.
pub(crate) type Catalog = BTreeMap<String, Entry>;

/// By name.
pub(super) fn stored_files(catalog: &Catalog) -> HashMap<&str, &StoredFile> {
    let tables =
        catalog.values().filter_map(|entry| if let Entry::Table(table) = entry { Some(table) } else { None });
    tables.flat_map(|table| table.files()).map(|file| (file.name.as_str(), file)).collect()
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Table(Arc<Table>),
    View(Arc<View>),
    /// Always temporary.
    #[serde(skip)]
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

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Table {
    pub name: String,
    pub columns: Vec<Column>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<Key>,
    /// Set once `APPLY` has begun to keep a record for the table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
    /// Drawn anew by every change but a plain append. Of two states with one lineage, the
    /// shorter one's rows are therefore the first rows of the longer.
    pub(super) lineage: u64,
    pub(super) parts: Vec<Part>,
}

impl Table {
    pub fn new(name: String, columns: Vec<Column>) -> Result<Self> {
        if columns.is_empty() {
            return Err(Error::sql(format!("table {name} needs at least one column")));
        }
        let table =
            Self { name, columns, keys: Vec::new(), history: None, lineage: unique_id()?, parts: Vec::new() };
        for (position, column) in table.columns.iter().enumerate() {
            if table.column_position(&column.name)? != position {
                return Err(Error::sql(format!(
                    "table {} has two columns named {}",
                    table.name, column.name
                )));
            }
        }
        Ok(table)
    }

    pub fn column_position(&self, name: &str) -> Result<usize> {
        let folded = fold_case(name);
        let position = self.columns.iter().position(|column| fold_case(&column.name) == folded);
        let names = self.columns.iter().map(|column| column.name.as_str());
        position
            .ok_or_else(|| Error::not_found("column", name, names).context(format!("table {}", self.name)))
    }

    /// The Arrow schema, with the column names that `name` gives.
    pub fn schema(&self, name: impl Fn(&Column) -> String) -> SchemaRef {
        let field = |column: &Column| Field::new(name(column), column.data_type.to_arrow(), column.nullable);
        Arc::new(Schema::new(self.columns.iter().map(field).collect::<Vec<_>>()))
    }

    pub fn has_definition_of(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|table| table.history.as_ref().map(|history| &history.rules));
        self.columns == other.columns && ours == theirs
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &StoredFile> {
        let data = self
            .all_parts()
            .filter_map(|part| if let Part::Parquet(data) = part { Some(data) } else { None });
        data.flat_map(|data| [&data.file].into_iter().chain(&data.deletions))
    }

    pub fn live_rows(&self) -> u64 {
        self.parts.iter().map(|part| part.rows() - part.deleted_rows()).sum()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Column {
    pub name: String,
    /// The column's name in the Parquet files. It outlasts a rename, so that no file needs rewriting.
    pub stored_as: String,
    #[serde(rename = "type")]
    pub data_type: ColumnType,
    pub nullable: bool,
    /// The SQL expression that fills the column when an insert leaves it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// Its type was taken from the values of a file, and nobody has declared it since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_guessed: bool,
    /// In that type, some value is shown otherwise than its file had it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_respelt: bool,
}

impl Column {
    pub fn new(name: String, data_type: ColumnType) -> Self {
        Self {
            stored_as: name.clone(),
            name,
            data_type,
            nullable: true,
            default: None,
            is_guessed: false,
            is_respelt: false,
        }
    }
}

/// Some of a table's rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Part {
    Parquet(Arc<DataFile>),
    /// A temporary table's. The parts of one write share what they count against the memory limit.
    #[serde(skip)]
    Memory(RecordBatch, Arc<MemoryReservation>),
}

impl Part {
    /// Counts deleted rows too.
    pub fn rows(&self) -> u64 {
        match self {
            Self::Parquet(data) => data.file.rows,
            Self::Memory(batch, _) => batch.num_rows() as u64,
        }
    }

    pub fn deleted_rows(&self) -> u64 {
        match self {
            Self::Parquet(data) => data.deletions.as_ref().map_or(0, |deletions| deletions.rows),
            Self::Memory(..) => 0,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DataFile {
    pub file: StoredFile,
    /// The deletion vector: which of the file's rows no longer count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deletions: Option<StoredFile>,
}

/// A file in the database's data folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StoredFile {
    pub name: String,
    pub rows: u64,
    pub bytes: u64,
    /// The 64-bit XXH3 of the content.
    pub checksum: u64,
    /// Only a Parquet file has one, and none of format version 1 does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub footer: Option<FooterPlace>,
}

/// The end of a Parquet file, which holds the checksums of the rest.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FooterPlace {
    pub start: u64,
    /// The 64-bit XXH3 of the content from `start` on.
    pub checksum: u64,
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
#[derive(Debug, PartialEq)]
pub(crate) struct Macro {
    pub name: String,
    pub parameters: Vec<String>,
    pub body: Expr,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Stored,
    Temporary,
}

/// Everything that a statement can see.
#[derive(Debug, Clone, Default)]
pub(crate) struct Snapshot {
    pub(super) stored: Catalog,
    pub(super) temporary: Catalog,
    pub(super) pin: Option<Pin>,
}

impl Snapshot {
    /// A temporary entry hides a stored one of the same name.
    pub fn find(&self, name: &str) -> Option<(Scope, &Entry)> {
        [Scope::Temporary, Scope::Stored]
            .into_iter()
            .find_map(|scope| Some((scope, self.find_in(scope, name)?)))
    }

    pub fn find_in(&self, scope: Scope, name: &str) -> Option<&Entry> {
        self.catalog(scope).get(&fold_case(name))
    }

    pub fn entries(&self, scope: Scope) -> impl Iterator<Item = &Entry> {
        self.catalog(scope).values()
    }

    /// What a statement would see if the entry were there.
    pub fn with(&self, scope: Scope, entry: Entry) -> Self {
        let mut changed = self.clone();
        changed.catalog_mut(scope).insert(fold_case(entry.name()), entry);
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

    fn catalog(&self, scope: Scope) -> &Catalog {
        match scope {
            Scope::Stored => &self.stored,
            Scope::Temporary => &self.temporary,
        }
    }

    pub(super) fn catalog_mut(&mut self, scope: Scope) -> &mut Catalog {
        match scope {
            Scope::Stored => &mut self.stored,
            Scope::Temporary => &mut self.temporary,
        }
    }
}
