//! Numbers groups. One integer key needs no hash table for as long as the rows come in its order, and text that repeats is
//! looked up once.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use datafusion::arrow::datatypes::Int64Type;
use datafusion::error::Result;
use datafusion::logical_expr::EmitTo;
use datafusion::physical_plan::aggregates::group_values::GroupValues;

use crate::common::Repeats;

/// The key of each group is either in `ascending` or, once a row has broken the order, in `hashed`.
pub(super) struct Groups {
    ascending: Vec<i64>,
    hashed: Box<dyn GroupValues>,
}

impl Groups {
    pub fn new(hashed: Box<dyn GroupValues>) -> Self {
        Self { ascending: Vec::new(), hashed }
    }

    /// Puts the number of each row's group into `groups`.
    pub fn intern(&mut self, keys: &[ArrayRef], groups: &mut Vec<usize>) -> Result<()> {
        if let [key] = keys
            && self.hashed.is_empty()
            && let Some(key) = key.as_primitive_opt::<Int64Type>().filter(|key| key.null_count() == 0)
            && let Some(first) = key.values().first()
            && self.ascending.last().is_none_or(|last| last <= first)
            && key.values().is_sorted()
        {
            if self.ascending.last() != Some(first) {
                self.ascending.push(*first);
            }
            self.extend(key.values(), groups);
            return Ok(());
        }
        if !self.ascending.is_empty() {
            let known = self.take_ascending();
            self.hashed.intern(&[known], groups)?;
        }
        let Some(repeats) = Repeats::of_keys(keys) else { return self.hashed.intern(keys, groups) };
        self.hashed.intern(&repeats.distinct(keys)?, groups)?;
        *groups = repeats.spread_each(groups);
        Ok(())
    }

    /// The first key has its group. There is no branch, since where a group ends cannot be foreseen.
    fn extend(&mut self, keys: &[i64], groups: &mut Vec<usize>) {
        let (mut group, mut last) = (self.ascending.len() - 1, keys[0]);
        self.ascending.resize(group + keys.len(), 0);
        groups.clear();
        groups.extend(keys.iter().map(|&key| {
            group += usize::from(key != std::mem::replace(&mut last, key));
            self.ascending[group] = key;
            group
        }));
        self.ascending.truncate(group + 1);
    }

    fn take_ascending(&mut self) -> ArrayRef {
        Arc::new(Int64Array::from(std::mem::take(&mut self.ascending)))
    }

    pub fn len(&self) -> usize {
        self.ascending.len() + self.hashed.len()
    }

    pub fn bytes(&self) -> usize {
        size_of::<i64>() * self.ascending.capacity() + self.hashed.size()
    }

    pub fn into_keys(mut self) -> Result<Vec<ArrayRef>> {
        if self.ascending.is_empty() {
            self.hashed.emit(EmitTo::All)
        } else {
            Ok(vec![self.take_ascending()])
        }
    }
}

#[cfg(test)]
mod tests {
    use datafusion::arrow::datatypes::{DataType, Field, Schema};
    use datafusion::physical_plan::aggregates::group_values::new_group_values;
    use datafusion::physical_plan::aggregates::order::GroupOrdering;
    use proptest::prelude::*;

    use super::*;

    fn stock() -> Box<dyn GroupValues> {
        let schema = Schema::new(vec![Field::new("key", DataType::Int64, true)]);
        new_group_values(Arc::new(schema), &GroupOrdering::None).unwrap()
    }

    proptest! {
        #[test]
        fn it_numbers_groups_as_a_hash_table_does(
            mut keys in prop::collection::vec((-20..20_i64).prop_map(Some), 1..60),
            strays in prop::collection::vec(prop::option::of(-25..25_i64), 0..4),
            batch_rows in 1..20_usize,
        ) {
            keys.sort();
            keys.extend(strays);
            let (mut ours, mut theirs) = (Groups::new(stock()), stock());
            let (mut given, mut expected) = (Vec::new(), Vec::new());
            for batch in keys.chunks(batch_rows) {
                let batch = [Arc::new(Int64Array::from(batch.to_vec())) as ArrayRef];
                ours.intern(&batch, &mut given).unwrap();
                theirs.intern(&batch, &mut expected).unwrap();
                prop_assert_eq!((&given, ours.len()), (&expected, theirs.len()));
            }
            prop_assert_eq!(ours.into_keys().unwrap(), theirs.emit(EmitTo::All).unwrap());
        }
    }
}
