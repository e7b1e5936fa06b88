//! The manifest: one JSON file that describes a whole version of the database.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::changes::{EntryChange, changes_between};
use super::new_file::NewFile;
use crate::catalog::{Catalog, Column, Entry, Table, tables_in};
use crate::common::{Error, ErrorKind, Result};

const FORMAT: &str = "tpcdi-database";
const FORMAT_VERSION: u32 = 2;
/// Starts the last member, which holds the XXH3 of all that comes before it.
const CHECKSUM: &str = r#","checksum":"#;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    format: String,
    format_version: u32,
    /// What a release must know to open the database. By it, a later addition needs no new format version.
    #[serde(default)]
    required_features: Vec<String>,
    pub version: u64,
    /// Microseconds since 1970, UTC.
    pub committed_at: i64,
    /// Random, so that a writer whose reply was lost can tell its own manifest from a rival's.
    #[serde(default)]
    id: String,
    /// The version at which the database was last emptied, and all earlier ones removed.
    #[serde(default)]
    pub emptied_at: u64,
    pub catalog: Catalog,
    #[serde(default, skip_serializing_if = "Erasures::is_empty")]
    pub erasures: Erasures,
    /// Since the version before. Format version 1 has no such record.
    #[serde(default)]
    pub changes: Option<Vec<EntryChange>>,
    /// One of format version 1 may lack it.
    #[serde(default, skip_serializing)]
    checksum: Option<u64>,
}

/// What `ERASE` has done to the earlier versions, whose manifests never change.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Erasures {
    /// For a table's id, the version before which it is given up.
    pub before: BTreeMap<u64, u64>,
    /// An empty data file, which is there until the files of those tables are gone.
    pub token: Option<String>,
}

impl Erasures {
    fn is_empty(&self) -> bool {
        self.before.is_empty()
    }

    pub fn has_given_up(&self, table_id: u64, version: u64) -> bool {
        self.before.get(&table_id).is_some_and(|&first| version < first)
    }
}

/// The part that every format version has.
#[derive(Deserialize)]
pub(crate) struct Preamble {
    format: String,
    format_version: u32,
    #[serde(default)]
    required_features: Vec<String>,
    #[serde(default)]
    pub version: u64,
}

impl Preamble {
    pub fn decode(path: &Path, content: &[u8]) -> Result<Self> {
        let preamble: Self = serde_json::from_slice(content).map_err(|cause| Error::damaged(path, cause))?;
        if preamble.format == FORMAT {
            Ok(preamble)
        } else {
            Err(Error::damaged(path, "it is not a manifest"))
        }
    }

    pub fn check_is_known(&self, path: &Path) -> Result<()> {
        let unknown = if self.format_version > FORMAT_VERSION {
            format!(
                "has format version {}, and this release reads up to version {FORMAT_VERSION}",
                self.format_version
            )
        } else if let Some(feature) = self.required_features.first() {
            format!("needs the feature {feature:?}, which this release lacks")
        } else {
            return Ok(());
        };
        let message = format!("{} {unknown}: upgrade to open it", path.display());
        Err(Error::new(ErrorKind::Storage, message))
    }
}

impl Manifest {
    /// The start of a history.
    pub fn empty(version: u64) -> Self {
        let format = FORMAT.into();
        let committed_at = chrono::Utc::now().timestamp_micros();
        let catalog = Catalog::new();
        Self {
            format,
            format_version: FORMAT_VERSION,
            required_features: Vec::new(),
            version,
            committed_at,
            id: uuid::Uuid::new_v4().simple().to_string(),
            emptied_at: version,
            catalog,
            erasures: Erasures::default(),
            changes: Some(Vec::new()),
            checksum: None,
        }
    }

    pub fn followed_by(&self, catalog: Catalog) -> Self {
        let changes = Some(changes_between(&self.catalog, &catalog));
        Self {
            emptied_at: self.emptied_at,
            erasures: self.erasures.clone(),
            catalog,
            changes,
            ..Self::empty(self.version + 1)
        }
    }

    pub fn file_name(version: u64) -> String {
        format!("{version:020}.json")
    }

    pub fn version_of(file_name: &str) -> Option<u64> {
        let version = file_name.strip_suffix(".json")?.parse().ok()?;
        (Self::file_name(version) == file_name).then_some(version)
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut content = serde_json::to_vec(self).map_err(|cause| Error::new(ErrorKind::Internal, cause))?;
        // What cannot be read back must not be committed.
        let is_nested = |column: &Column| column.data_type.to_arrow().is_nested();
        let has_nested = |table: &Arc<Table>| {
            table.view.iter().flat_map(|it| &it.hidden).chain(&table.columns).any(is_nested)
        };
        if tables_in(&self.catalog).any(has_nested)
            && serde_json::from_slice::<serde_json::Value>(&content).is_err()
        {
            return Err(Error::sql("a column's type is nested too deeply to be stored; 35 levels are safe"));
        }
        content.pop();
        content.extend(format!("{CHECKSUM}{}}}", XxHash3_64::oneshot(&content)).bytes());
        Ok(content)
    }

    pub fn decode(path: &Path, content: &[u8]) -> Result<Self> {
        Preamble::decode(path, content)?.check_is_known(path)?;
        let mut manifest: Self =
            serde_json::from_slice(content).map_err(|cause| Error::damaged(path, cause))?;
        let is_whole = |checksum: u64| {
            content
                .strip_suffix(format!("{CHECKSUM}{checksum}}}").as_bytes())
                .is_some_and(|rest| XxHash3_64::oneshot(rest) == checksum)
        };
        if !manifest.checksum.map_or(manifest.format_version == 1, is_whole) {
            return Err(Error::altered(path));
        }
        for (key, entry) in &mut manifest.catalog {
            // Format version 1 has no ids, and every process must give a table the same.
            if let Entry::Table(table) = entry
                && table.id == 0
            {
                Arc::make_mut(table).id = XxHash3_64::oneshot(key.as_bytes());
            }
        }
        if manifest.erasures.token.as_deref().is_some_and(|name| !NewFile::is_name(name)) {
            return Err(Error::damaged(path, "its token is no file of a database"));
        }
        match manifest.catalog.values().find(|entry| matches!(entry, Entry::Table(table) if !is_sound(table)))
        {
            Some(unsound) => Err(Error::damaged(
                path,
                format!("table {} is not described as a table can be", unsound.name()),
            )),
            None => Ok(manifest),
        }
    }
}

/// What the rest of the engine takes for granted, and a manifest without a checksum might break.
fn is_sound(table: &Table) -> bool {
    let hidden =
        table.view.iter().flat_map(|view| view.keys.iter().flat_map(|it| &it.columns).chain(&view.hidden));
    table.columns.iter().chain(hidden).all(|column| column.data_type.is_valid())
        && table.keys.iter().flat_map(|key| &key.columns).all(|&position| position < table.columns.len())
        && table.history.as_ref().is_none_or(|history| !history.rules.sequence.is_empty())
        && table.all_parts().all(|part| part.deleted_rows() <= part.rows() && part.rows() <= u32::MAX.into())
        && table.files().all(|file| NewFile::is_name(&file.name))
}
