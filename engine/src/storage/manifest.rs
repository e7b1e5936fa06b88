//! The manifest: one JSON file that describes a whole version of the database.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use crate::error::{Error, ErrorKind, Result};

const FORMAT: &str = "tpcdi-database";
const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Manifest {
    format: String,
    format_version: u32,
    pub version: u64,
    /// Microseconds since 1970, UTC.
    pub committed_at: i64,
    /// The version at which the database was last emptied, and all earlier ones removed.
    #[serde(default)]
    pub emptied_at: u64,
    pub catalog: Catalog,
}

/// The part that every format version has.
#[derive(Deserialize)]
struct Preamble {
    format: String,
    format_version: u32,
}

impl Manifest {
    /// The start of a history.
    pub fn empty(version: u64) -> Self {
        let (format, committed_at) = (FORMAT.into(), chrono::Utc::now().timestamp_micros());
        let catalog = Catalog::new();
        Self { format, format_version: FORMAT_VERSION, version, committed_at, emptied_at: version, catalog }
    }

    pub fn followed_by(&self, catalog: Catalog) -> Self {
        Self { emptied_at: self.emptied_at, catalog, ..Self::empty(self.version + 1) }
    }

    pub fn file_name(version: u64) -> String {
        format!("{version:020}.json")
    }

    pub fn version_of(file_name: &str) -> Option<u64> {
        let version = file_name.strip_suffix(".json")?.parse().ok()?;
        (Self::file_name(version) == file_name).then_some(version)
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(self).map_err(|cause| Error::new(ErrorKind::Internal, cause))
    }

    pub fn decode(path: &Path, content: &[u8]) -> Result<Self> {
        let preamble: Preamble =
            serde_json::from_slice(content).map_err(|cause| Error::damaged(path, cause))?;
        if preamble.format != FORMAT {
            return Err(Error::damaged(path, "it is not a manifest"));
        }
        if preamble.format_version > FORMAT_VERSION {
            let message = format!(
                "{} has format version {}, and this release reads up to version {FORMAT_VERSION}: upgrade to open it",
                path.display(),
                preamble.format_version
            );
            return Err(Error::new(ErrorKind::Storage, message));
        }
        serde_json::from_slice(content).map_err(|cause| Error::damaged(path, cause))
    }
}
