//! `min` and `max` of values that are compared by their order keys.

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::Accumulator;

use crate::functions::{extreme_position, order_keys};

#[derive(Debug)]
pub(super) struct KeyedExtreme {
    is_max: bool,
    best: ScalarValue,
    best_key: Option<Vec<u8>>,
}

impl KeyedExtreme {
    pub fn new(kind: &DataType, is_max: bool) -> Result<Self> {
        Ok(Self { is_max, best: ScalarValue::try_new_null(kind)?, best_key: None })
    }
}

impl Accumulator for KeyedExtreme {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let keys = order_keys(&values[0])?;
        let position = extreme_position(keys.iter().chain([self.best_key.as_deref()]), self.is_max);
        if let Some(row) = position.filter(|&row| row < values[0].len()) {
            self.best = ScalarValue::try_from_array(&values[0], row)?.compacted();
            self.best_key = Some(keys.value(row).into());
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.best.clone()])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(self.best.clone())
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.best.size() + self.best_key.as_ref().map_or(0, Vec::len)
    }
}
