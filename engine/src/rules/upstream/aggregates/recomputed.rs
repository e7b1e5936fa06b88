//! An aggregate over a sliding frame that keeps the frame's rows, and starts anew for each result.
//!
//! It serves any aggregate, even one that depends on order or has `DISTINCT`. Each row costs as much as its frame is long.

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::compute::concat;
use datafusion::common::{Result, ScalarValue, internal_err};
use datafusion::logical_expr::Accumulator;

use crate::functions::Call;

#[derive(Debug)]
pub(super) struct Recomputed {
    pub call: Call,
    /// Empty before the first row.
    pub frame: Vec<ArrayRef>,
}

impl Recomputed {
    fn whole_frame(&self) -> Result<Box<dyn Accumulator>> {
        let mut whole = self.call.start()?;
        if self.frame.first().is_some_and(|values| !values.is_empty()) {
            whole.update_batch(&self.frame)?;
        }
        Ok(whole)
    }
}

impl Accumulator for Recomputed {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let longer =
            |(column, new): (usize, &ArrayRef)| match self.frame.get(column).filter(|old| !old.is_empty()) {
                Some(old) => concat(&[old, new]),
                None => Ok(new.clone()),
            };
        self.frame = values.iter().enumerate().map(longer).collect::<Result<_, _>>()?;
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let gone = values[0].len();
        self.frame.iter_mut().for_each(|kept| *kept = kept.slice(gone, kept.len() - gone));
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.whole_frame()?.evaluate()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.whole_frame()?.state()
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("the frames of a window are never merged")
    }

    fn size(&self) -> usize {
        self.frame.iter().map(|values| values.get_array_memory_size()).sum()
    }
}
