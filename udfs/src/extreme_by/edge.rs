//! The two ends of a window's frame.

use std::ops::Range;

/// A frame's first row, or the row after its last.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Edge {
    Start,
    End,
}

impl Edge {
    pub fn of(self, rows: &Range<usize>) -> usize {
        match self {
            Self::Start => rows.start,
            Self::End => rows.end,
        }
    }
}
