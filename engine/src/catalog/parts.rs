//! Where a table's rows are: in Parquet files with deletion vectors, or in batches that do not outlast the process.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::execution::memory_pool::MemoryReservation;
use serde::{Deserialize, Serialize};

use crate::common::Result;
use crate::io::{Place, SpillFile};

/// Some of a table's rows.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Parquet(Arc<DataFile>),
    /// A temporary table's. The parts of one write share what they count against the memory limit.
    #[serde(skip)]
    Memory(RecordBatch, Arc<MemoryReservation>),
    /// A temporary table's too, once memory is short.
    #[serde(skip)]
    Spilled(Arc<SpilledRows>),
}

#[derive(Debug)]
pub(crate) struct SpilledRows {
    pub file: Arc<SpillFile>,
    place: Place,
    rows: u64,
}

impl SpilledRows {
    pub fn new(file: &Arc<SpillFile>, batch: &RecordBatch) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { place: file.add(batch)?, rows: batch.num_rows() as u64, file: file.clone() }))
    }

    pub fn read(&self) -> Result<RecordBatch> {
        self.file.read(self.place)
    }
}

impl Drop for SpilledRows {
    fn drop(&mut self) {
        self.file.release(self.place);
    }
}

impl Part {
    /// Counts deleted rows too.
    pub fn rows(&self) -> u64 {
        match self {
            Self::Parquet(data) => data.file.rows,
            Self::Memory(batch, _) => batch.num_rows() as u64,
            Self::Spilled(spilled) => spilled.rows,
        }
    }

    pub fn live_rows(&self) -> u64 {
        self.rows() - self.deleted_rows()
    }

    pub fn deleted_rows(&self) -> u64 {
        match self {
            Self::Parquet(data) => data.deletions.as_ref().map_or(0, |deletions| deletions.rows),
            Self::Memory(..) | Self::Spilled(_) => 0,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DataFile {
    pub file: StoredFile,
    /// The deletion vector: which of the file's rows no longer count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deletions: Option<StoredFile>,
    /// The columns that other files hold for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loans: Vec<Loan>,
    /// Compaction wrote it, so its rows may be older than it is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_compacted: bool,
    /// No manifest names the files of a temporary table. They go with the last of these.
    #[serde(skip)]
    pub keepers: Vec<Arc<dyn std::fmt::Debug + Send + Sync>>,
}

impl DataFile {
    pub fn new(file: StoredFile) -> Self {
        Self { file, deletions: None, loans: Vec::new(), is_compacted: false, keepers: Vec::new() }
    }

    /// Its own comes first.
    pub fn parquet_files(&self) -> impl Iterator<Item = &StoredFile> {
        [&self.file].into_iter().chain(self.loans.iter().map(|loan| &loan.file))
    }
}

/// A file of columns that an `UPDATE` has left as they were. It has no others, so no replaced value stays on disk by it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Loan {
    pub file: StoredFile,
    /// How many it has.
    pub columns: usize,
    /// For each of the borrower's row groups, the one with the same rows.
    pub groups: Vec<usize>,
    /// What those groups take.
    pub bytes: u64,
}

/// A file in the database's data folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoredFile {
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
pub(crate) struct FooterPlace {
    pub start: u64,
    /// The 64-bit XXH3 of the content from `start` on.
    pub checksum: u64,
}
