//! What a load has done, as it reports it.

use super::chunk::{Chunk, Entry};
use crate::common::Result;

#[derive(Default)]
pub(super) struct Counts {
    pub inserted: u64,
    pub updated: u64,
    pub closed: u64,
    pub deleted: u64,
    /// The source's rows that were folded, and those of them that changed a row.
    pub incoming: u64,
    pub effective: u64,
    /// For each day of the calendar.
    pub snapshots: Vec<SnapshotCounts>,
    /// Keys that the snapshot lacks, but another of the same date had.
    pub kept_absent: u64,
    /// Keys that the snapshot lacks, but that may be a rejected row's.
    pub spared: u64,
    /// Keys that had rows, and now have others.
    pub changed_keys: u64,
    pub retired: u64,
}

/// Of the folded keys that were live when a snapshot came.
#[derive(Default, Clone)]
pub(super) struct SnapshotCounts {
    pub live: u64,
    pub changed: u64,
    /// Those in its scope, and those of them that it deletes.
    pub standing: u64,
    pub absent: u64,
    pub first_absent: String,
}

impl Counts {
    pub fn changed_rows(&self) -> u64 {
        self.inserted + self.updated + self.closed + self.deleted
    }

    pub fn of_snapshot(&mut self, position: usize) -> &mut SnapshotCounts {
        if self.snapshots.len() <= position {
            self.snapshots.resize(position + 1, SnapshotCounts::default());
        }
        &mut self.snapshots[position]
    }
}

impl SnapshotCounts {
    pub fn add_absent(&mut self, chunk: &Chunk, entry: Entry) -> Result<()> {
        if self.absent == 0 {
            self.first_absent = chunk.describe_key(entry)?;
        }
        self.absent += 1;
        Ok(())
    }
}
