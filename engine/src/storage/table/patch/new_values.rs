//! Reads the rows of a temporary table in turn, in pieces of any length.

use datafusion::arrow::array::ArrayRef;
use datafusion::common::internal_datafusion_err;

use crate::catalog::Part;
use crate::common::Result;

#[derive(Clone)]
pub(super) struct NewValues<'a> {
    later: std::slice::Iter<'a, Part>,
    /// What is left of the current part.
    rest: Vec<ArrayRef>,
    /// So many of the first columns are wanted.
    width: usize,
}

impl<'a> NewValues<'a> {
    pub fn after(mut parts: &'a [Part], mut skipped: u64, width: usize) -> Result<Self> {
        while let Some((first, later)) = parts.split_first().filter(|(first, _)| first.rows() <= skipped) {
            (parts, skipped) = (later, skipped - first.rows());
        }
        let mut values = Self { later: parts.iter(), rest: Vec::new(), width };
        values.next(skipped as usize)?;
        Ok(values)
    }

    /// No more than a part has, since their batches are as long as their width allows.
    pub fn next(&mut self, most: usize) -> Result<Vec<ArrayRef>> {
        while self.rest.first().is_none_or(|values| values.is_empty()) {
            self.rest = match self.later.next() {
                Some(Part::Memory(batch, _)) => batch.columns()[..self.width].to_vec(),
                Some(Part::Spilled(rows)) => rows.read()?.columns()[..self.width].to_vec(),
                _ => return Err(internal_datafusion_err!("a row has no new values").into()),
            };
        }
        let rows = most.min(self.rest[0].len());
        let take = |values: &mut ArrayRef| {
            let first = values.slice(0, rows);
            *values = values.slice(rows, values.len() - rows);
            first
        };
        Ok(self.rest.iter_mut().map(take).collect())
    }
}
