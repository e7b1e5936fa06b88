//! An aggregate over a sliding frame that never takes a value back.
//!
//! The frame is a queue made of two stacks. New rows go into one running aggregate. When the oldest row is among those,
//! they all move to the other stack, which keeps for each row the aggregate of that row and all after it.

use datafusion::arrow::array::ArrayRef;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Accumulator;

use crate::functions::Call;

#[derive(Debug)]
pub(super) struct Sliding {
    call: Call,
    /// The last is for the oldest row.
    older_states: Vec<Vec<ScalarValue>>,
    newer_rows: Vec<Vec<ArrayRef>>,
    newer: Box<dyn Accumulator>,
}

impl Sliding {
    pub fn new(call: Call) -> Result<Self> {
        Ok(Self { newer: call.start()?, call, older_states: Vec::new(), newer_rows: Vec::new() })
    }

    fn move_to_older(&mut self) -> Result<()> {
        let mut later = self.call.start()?;
        for columns in self.newer_rows.drain(..).rev() {
            for row in (0..columns[0].len()).rev() {
                later.update_batch(&columns.iter().map(|column| column.slice(row, 1)).collect::<Vec<_>>())?;
                self.older_states.push(later.state()?);
            }
        }
        self.newer = self.call.start()?;
        Ok(())
    }

    fn whole_frame(&mut self) -> Result<Box<dyn Accumulator>> {
        let mut whole = self.call.start()?;
        for state in self.older_states.last().into_iter().chain([&self.newer.state()?]) {
            whole.merge_batch(&state.iter().map(ScalarValue::to_array).collect::<Result<Vec<_>>>()?)?;
        }
        Ok(whole)
    }
}

impl Accumulator for Sliding {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.newer_rows.push(values.to_vec());
        self.newer.update_batch(values)
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for _ in 0..values[0].len() {
            if self.older_states.is_empty() {
                self.move_to_older()?;
            }
            self.older_states.pop();
        }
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
        datafusion::common::internal_err!("the frames of a window are never merged")
    }

    fn size(&self) -> usize {
        self.newer.size() + self.older_states.iter().map(ScalarValue::size_of_vec).sum::<usize>()
    }
}
