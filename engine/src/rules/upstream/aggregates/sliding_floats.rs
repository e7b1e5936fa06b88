//! A moving `sum` or `avg` of doubles. It has the two stacks of [`super::sliding`], with plain numbers for states.

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::Float64Type;
use datafusion::common::{Result, ScalarValue, internal_err};
use datafusion::logical_expr::Accumulator;

#[derive(Debug, Default)]
pub(super) struct SlidingFloats {
    is_average: bool,
    /// The last is for the oldest row.
    older: Vec<Total>,
    newer_rows: Vec<Option<f64>>,
    newer: Total,
}

#[derive(Debug, Default, Clone, Copy)]
struct Total {
    sum: f64,
    count: usize,
}

impl Total {
    fn with(self, value: Option<f64>) -> Self {
        value.map_or(self, |value| Self { sum: self.sum + value, count: self.count + 1 })
    }
}

impl SlidingFloats {
    pub fn new(is_average: bool) -> Self {
        Self { is_average, ..Self::default() }
    }

    fn of_older(&self) -> Total {
        self.older.last().copied().unwrap_or_default()
    }
}

impl Accumulator for SlidingFloats {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let values = values[0].as_primitive::<Float64Type>();
        self.newer_rows.extend(values);
        self.newer = values.iter().fold(self.newer, Total::with);
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for _ in 0..values[0].len() {
            if self.older.is_empty() {
                while let Some(value) = self.newer_rows.pop() {
                    self.older.push(self.of_older().with(value));
                }
                self.newer = Total::default();
            }
            self.older.pop();
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let older = self.of_older();
        let (sum, count) = (older.sum + self.newer.sum, older.count + self.newer.count);
        Ok((count > 0).then(|| if self.is_average { sum / count as f64 } else { sum }).into())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("the frames of a window are never merged")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        self.state().map(drop)
    }

    fn size(&self) -> usize {
        size_of_val(&self.older[..]) + size_of_val(&self.newer_rows[..])
    }
}
