//! Which rows of a row group are to be read.

use std::ops::Range;
use std::sync::Arc;

/// Rising positions in the group.
#[derive(Clone)]
pub(crate) enum Wanted {
    All(Range<usize>),
    Some(Arc<Vec<u32>>),
}

/// One batch of them.
pub(crate) enum Rows<'a> {
    All(Range<usize>),
    Some(&'a [u32]),
}

impl Wanted {
    pub fn len(&self) -> usize {
        match self {
            Self::All(rows) => rows.len(),
            Self::Some(rows) => rows.len(),
        }
    }

    /// Those after the first `done`. It is empty at the end.
    pub fn batch(&self, done: usize, most: usize) -> Rows<'_> {
        let end = self.len().min(done + most);
        match self {
            Self::All(rows) => Rows::All(rows.start + done..rows.start + end),
            Self::Some(rows) => Rows::Some(&rows[done..end]),
        }
    }

    pub fn row(&self, position: usize) -> u32 {
        match self {
            Self::All(rows) => (rows.start + position) as u32,
            Self::Some(rows) => rows[position],
        }
    }
}

impl From<Vec<u32>> for Wanted {
    fn from(rows: Vec<u32>) -> Self {
        Self::Some(Arc::new(rows))
    }
}

impl Rows<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::All(rows) => rows.len(),
            Self::Some(rows) => rows.len(),
        }
    }
}
