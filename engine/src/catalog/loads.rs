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

/// An `APPLY`, or another statement that has written rows from files.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LoadRecord {
    /// Set by the commit.
    pub version: Option<u64>,
    /// Microseconds since 1970, UTC.
    pub loaded_at: i64,
    pub files: Vec<LoadedFile>,
    /// A snapshot's date, as text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub as_of: Option<String>,
    pub counts: LoadCounts,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LoadedFile {
    /// As the statement found it.
    pub path: String,
    pub bytes: u64,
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
