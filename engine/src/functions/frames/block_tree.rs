//! An aggregate of any ranges of rows, from the states of blocks of rows, of blocks of those, and so on.
//!
//! A range takes a few calls for each level, however long it is. They come in the order of the rows, which some aggregates need.

use std::ops::Range;

use datafusion::arrow::array::ArrayRef;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Accumulator;

use super::call::Call;

const BLOCK: usize = 64;

#[derive(Debug)]
pub(super) struct BlockTree {
    call: Call,
    /// The arguments, and then for each level the columns of its blocks' states.
    levels: Vec<Vec<ArrayRef>>,
}

impl BlockTree {
    pub fn new(call: Call, arguments: Vec<ArrayRef>) -> Self {
        Self { call, levels: vec![arguments] }
    }

    pub fn add_range(&mut self, total: &mut dyn Accumulator, range: Range<usize>) -> Result<()> {
        self.add(total, 0, range)
    }

    fn add(&mut self, total: &mut dyn Accumulator, level: usize, range: Range<usize>) -> Result<()> {
        if range.len() < 2 * BLOCK {
            return self.feed(total, level, range);
        } else if level + 1 == self.levels.len() {
            self.add_level()?;
        }
        let blocks = range.start.div_ceil(BLOCK)..range.end / BLOCK;
        self.feed(total, level, range.start..blocks.start * BLOCK)?;
        self.add(total, level + 1, blocks.clone())?;
        self.feed(total, level, blocks.end * BLOCK..range.end)
    }

    fn feed(&self, total: &mut dyn Accumulator, level: usize, range: Range<usize>) -> Result<()> {
        let slices =
            || self.levels[level].iter().map(|it| it.slice(range.start, range.len())).collect::<Vec<_>>();
        match level {
            _ if range.is_empty() => Ok(()),
            0 => total.update_batch(&slices()),
            _ => total.merge_batch(&slices()),
        }
    }

    fn add_level(&mut self) -> Result<()> {
        let top = self.levels.len() - 1;
        let mut columns = Vec::<Vec<ScalarValue>>::new();
        for block in 0..self.levels[top][0].len() / BLOCK {
            let mut total = self.call.start()?;
            self.feed(&mut *total, top, block * BLOCK..(block + 1) * BLOCK)?;
            let state = total.state()?;
            columns.resize(state.len(), Vec::new());
            columns.iter_mut().zip(state).for_each(|(column, value)| column.push(value));
        }
        self.levels.push(columns.into_iter().map(ScalarValue::iter_to_array).collect::<Result<_>>()?);
        Ok(())
    }
}
