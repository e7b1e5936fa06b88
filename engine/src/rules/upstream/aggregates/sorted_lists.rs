//! `array_agg` and `string_agg` with `ORDER BY` or `DISTINCT`, by one sort of the rows of all groups.
//!
//! Stock measures each value of a group anew with every batch, which takes time by the square. A state is a list of the
//! values, and one of each key. Under `DISTINCT` the value is the only key, and has no second list.

use std::iter::{once, repeat_n};
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, LargeStringBuilder, ListArray, UInt32Array,
};
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::compute::{SortColumn, SortOptions, cast, take_arrays};
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::Result;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_expr::expressions::Literal;

use super::distinct_counts::DistinctCounts;
use super::group_rows::{GroupRows, is_wanted, items_by_group, one_list_each};
use crate::functions::needs_order_key;
use crate::operators::{ORDER_BYTES, sorted_order};

/// What ranking a key of text takes for each row besides, at most.
const RANK_BYTES: usize = 96;

pub(super) struct SortedLists {
    /// For `string_agg`.
    separator: Option<String>,
    ignores_nulls: bool,
    order: Vec<SortOptions>,
    /// What sorting will take for each row.
    sort_bytes: usize,
    rows: Rows,
    group_count: usize,
}

enum Rows {
    All(GroupRows),
    Distinct(DistinctCounts),
}

impl SortedLists {
    /// `None` leaves a call to the stock accumulator, which refuses most of those.
    pub fn new(args: &AccumulatorArgs) -> Option<Self> {
        let separator = match args.exprs.get(1) {
            Some(separator) => {
                let separator = separator.downcast_ref::<Literal>()?.value();
                Some(separator.try_as_str().flatten().unwrap_or_default().to_owned())
            }
            None => None,
        };
        let kind = args.expr_fields[0].data_type();
        let key_types = args.order_bys.iter().map(|key| key.expr.data_type(args.schema).ok());
        let key_types = key_types.collect::<Option<Vec<_>>>()?;
        let is_plain = !(kind.is_floating() || kind.is_null() || needs_order_key(kind));
        let rows = match (args.is_distinct, args.order_bys) {
            (false, _) => Rows::All(GroupRows::new([std::slice::from_ref(kind), &key_types].concat())),
            (true, keys @ ([] | [_])) if is_plain && keys.iter().all(|key| key.expr.eq(&args.exprs[0])) => {
                Rows::Distinct(DistinctCounts::new(kind.clone()).ok()?)
            }
            _ => return None,
        };
        Some(Self {
            ignores_nulls: args.ignore_nulls || separator.is_some(),
            separator,
            order: args.order_bys.iter().map(|key| key.options).collect(),
            sort_bytes: ORDER_BYTES + if key_types.iter().any(DataType::is_string) { RANK_BYTES } else { 0 },
            rows,
            group_count: 0,
        })
    }

    /// The value and the keys, among a call's arguments.
    fn kept(&self, arguments: &[ArrayRef]) -> Vec<ArrayRef> {
        let keys = if let Rows::All(_) = self.rows { self.order.len() } else { 0 };
        [&arguments[..1], &arguments[arguments.len() - keys..]].concat()
    }

    fn add(
        &mut self,
        rows: impl Iterator<Item = (usize, usize)>,
        columns: &[ArrayRef],
        group_count: usize,
    ) -> Result<()> {
        self.group_count = group_count;
        match &mut self.rows {
            Rows::All(all) => all.add(rows, columns),
            Rows::Distinct(distinct) => distinct.add(rows, &columns[0], group_count),
        }
    }

    /// Where each group's rows lie, and the columns. Rows that tie, or are not sorted `by_keys`, stay as they came.
    fn remove(&mut self, emit_to: EmitTo, by_keys: bool) -> Result<(OffsetBuffer<i32>, Vec<ArrayRef>)> {
        let count = if let EmitTo::First(count) = emit_to { count } else { self.group_count };
        self.group_count -= count;
        let (groups, columns) = match &mut self.rows {
            Rows::All(all) => all.remove(emit_to)?,
            Rows::Distinct(distinct) => {
                let (_, offsets, values, _) = distinct.take_lists(emit_to)?.into_parts();
                let groups = offsets.lengths().zip(0..).flat_map(|(rows, group)| repeat_n(group, rows));
                (groups.collect(), vec![values])
            }
        };
        let (rows, mut lengths) = (groups.len(), vec![0; count]);
        groups.iter().for_each(|&group| lengths[group as usize] += 1);
        let plain = |values: UInt32Array| SortColumn { values: Arc::new(values), options: None };
        let own = |(values, &options): (&ArrayRef, _)| SortColumn {
            values: values.clone(),
            options: Some(options),
        };
        let own =
            columns[columns.len() - self.order.len()..].iter().zip(&self.order).map(own).filter(|_| by_keys);
        let keys: Vec<_> =
            once(plain(groups.into())).chain(own).chain([plain((0..rows as u32).collect())]).collect();
        Ok((OffsetBuffer::from_lengths(lengths), take_arrays(&columns, &sorted_order(&keys, rows)?, None)?))
    }
}

fn lists(offsets: &OffsetBuffer<i32>, items: ArrayRef, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    Ok(Arc::new(ListArray::try_new(field, offsets.clone(), items, nulls)?))
}

fn joined(offsets: &OffsetBuffer<i32>, texts: &dyn Array, separator: &str) -> Result<ArrayRef> {
    let texts = cast(texts, &DataType::Utf8View)?;
    let mut texts = texts.as_string_view().iter().flatten();
    let mut joined = LargeStringBuilder::new();
    for length in offsets.lengths() {
        joined.append_option(
            (length > 0).then(|| texts.by_ref().take(length).collect::<Vec<_>>().join(separator)),
        );
    }
    Ok(Arc::new(joined.finish()))
}

impl GroupsAccumulator for SortedLists {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        let rows = (0..groups.len()).filter(is_wanted(&values[0], self.ignores_nulls, filter));
        self.add(rows.map(|row| (groups[row], row)), &self.kept(values), group_count)
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], group_count: usize) -> Result<()> {
        // All lists of a state are equally long, but their items need not start at the same place.
        let items = |lists: &ArrayRef| {
            let lists = lists.as_list::<i32>();
            let [first, end] = [0, lists.len()].map(|row| lists.value_offsets()[row] as usize);
            lists.values().slice(first, end - first)
        };
        let offsets = states[0].as_list::<i32>().value_offsets();
        let rows = items_by_group(offsets, groups).map(|(group, at)| (group, at - offsets[0] as usize));
        self.add(rows, &states.iter().map(items).collect::<Vec<_>>(), group_count)
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let (offsets, wanted) = one_list_each(&values[0], self.ignores_nulls, filter);
        let columns = take_arrays(&self.kept(values), &wanted, None)?;
        columns.into_iter().map(|items| lists(&offsets, items, None)).collect()
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let (offsets, columns) = self.remove(emit_to, false)?;
        columns.into_iter().map(|items| lists(&offsets, items, None)).collect()
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let (offsets, mut columns) = self.remove(emit_to, true)?;
        let values = columns.swap_remove(0);
        match &self.separator {
            Some(separator) => joined(&offsets, &values, separator),
            None => lists(&offsets, values, Some(offsets.lengths().map(|length| length > 0).collect())),
        }
    }

    fn size(&self) -> usize {
        match &self.rows {
            Rows::All(all) => all.bytes() + self.sort_bytes * all.len(),
            Rows::Distinct(distinct) => distinct.size() + self.sort_bytes * distinct.len(),
        }
    }
}
