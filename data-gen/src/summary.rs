//! What a run has written.

/// What [`Generator::write`](crate::Generator::write) wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The source rows of each batch, as `digen_report.txt` states them.
    pub rows_per_batch: Vec<u64>,
    /// The size of the files that hold those rows.
    pub bytes: u64,
}

impl Summary {
    /// The source rows of all batches.
    pub fn rows(&self) -> u64 {
        self.rows_per_batch.iter().sum()
    }
}
