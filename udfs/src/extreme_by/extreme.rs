//! Which end of the order a function looks for.

use std::cmp::Ordering;

use datafusion::arrow::compute::SortOptions;

/// How `y` is ordered. NULLs inside a list or struct come last, as in `ORDER BY`.
pub(super) const Y_ORDER: SortOptions = SortOptions { descending: false, nulls_first: false };

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extreme {
    Max,
    Min,
}

impl Extreme {
    pub fn function_name(self) -> &'static str {
        match self {
            Self::Max => "max_by",
            Self::Min => "min_by",
        }
    }

    /// Whether a challenger that compares so with the holder takes its place. A tie does not.
    #[inline]
    pub fn prefers(self, challenger: Ordering) -> bool {
        match self {
            Self::Max => challenger.is_gt(),
            Self::Min => challenger.is_lt(),
        }
    }
}
