//! The extreme value of each group, for values of any type.
//!
//! Values are kept in Arrow's row format. Its bytes compare as the values do, and a copy of them holds no input
//! batch alive, so memory follows the number of groups.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, new_null_array};
use datafusion::arrow::compute::{SortOptions, cast};
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::row::{RowConverter, Rows, SortField};
use datafusion::common::{Result, internal_datafusion_err, plan_err};
use datafusion::logical_expr::EmitTo;

use super::Extreme;

#[derive(Debug)]
pub(super) struct EncodedExtremes {
    extreme: Extreme,
    data_type: DataType,
    converter: RowConverter,
    /// Empty for a group that has no value yet.
    values: Vec<Vec<u8>>,
    /// The total capacity of `values`' elements, which would be slow to add up after every batch.
    heap_size: usize,
}

impl EncodedExtremes {
    pub fn new(extreme: Extreme, data_type: &DataType, order: SortOptions) -> Result<Self> {
        let Ok(converter) = RowConverter::new(vec![SortField::new_with_options(data_type.clone(), order)])
        else {
            return plan_err!("{} cannot order values of type {data_type}", extreme.function_name());
        };
        Ok(Self { extreme, data_type: data_type.clone(), converter, values: vec![], heap_size: 0 })
    }

    pub fn grow(&mut self, groups: usize) {
        self.values.resize_with(groups, Vec::new);
    }

    pub fn encode(&self, values: &ArrayRef) -> Result<Rows> {
        Ok(self.converter.convert_columns(&[Arc::clone(values)])?)
    }

    /// Keeps the value if it is the group's first or beats the one held, and says whether it did.
    pub fn offer(&mut self, group: usize, value: &[u8]) -> bool {
        let held = &mut self.values[group];
        let wins = held.is_empty() || self.extreme.prefers(value.cmp(held));
        if wins {
            self.heap_size -= held.capacity();
            value.clone_into(held);
            self.heap_size += held.capacity();
        }
        wins
    }

    pub fn holds(&self, group: usize, value: &[u8]) -> bool {
        self.values[group] == value
    }

    pub fn forget(&mut self, group: usize) {
        self.values[group].clear();
    }

    /// Removes and returns the groups' values, with NULL for those that have none.
    pub fn emit(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let values = emit_to.take_needed(&mut self.values);
        self.heap_size -= values.iter().map(Vec::capacity).sum::<usize>();

        let null = self.encode(&new_null_array(&self.data_type, 1))?;
        let parser = self.converter.parser();
        let rows =
            values.iter().map(|value| if value.is_empty() { null.row(0) } else { parser.parse(value) });
        let decoded = self.converter.convert_rows(rows)?.pop();
        let decoded =
            decoded.ok_or_else(|| internal_datafusion_err!("a row of one field decoded to none"))?;
        // The row format drops dictionary encoding inside lists and structs.
        Ok(cast(&decoded, &self.data_type)?)
    }

    pub fn size(&self) -> usize {
        self.converter.size() + self.values.capacity() * size_of::<Vec<u8>>() + self.heap_size
    }
}
