//! Which rows count for a row.

use std::ops::Range;

use crate::syntax::Exclusion;

/// Positions in a partition.
pub(crate) struct Place {
    pub row: usize,
    /// An empty one may start after its end.
    pub frame: Range<usize>,
    /// They matter only where they are excluded.
    pub peers: Range<usize>,
}

impl Place {
    /// Of the frame: the rows before the excluded ones, the row itself, and those after.
    pub fn remaining(&self, exclusion: Option<Exclusion>) -> [Range<usize>; 3] {
        let (Self { frame, peers, .. }, own) = (self, self.row..self.row + 1);
        let parts = match exclusion {
            None => [0..usize::MAX, 0..0, 0..0],
            Some(Exclusion::CurrentRow) => [0..own.start, 0..0, own.end..usize::MAX],
            Some(Exclusion::Group) => [0..peers.start, 0..0, peers.end..usize::MAX],
            Some(Exclusion::Ties) => [0..peers.start, own, peers.end..usize::MAX],
        };
        parts.map(|part| part.start.max(frame.start)..part.end.min(frame.end))
    }
}
