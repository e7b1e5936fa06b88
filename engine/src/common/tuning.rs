//! The sizes by which work is cut up, and the ways of planning that change them.
//!
//! Most of the engine's code runs only on large inputs: shuffles, spills, skipped row groups. Under
//! [`Planning::Stress`] every row counts as tens of thousands, so that a test with ten rows reaches that code.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::prelude::SessionConfig;
use serde::{Deserialize, Serialize};

/// The rows in a full batch.
pub(crate) const BATCH_ROWS: usize = 8192;

/// Rows so wide that a full batch of them would be larger come in shorter ones.
pub(crate) const BATCH_BYTES: usize = 8 << 20;

/// Small enough that statistics let a lookup skip most of a file, large enough to compress well.
pub(crate) const ROW_GROUP_ROWS: usize = 128 * 1024;

const STRESSED_BATCH_ROWS: usize = 2;
const STRESSED_ROW_GROUP_ROWS: usize = 4;

pub(crate) fn batch_rows_of(row_bytes: usize) -> usize {
    (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS)
}

pub(crate) fn slices(batch: RecordBatch, most_rows: usize) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    (0..rows).step_by(most_rows).map(move |start| batch.slice(start, most_rows.min(rows - start)))
}

pub(crate) fn is_wide(row_bytes: usize) -> bool {
    batch_rows_of(row_bytes) < BATCH_ROWS
}

/// How statements are planned. All ways give the same answers, and the last two exist to test that.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Planning {
    /// For speed.
    #[default]
    Auto,
    /// As written: no optimiser, one thread, and DataFusion's own operators. A join tries every pair of rows.
    Plain,
    /// As if each table were huge: every rule, several partitions, tiny batches, and tiny row groups in new files.
    Stress,
}

impl Planning {
    pub(crate) fn row_group_rows(self) -> usize {
        if self == Self::Stress { STRESSED_ROW_GROUP_ROWS } else { ROW_GROUP_ROWS }
    }
}

/// A session's settings.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tuning {
    pub planning: Planning,
    pub threads: usize,
    pub memory_limit: usize,
    /// Of the running plan, as far as its sources know.
    pub row_bytes: usize,
    /// Set if plans may run on a cluster, whose `threads` these then are: the memory for each.
    pub task_memory: Option<usize>,
}

impl Tuning {
    pub fn of(config: &SessionConfig) -> Self {
        let unset = Self {
            planning: Planning::Auto,
            threads: 1,
            memory_limit: usize::MAX,
            row_bytes: 0,
            task_memory: None,
        };
        config.get_extension::<Self>().map_or(unset, |tuning| *tuning)
    }

    pub fn set_in(self, config: &SessionConfig) -> SessionConfig {
        config.clone().with_extension(Arc::new(self)).with_batch_size(self.batch_rows())
    }

    /// With what a plan can count on, wherever it runs. A cluster has so many `threads` now.
    pub fn anywhere(self, threads: usize) -> Self {
        self.task_memory.map_or(self, |memory| Self {
            threads,
            memory_limit: self.memory_limit.min(memory),
            ..self
        })
    }

    /// How many rows, or bytes, each one counts as.
    pub fn magnification(self) -> usize {
        ROW_GROUP_ROWS / self.planning.row_group_rows()
    }

    pub fn batch_rows(self) -> usize {
        if self.planning == Planning::Stress { STRESSED_BATCH_ROWS } else { batch_rows_of(self.row_bytes) }
    }

    /// The most partitions that a scan has.
    pub fn scan_partitions(self) -> usize {
        match self.planning {
            Planning::Auto => self.threads,
            Planning::Plain => 1,
            Planning::Stress => self.threads + 1,
        }
    }

    /// How many buckets run at once: a power of two.
    pub fn lanes(self) -> usize {
        self.threads.next_power_of_two()
    }

    /// The memory limit that decides how work is cut up.
    pub fn planned_memory(self) -> usize {
        self.memory_limit / self.magnification()
    }

    /// The limit that decides when an operator spills. Under stress it grows, or a large input would take for ever.
    pub fn memory_after(self, spills: usize) -> usize {
        self.planned_memory().saturating_mul(1 << spills.min(32)).min(self.memory_limit)
    }
}
