//! What a table remembers of the statements that have loaded it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::parts::StoredFile;

/// Every manifest repeats the recent ones, so from time to time they move into a file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Loads {
    /// Oldest first. Each holds a JSON list of loads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<StoredFile>,
    pub recent: Vec<Arc<LoadRecord>>,
}

impl Loads {
    pub fn is_empty(&self) -> bool {
        self.earlier.is_empty() && self.recent.is_empty()
    }

    pub fn uncommitted(&self) -> impl Iterator<Item = &Arc<LoadRecord>> {
        self.recent.iter().filter(|load| load.version.is_none())
    }
}

/// An `APPLY`, another statement that has written rows from files, or one that has mended the table.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LoadRecord {
    /// Set by the commit.
    pub version: Option<u64>,
    /// Microseconds since 1970, UTC.
    pub loaded_at: i64,
    #[serde(default)]
    pub kind: LoadKind,
    pub files: Vec<LoadedFile>,
    /// As text: a snapshot's date, the first and last of several, or what a mending statement has named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub as_of: Option<String>,
    /// A snapshot in it may have further rows in a file that `only_new` would not read again with it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
    pub counts: LoadCounts,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LoadKind {
    #[default]
    Load,
    Snapshot,
    /// Several snapshots.
    Backfill,
    Withdraw,
    Restore,
    Erase,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct LoadedFile {
    /// As the statement found it.
    pub path: String,
    /// The same from any working folder.
    pub full_path: String,
    pub bytes: u64,
    /// Nanoseconds since 1970.
    pub modified: u64,
    /// The XXH3 of its content. A large file has one only if `only_new` has read it.
    pub checksum: Option<u64>,
    /// In a bucket, its ETag.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// Of a workbook, if the statement named one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// Of a delimited file whose load had rejects, so that `ERASE` can find the fields in their text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<FieldNames>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FieldNames {
    pub delimiter: u8,
    pub names: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LoadCounts {
    pub inserted: u64,
    pub updated: u64,
    pub closed: u64,
    pub deleted: u64,
    pub unchanged: u64,
    pub rejected: u64,
}

impl LoadCounts {
    pub fn named(self) -> [(&'static str, u64); 6] {
        [
            ("inserted", self.inserted),
            ("updated", self.updated),
            ("closed", self.closed),
            ("deleted", self.deleted),
            ("unchanged", self.unchanged),
            ("rejected", self.rejected),
        ]
    }
}
