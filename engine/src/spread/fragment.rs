//! A stage in the form in which it travels.

use serde::{Deserialize, Serialize};

use super::sent_rows::SentRows;
use super::writing::Writing;
use crate::common::portable::{Blob, Recipe};
use crate::common::{Planning, ScanShape};
use crate::storage::Whereabouts;

/// Starts each stage's code, since only the same release can be trusted to read it.
pub(super) const RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), "\n");

#[derive(Serialize, Deserialize)]
pub(super) struct Fragment {
    /// Each comes after its inputs.
    pub steps: Vec<Step>,
    pub sent: Vec<SentRows>,
    /// A row of one value for each subquery.
    pub subqueries: Vec<Blob>,
    pub is_last: bool,
    pub writing: Option<Writing>,
    pub database: Whereabouts,
    pub planning: Planning,
    pub row_bytes: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Step {
    /// As the last step, a shuffle deals the stage's rows into buckets.
    Stock {
        operator: Blob,
        inputs: usize,
    },
    Scan(Recipe, ScanShape),
    TakeTurns {
        lanes: usize,
    },
    InOrder {
        lanes: usize,
    },
    ForgetFacts,
    ShortBatches {
        row_bytes: usize,
        input_row_bytes: usize,
    },
    /// The rows of the next among the stage's inputs.
    Stage {
        schema: Blob,
        partitions: usize,
    },
    /// The next of the rows that the caller has sent.
    Sent {
        schema: Blob,
    },
}
