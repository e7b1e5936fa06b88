//! How one table differs.

use serde::Serialize;

use crate::text_rows::TextTable;

/// How a table differs. Each pair holds the first database's, and then the second's.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct TableDiff {
    /// Differences of definition: a table or a column that one side lacks, a column's type, or a view's SQL.
    pub definitions: Vec<String>,
    /// How many rows there are.
    pub rows: [u64; 2],
    /// The first columns, if they tell all rows apart on both sides. Rows are paired by them.
    pub key: Vec<String>,
    /// How many pairs differ.
    pub changed: u64,
    /// The columns that differ, each with a number of rows.
    pub columns: Vec<(String, u64)>,
    /// A few pairs that differ: the key and those columns, in two rows for each.
    pub changed_sample: TextTable,
    /// How many rows have no partner.
    pub unpaired: [u64; 2],
    /// A few of them.
    pub unpaired_samples: [TextTable; 2],
}

impl TableDiff {
    /// Whether there is no difference.
    pub fn is_equal(&self) -> bool {
        self.definitions.is_empty() && self.changed == 0 && self.unpaired == [0, 0]
    }
}
