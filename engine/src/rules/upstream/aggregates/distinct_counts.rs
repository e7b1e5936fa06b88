//! `count(DISTINCT …)` for many groups, with one hash table of all pairs of a group and a value.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int64Array, ListArray, UInt32Array, UInt64Array, new_empty_array,
};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{DataType, Field, Schema, UInt64Type};
use datafusion::common::Result;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_plan::aggregates::group_values::{GroupValues, new_group_values};
use datafusion::physical_plan::aggregates::order::GroupOrdering;

use super::group_rows::{is_wanted, items_by_group, one_list_each};

pub(super) struct DistinctCounts {
    value_type: DataType,
    pairs: Box<dyn GroupValues>,
    counts: Vec<i64>,
}

impl DistinctCounts {
    pub fn new(value_type: DataType) -> Result<Self> {
        let fields =
            vec![Field::new("group", DataType::UInt64, false), Field::new("value", value_type.clone(), true)];
        let pairs = new_group_values(Arc::new(Schema::new(fields)), &GroupOrdering::None)?;
        Ok(Self { value_type, pairs, counts: Vec::new() })
    }

    pub fn len(&self) -> usize {
        self.pairs.len()
    }

    /// Each of `rows` is a group, and the position of a value.
    pub fn add(
        &mut self,
        rows: impl Iterator<Item = (usize, usize)>,
        values: &dyn Array,
        group_count: usize,
    ) -> Result<()> {
        self.counts.resize(group_count, 0);
        let (groups, positions): (Vec<_>, Vec<_>) = rows.map(|(group, at)| (group as u64, at as u32)).unzip();
        if groups.is_empty() {
            return Ok(());
        }
        let groups = UInt64Array::from(groups);
        let values = take(values, &UInt32Array::from(positions), None)?;
        let known = self.pairs.len();
        let mut ids = Vec::new();
        self.pairs.intern(&[Arc::new(groups.clone()), values], &mut ids)?;
        let mut is_counted = vec![false; self.pairs.len() - known];
        for (id, &group) in ids.into_iter().zip(groups.values()) {
            if id >= known && !mem::replace(&mut is_counted[id - known], true) {
                self.counts[group as usize] += 1;
            }
        }
        Ok(())
    }

    /// Takes out the first groups, as a list of values for each.
    pub fn take_lists(&mut self, emit_to: EmitTo) -> Result<ListArray> {
        let mut old = mem::replace(self, Self::new(self.value_type.clone())?);
        let counts = emit_to.take_needed(&mut old.counts);
        let offsets = OffsetBuffer::from_lengths(counts.iter().map(|&count| count as usize));
        let remaining = old.counts.len();
        self.counts.resize(remaining, 0);
        if old.pairs.is_empty() {
            return Ok(self.lists(offsets, new_empty_array(&self.value_type)));
        }
        let pairs = old.pairs.emit(EmitTo::All)?;
        drop(old);
        let groups =
            pairs[0].as_primitive::<UInt64Type>().values().iter().map(|&group| group as usize).zip(0..);
        let mut next = offsets.to_vec();
        let mut order = vec![0; offsets[counts.len()] as usize];
        for (group, position) in groups.clone().filter(|(group, _)| *group < counts.len()) {
            order[next[group] as usize] = position as u32;
            next[group] += 1;
        }
        self.add(
            groups.filter_map(|(group, at)| Some((group.checked_sub(counts.len())?, at))),
            &pairs[1],
            remaining,
        )?;
        Ok(self.lists(offsets, take(&pairs[1], &UInt32Array::from(order), None)?))
    }

    fn lists(&self, offsets: OffsetBuffer<i32>, values: ArrayRef) -> ListArray {
        ListArray::new(Arc::new(Field::new_list_field(self.value_type.clone(), true)), offsets, values, None)
    }
}

impl GroupsAccumulator for DistinctCounts {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        let rows = (0..groups.len()).filter(is_wanted(&values[0], true, filter));
        self.add(rows.map(|row| (groups[row], row)), &values[0], group_count)
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], group_count: usize) -> Result<()> {
        let lists = states[0].as_list::<i32>();
        self.add(items_by_group(lists.value_offsets(), groups), lists.values(), group_count)
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let (offsets, wanted) = one_list_each(&values[0], true, filter);
        Ok(vec![Arc::new(self.lists(offsets, take(&values[0], &wanted, None)?))])
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![Arc::new(self.take_lists(emit_to)?)])
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        if let EmitTo::All = emit_to {
            let all = mem::replace(self, Self::new(self.value_type.clone())?);
            return Ok(Arc::new(Int64Array::from(all.counts)));
        }
        let lists = self.take_lists(emit_to)?;
        Ok(Arc::new(Int64Array::from_iter_values(lists.offsets().lengths().map(|count| count as i64))))
    }

    fn size(&self) -> usize {
        self.pairs.size() + self.counts.capacity() * size_of::<i64>()
    }
}
