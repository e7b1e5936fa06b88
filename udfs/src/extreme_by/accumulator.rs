//! The aggregate form of `max_by` and `min_by`.
//!
//! Each batch is first decided on `y` alone. Only the rows that lead their group have their `x` copied, and
//! ties go to the extreme `x`, so the result does not depend on the order of the input.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, BooleanArray, UInt64Array};
use datafusion::arrow::buffer::{BooleanBuffer, NullBuffer};
use datafusion::arrow::compute::{SortOptions, nullif, take};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::utils::{normalize_float_zero, take_function_args};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{Accumulator, EmitTo, GroupsAccumulator};

use super::Extreme;
use super::encoded::EncodedExtremes;
use super::leaders::{Leaders, leaders};

const NULL_LOWEST: SortOptions = SortOptions { descending: false, nulls_first: true };

#[derive(Debug)]
pub(super) struct ManyGroups {
    extreme: Extreme,
    x: EncodedExtremes,
    y: Box<dyn Leaders>,
}

impl ManyGroups {
    pub fn new(extreme: Extreme, x_type: &DataType, y_type: &DataType) -> Result<Self> {
        Ok(Self {
            extreme,
            x: EncodedExtremes::new(extreme, x_type, NULL_LOWEST)?,
            y: leaders(extreme, y_type)?,
        })
    }

    fn grow(&mut self, groups: usize) {
        self.x.grow(groups);
        self.y.grow(groups);
    }
}

impl GroupsAccumulator for ManyGroups {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total_groups: usize,
    ) -> Result<()> {
        let [x, y] = take_function_args(self.extreme.function_name(), values)?;
        self.grow(total_groups);

        let passed = filter.map(|filter| NullBuffer::new(is_true(filter)));
        let mut rows: Vec<usize> = match NullBuffer::union(y.logical_nulls().as_ref(), passed.as_ref()) {
            Some(eligible) => eligible.valid_indices().collect(),
            None => (0..y.len()).collect(),
        };
        self.y.compete(&normalize_float_zero(y), groups, &mut rows, &mut self.x)?;

        let indices = UInt64Array::from_iter_values(rows.iter().map(|&row| row as u64));
        let candidates = self.x.encode(&take(x, &indices, None)?)?;
        for (&row, candidate) in rows.iter().zip(&candidates) {
            self.x.offer(groups[row], candidate.data());
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], total_groups: usize) -> Result<()> {
        self.update_batch(states, groups, None, total_groups)
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let [x, y] = take_function_args(self.extreme.function_name(), values)?;
        let y = match filter {
            Some(filter) => nullif(y, &BooleanArray::new(!&is_true(filter), None))?,
            None => Arc::clone(y),
        };
        Ok(vec![Arc::clone(x), y])
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.x.emit(emit_to)?, self.y.emit(emit_to)?])
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        self.y.emit(emit_to)?;
        self.x.emit(emit_to)
    }

    fn size(&self) -> usize {
        self.x.size() + self.y.size()
    }
}

fn is_true(filter: &BooleanArray) -> BooleanBuffer {
    filter.nulls().map_or_else(|| filter.values().clone(), |valid| filter.values() & valid.inner())
}

/// The aggregate without `GROUP BY`.
#[derive(Debug)]
pub(super) struct OneGroup(ManyGroups);

impl OneGroup {
    pub fn new(mut groups: ManyGroups) -> Self {
        groups.grow(1);
        Self(groups)
    }

    /// The winning `x` and `y`. An `Accumulator` may be read more than once, so they are put back.
    fn winner(&mut self) -> Result<Vec<ArrayRef>> {
        let winner = self.0.state(EmitTo::All)?;
        self.merge_batch(&winner)?;
        Ok(winner)
    }
}

impl Accumulator for OneGroup {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let rows = values.first().map_or(0, |x| x.len());
        self.0.update_batch(values, &vec![0; rows], None, 1)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.winner()?.iter().map(|part| ScalarValue::try_from_array(part, 0)).collect()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.winner()?[0], 0)
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.0.size()
    }
}
