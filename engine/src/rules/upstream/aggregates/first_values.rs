//! `any_value`, and `first` without an order, for many groups. Its states are the stock ones: a value, and whether it is set.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, BooleanArray, UInt32Array, new_null_array};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};

use super::group_rows::{GroupRows, is_wanted};

pub(super) struct FirstValues {
    ignores_nulls: bool,
    rows: GroupRows,
    is_set: Vec<bool>,
}

impl FirstValues {
    pub fn new(kind: DataType, ignores_nulls: bool) -> Self {
        Self { ignores_nulls, rows: GroupRows::new(vec![kind]), is_set: Vec::new() }
    }

    fn add(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        is_wanted: impl Fn(&usize) -> bool,
    ) -> Result<()> {
        let rows = (0..groups.len()).filter(is_wanted).map(|row| (groups[row], row));
        self.rows.add(rows.filter(|&(group, _)| !mem::replace(&mut self.is_set[group], true)), &values[..1])
    }
}

impl GroupsAccumulator for FirstValues {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.is_set.resize(group_count, false);
        self.add(values, groups, is_wanted(&values[0], self.ignores_nulls, filter))
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], group_count: usize) -> Result<()> {
        self.is_set.resize(group_count, false);
        self.add(states, groups, is_wanted(&states[0], false, Some(states[1].as_boolean())))
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let is_wanted = is_wanted(&values[0], self.ignores_nulls, filter);
        let is_set: Vec<_> = (0..values[0].len()).map(|row| is_wanted(&row)).collect();
        Ok(vec![values[0].clone(), Arc::new(BooleanArray::from(is_set))])
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let is_set = BooleanArray::from(emit_to.take_needed(&mut self.is_set));
        let (groups, columns) = self.rows.remove(emit_to)?;
        let mut rows = vec![0; is_set.len()];
        groups.iter().zip(0..).for_each(|(&group, row)| rows[group as usize] = row);
        let rows = UInt32Array::new(rows.into(), Some(is_set.values().clone().into()));
        let values = match groups.is_empty() {
            true => new_null_array(columns[0].data_type(), rows.len()),
            false => take(&columns[0], &rows, None)?,
        };
        Ok(vec![values, Arc::new(is_set)])
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        Ok(self.state(emit_to)?.swap_remove(0))
    }

    fn size(&self) -> usize {
        self.rows.bytes() + self.is_set.capacity()
    }
}
