//! The rows that an aggregate keeps for all its groups, as columns. Stock keeps an object for each group and each value.

use std::mem;

use datafusion::arrow::array::{Array, ArrayRef, BooleanArray, UInt32Array, new_empty_array};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::compute::{concat, take_arrays};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, exec_err};
use datafusion::logical_expr::EmitTo;

use crate::common::{bytes_of, without_unused_text};

/// What the offsets of a list can count.
const MAX_ROWS: usize = i32::MAX as usize;

pub(super) struct GroupRows {
    types: Vec<DataType>,
    pieces: Vec<Vec<ArrayRef>>,
    /// Of each row.
    groups: Vec<u32>,
    bytes: usize,
}

impl GroupRows {
    pub fn new(types: Vec<DataType>) -> Self {
        Self { types, pieces: Vec::new(), groups: Vec::new(), bytes: 0 }
    }

    pub fn len(&self) -> usize {
        self.groups.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes + size_of::<u32>() * self.groups.capacity()
    }

    /// Each of `rows` is a group, and a position in the columns.
    pub fn add(&mut self, rows: impl Iterator<Item = (usize, usize)>, columns: &[ArrayRef]) -> Result<()> {
        let (groups, piece) = picked(rows, columns)?;
        if self.len() + groups.len() > MAX_ROWS {
            return exec_err!("an aggregate cannot hold more than {MAX_ROWS} values at once");
        } else if !groups.is_empty() {
            let piece: Vec<_> = piece.iter().map(without_unused_text).collect();
            self.bytes += bytes_of(&piece);
            self.pieces.push(piece);
            self.groups.extend(groups);
        }
        Ok(())
    }

    /// Takes out the rows of those groups in the order in which they came: the group of each, and the columns.
    pub fn remove(&mut self, emit_to: EmitTo) -> Result<(Vec<u32>, Vec<ArrayRef>)> {
        let Self { types, pieces, groups, .. } = mem::replace(self, Self::new(self.types.clone()));
        let column = |(position, kind): (usize, _)| match pieces.is_empty() {
            true => Ok(new_empty_array(kind)),
            false => concat(&pieces.iter().map(|piece| &*piece[position]).collect::<Vec<_>>()),
        };
        let columns = types.iter().enumerate().map(column).collect::<Result<Vec<_>, _>>()?;
        let EmitTo::First(count) = emit_to else { return Ok((groups, columns)) };
        let rows = groups.iter().map(|&group| group as usize).zip(0..);
        self.add(rows.clone().filter_map(|(group, at)| Some((group.checked_sub(count)?, at))), &columns)?;
        picked(rows.filter(|(group, _)| *group < count), &columns)
    }
}

fn picked(
    rows: impl Iterator<Item = (usize, usize)>,
    columns: &[ArrayRef],
) -> Result<(Vec<u32>, Vec<ArrayRef>)> {
    let (groups, positions): (Vec<_>, Vec<_>) = rows.map(|(group, at)| (group as u32, at as u32)).unzip();
    Ok((groups, take_arrays(columns, &UInt32Array::from(positions), None)?))
}

/// Whether a row passes the filter, and has a value if it `needs_value`.
pub(super) fn is_wanted<'a>(
    values: &dyn Array,
    needs_value: bool,
    filter: Option<&'a BooleanArray>,
) -> impl Fn(&usize) -> bool + use<'a> {
    let nulls = values.logical_nulls().filter(|_| needs_value);
    move |&row| {
        nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))
            && filter.is_none_or(|filter| filter.is_valid(row) && filter.value(row))
    }
}

/// For a state of each row by itself: a list of its value, or an empty one. Gives the rows that are in any.
pub(super) fn one_list_each(
    values: &dyn Array,
    needs_value: bool,
    filter: Option<&BooleanArray>,
) -> (OffsetBuffer<i32>, UInt32Array) {
    let (rows, is_wanted) = (0..values.len(), is_wanted(values, needs_value, filter));
    let offsets = OffsetBuffer::from_lengths(rows.clone().map(|row| usize::from(is_wanted(&row))));
    (offsets, rows.filter(is_wanted).map(|row| row as u32).collect())
}

/// For states that are lists: each item's group, and its position among all items.
pub(super) fn items_by_group<'a>(
    offsets: &'a [i32],
    groups: &'a [usize],
) -> impl Iterator<Item = (usize, usize)> + 'a {
    offsets
        .windows(2)
        .zip(groups)
        .flat_map(|(span, &group)| (span[0]..span[1]).map(move |at| (group, at as usize)))
}
